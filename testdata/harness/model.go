package harness

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"amux/testdata/standin/model"
)

const modelKeyVariable, modelKey = "MODEL_KEY", "sk-script-7e41b09c52"

func init() {
	register("[!] model start|sees|replies|calls|ends|garbles|answers|breaks|loops [ARG...]", 1, playModel)
}

// A scriptedModel hands each request to the script, and waits for its move.
type scriptedModel struct {
	server   *model.Server
	requests chan modelRequest
	leaving  chan struct{}
	leave    func()

	mu    sync.Mutex
	rules []modelRule

	current modelRequest
	next    func() // waits for whatever follows the model's move
}

type modelRequest struct {
	model.Request
	move chan<- model.Move
}

// start makes the built-in agent, on this model, the default agent. Its dialect
// is empty, "responses" or one of model.Dialects.
func (m *scriptedModel) start(s *script, dialect string) {
	api := "chat"
	if _, known := model.Dialects[dialect]; dialect == "responses" || dialect == "anthropic" {
		api = dialect
	} else if !known && dialect != "" {
		s.Fatalf("there is no dialect %q", dialect)
	}
	m.requests, m.leaving = make(chan modelRequest), make(chan struct{})
	m.leave = sync.OnceFunc(func() { close(m.leaving) })
	m.server = model.Dialects[dialect].Start(m.ask)
	s.onEnd(func() {
		m.dismiss()
		m.server.Close()
		for _, err := range m.server.Rejected() {
			s.t.Errorf("a real model would have refused a request: %v", err)
		}
	})
	s.Setenv("MODEL_URL", m.server.URL)
	s.Setenv(modelKeyVariable, modelKey)
	s.Check(configure(s.Getenv("AMUX_HOME"), "default_agent=builtin",
		fmt.Sprintf("agents.builtin={base_url: %q, api: %s, api_key_env: %s, models: [small, large]}", m.server.URL, api, modelKeyVariable)))
}

func (m *scriptedModel) ask(request model.Request) model.Move {
	if text, ruled := m.ruling(request); ruled {
		return model.Text(text)
	}
	moves := make(chan model.Move, 1)
	for offer := m.requests; ; offer = nil {
		select {
		case offer <- modelRequest{request, moves}:
		case move := <-moves:
			return move
		case <-m.leaving:
			return model.Text("Goodbye.")
		}
	}
}

// dismiss answers every request, now and to come, so that amux can exit.
func (m *scriptedModel) dismiss() {
	if m.leave != nil {
		m.leave()
	}
}

func (m *scriptedModel) take(request modelRequest, next func()) { m.current, m.next = request, next }

// await takes the next request of an amux that the script does not chat with.
func (m *scriptedModel) await(s *script) { m.take(receive(s, m.requests, "a request"), nil) }

// play makes a move, and reports whether the model has been asked again.
func (m *scriptedModel) play(s *script, move model.Move) (asked bool) {
	m.current.move <- move
	m.current.move = nil
	if m.next != nil {
		m.next()
	} else if len(move.Calls) > 0 {
		m.await(s)
	}
	return m.current.move != nil
}

// call prints what the model is told of its tool call.
func (m *scriptedModel) call(s *script, tool string, arguments any) {
	if !m.play(s, model.Call(tool, arguments)) {
		s.Fatalf("the model never got the result")
	}
	results := m.current.Results()
	fmt.Fprint(s.Stdout(), results[len(results)-1])
}

func playModel(s *script, args []string) {
	m, action, first, rest := state[scriptedModel](s), args[0], strings.Join(args[1:min(2, len(args))], ""), args[min(2, len(args)):]
	switch {
	case s.negate && action != "sees":
		s.Fatalf("only model sees can follow !")
	case action == "start":
		m.start(s, first)
	case m.current.move == nil:
		s.Fatalf("no request awaits the model")
	case action == "sees":
		s.expectMatch(m.current.seen(), args[1:])
	case action == "replies":
		m.play(s, model.Text(cmp.Or(strings.Join(args[1:], " "), "Done.")))
	case action == "breaks":
		m.play(s, model.Cut(model.Text(strings.Join(args[1:], " "))))
	case action == "answers":
		status, err := strconv.Atoi(first)
		s.Check(err)
		m.play(s, model.Status(status, strings.Join(rest, " ")))
	case action == "calls":
		m.call(s, first, s.arguments(object{}, rest))
	case action == "ends":
		if m.play(s, model.Call(first, s.arguments(object{}, rest))) {
			s.Fatalf("the call did not end the turn")
		}
	case action == "garbles":
		m.call(s, first, strings.Join(rest, " "))
	case action == "loops":
		m.loop(s, first)
	default:
		s.Fatalf("the model cannot %s: see docs/dev/testing.md", action)
	}
}

// loop calls tool for as long as the model is asked, and prints how often that was.
func (m *scriptedModel) loop(s *script, tool string) {
	const endless = 1000
	calls := 1
	for ; m.play(s, model.Call(tool, object{})); calls++ {
		if calls == endless {
			s.Fatalf("the turn does not end")
		}
	}
	fmt.Fprintln(s.Stdout(), "calls:", calls)
}

func (r modelRequest) seen() object {
	var tools []any
	for _, name := range r.ToolNames() {
		tools = append(tools, name)
	}
	var pictures []any
	for _, url := range r.Pictures() {
		_, encoded, _ := strings.Cut(url, ";base64,")
		data, _ := base64.StdEncoding.DecodeString(encoded) // a garbled one matches no file
		pictures = append(pictures, string(data))
	}
	return object{"model": r.Model, "prompt": r.Prompt(), "text": r.Text(), "tools": tools, "pictures": pictures, "authorization": r.Authorization}
}
