package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/client"
)

// An object is JSON on its way out.
type object = map[string]any

// An agent is the far end of one stand-in process. It speaks ACP without the
// SDK that amux uses, so that a script sees what is on the wire.
type agent struct {
	launch
	conn   net.Conn
	number int           // counts from 1, in the order of starting
	gone   chan struct{} // closed when the process has ended

	// Only serve uses these. A turn has copies.
	tools   tools
	model   string
	resumed bool
	latest  *turn
}

// A turn is one prompt, from the agent's side.
type turn struct {
	agent   *agent
	request acpRequest
	tools   tools
	seen    object // what a script can match

	ended sync.Once
	done  func() // waits until whoever prompted has the answer
}

type acpRequest struct {
	ID     json.RawMessage
	Method string
	Params struct {
		SessionID  string
		Prompt     []struct{ Text string }
		ConfigID   string
		Value      string
		MCPServers []struct {
			Name, URL string
			Headers   []struct{ Name, Value string }
		}
	}
}

func (a *agent) serve(prompted func(*turn)) {
	defer close(a.gone)
	defer a.conn.Close()
	lines := json.NewDecoder(a.conn)
	if lines.Decode(&a.launch) != nil {
		return
	}
	for {
		var r acpRequest
		if lines.Decode(&r) != nil {
			return
		}
		switch {
		case r.Method == "session/prompt":
			a.latest = a.newTurn(r)
			prompted(a.latest)
		case r.Method == "session/cancel" && a.latest != nil:
			a.latest.end("", "result", object{"stopReason": "cancelled"})
		case r.Method != "" && r.ID != nil:
			a.send(object{"id": r.ID, "result": a.answer(r)})
		}
	}
}

func (a *agent) answer(r acpRequest) object {
	switch r.Method {
	case "initialize":
		return object{"protocolVersion": 1, "authMethods": []any{}, "agentCapabilities": object{
			"loadSession": true, "mcpCapabilities": object{"http": true}, "sessionCapabilities": object{"resume": object{}},
		}}
	case "session/new":
		a.connect(r)
		return object{"sessionId": fmt.Sprint("conversation-", a.number), "configOptions": a.options()}
	case "session/load", "session/resume":
		a.connect(r)
		a.resumed = true
	case "session/set_config_option":
		if r.Params.ConfigID == "model" {
			a.model = r.Params.Value
		}
	}
	return object{"configOptions": a.options()}
}

func (a *agent) connect(r acpRequest) {
	for _, server := range r.Params.MCPServers {
		for _, header := range server.Headers {
			if server.Name == "amux" && header.Name == "Authorization" {
				a.tools = tools{url: server.URL, credential: strings.TrimPrefix(header.Value, "Bearer ")}
				// Real agents connect at once. A script's own calls report a failure.
				_ = a.tools.use(func(context.Context, *client.Client) error { return nil })
			}
		}
	}
}

func (a *agent) options() []object {
	return []object{{
		"id": "model", "name": "Model", "category": "model", "type": "select", "currentValue": a.model,
		"options": []object{{"value": "small", "name": "Small"}, {"value": "large", "name": "Large"}},
	}}
}

func (a *agent) newTurn(r acpRequest) *turn {
	var blocks []string
	for _, block := range r.Params.Prompt {
		blocks = append(blocks, block.Text)
	}
	env := object{}
	for name, value := range a.Env {
		env[name] = value
	}
	// A script that wants the instructions fails on their absence.
	instructions, _ := os.ReadFile(filepath.Join(a.Env["AMUX_PROFILE_DIR"], "prompt.md"))
	return &turn{agent: a, request: r, tools: a.tools, done: func() {}, seen: object{
		"prompt": strings.Join(blocks, "\n"), "instructions": string(instructions), "model": a.model, "resumed": a.resumed,
		"process": a.number, "session": env["AMUX_SESSION_ID"], "dir": a.Dir, "env": env,
	}}
}

// send drops the message if amux has ended the process, as a real agent would.
func (a *agent) send(message object) {
	message["jsonrpc"] = "2.0"
	_ = json.NewEncoder(a.conn).Encode(message)
}

func (a *agent) crash() { _ = a.conn.Close() }

func (t *turn) reply(text string) { t.end(text, "result", object{"stopReason": "end_turn"}) }

func (t *turn) fail() { t.end("", "error", object{"code": -32603, "message": "the model is down"}) }

func (t *turn) say(text string) {
	t.agent.send(object{"method": "session/update", "params": object{
		"sessionId": t.request.Params.SessionID,
		"update":    object{"sessionUpdate": "agent_message_chunk", "content": object{"type": "text", "text": text}},
	}})
}

// end says text and answers the prompt, unless the turn has ended already.
func (t *turn) end(text, outcome string, body object) {
	t.ended.Do(func() {
		if text != "" {
			t.say(text)
		}
		t.agent.send(object{"id": t.request.ID, outcome: body})
	})
}
