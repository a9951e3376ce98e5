package harness

import (
	"bufio"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

func init() {
	register("editor start|opens|loads|says|sends|calls|writes|cancels|code|leaves|stop [ARG...]", 1, useEditor)
}

// An editor is the client of one amux acp. Each response is an event of type answer
// or refusal, which holds all the updates that came since the one before.
type editor struct {
	*terminal
	requests int
}

// harnessID marks the requests whose answers the script does not see.
const harnessID = "harness"

var shownCode = regexp.MustCompile("`(?:publish|confirm test) ([A-Z0-9]+)`")

func useEditor(s *script, args []string) {
	e, action, args := state[editor](s), args[0], args[1:]
	if e.terminal == nil && action != "start" && action != "code" {
		s.Fatalf("no editor is running: say editor start")
	}
	session := s.Getenv("thread")
	switch action {
	case "start":
		e.start(s, args)
		e.call(s, "initialize", object{"protocolVersion": 1, "clientCapabilities": object{}})
	case "opens":
		e.call(s, "session/new", s.arguments(object{"cwd": s.work, "mcpServers": []any{}}, args))
		if ids := lookUp(state[answer](s).events[0], "result.sessionId"); len(ids) == 1 {
			s.Setenv("thread", ids[0])
		}
	case "loads":
		e.call(s, "session/load", s.arguments(object{"sessionId": session, "cwd": s.work, "mcpServers": []any{}}, args))
	case "says", "sends":
		blocks := []any{object{"type": "text", "text": s.text(args[0])}}
		for _, block := range args[1:] {
			blocks = append(blocks, json.RawMessage(s.text(block)))
		}
		if e.request(s, "session/prompt", object{"sessionId": session, "prompt": blocks}); action == "says" {
			e.await(s)
			return
		}
		// amux reads in order, so once it has answered a later request the prompt is in the queue.
		e.send(s, object{"id": harnessID, "method": "initialize", "params": object{"protocolVersion": 1}})
		receive(s, e.chat(harnessID).answers, "amux to read the prompt")
	case "calls":
		e.call(s, args[0], s.arguments(object{"sessionId": session}, args[1:]))
	case "writes":
		_, err := fmt.Fprintln(e.stdin, strings.TrimSpace(s.text(args[0])))
		s.Check(err)
		e.chat("main").open++
		e.await(s)
	case "cancels":
		e.send(s, object{"method": "session/cancel", "params": object{"sessionId": session}})
		e.await(s)
	case "code":
		found := slices.Compact(shownCode.FindAllString(s.ReadFile("stdout"), -1)) // an answer holds its text twice
		if len(found) != 1 {
			s.Fatalf("%d codes were shown, want 1", len(found))
		}
		s.Setenv(args[0], shownCode.FindStringSubmatch(found[0])[1])
	case "leaves":
		s.Check(e.stdout.Close())
		e.request(s, "initialize", object{"protocolVersion": 1})
		s.Check(e.wait())
	case "stop":
		s.Check(e.stop())
	default:
		s.Fatalf("an editor cannot %s", action)
	}
}

func (e *editor) start(s *script, flags []string) {
	t := &terminal{process: s.spawn(append([]string{"acp"}, flags...)...), read: make(chan struct{}), chats: map[string]*chat{}}
	e.terminal, state[terminals](s).current = t, t
	go func() {
		t.bad = readAnswers(t)
		close(t.read)
	}()
	s.onEnd(func() {
		if _ = t.stdin.Close(); s.t.Failed() {
			return
		}
		state[agents](s).dismiss()
		err := t.wait()
		if <-t.read; err != nil || t.bad != nil {
			s.t.Errorf("at the end of the script: amux acp ended with %v, and its output with %v", err, t.bad)
		}
	})
}

func (e *editor) send(s *script, message object) {
	message["jsonrpc"] = "2.0"
	s.Check(json.NewEncoder(e.stdin).Encode(message))
}

func (e *editor) request(s *script, method string, params object) {
	e.requests++
	e.chat("main").open++
	e.send(s, object{"id": e.requests, "method": method, "params": params})
}

func (e *editor) call(s *script, method string, params object) {
	e.request(s, method, params)
	e.await(s)
}

func (e *editor) await(s *script) { s.await(e.terminal, e.chat("main"), state[agents](s).prompts) }

// readAnswers fails at anything that is not a response or a session update.
func readAnswers(t *terminal) error {
	lines := bufio.NewScanner(t.stdout)
	lines.Buffer(nil, 64<<20)
	var updates []any
	texts := map[string]string{}
	for lines.Scan() {
		var m object
		if err := json.Unmarshal(lines.Bytes(), &m); err != nil || m["jsonrpc"] != "2.0" {
			return fmt.Errorf("amux acp printed %.200q", lines.Bytes())
		}
		if m["id"] == harnessID {
			t.chat(harnessID).answers <- nil
			continue
		}
		switch m["method"] {
		case "session/update":
			update := descend(m, "params.update")[0]
			updates = append(updates, update)
			texts[lookUp(update, "sessionUpdate")[0]] += strings.Join(lookUp(update, "content.text"), "")
		case nil:
			m["type"], m["updates"], m["text"], m["user"] = "answer", updates, texts["agent_message_chunk"], texts["user_message_chunk"]
			if m["error"] != nil {
				m["type"] = "refusal"
			}
			t.chat("main").answers <- []event{m}
			updates, texts = nil, map[string]string{}
		default:
			return fmt.Errorf("amux acp sent %v", m["method"])
		}
	}
	return nil
}
