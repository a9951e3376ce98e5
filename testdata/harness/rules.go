package harness

import (
	"slices"
	"strconv"
	"strings"

	"amux/testdata/standin/model"
)

// A rule answers prompts while the script does something else. Each answer has
// a goroutine of its own, so it must not call the script.
type rule struct {
	matches []match
	answer  func(*turn)
}

func init() {
	register("when MATCH... agent replies|fails|crashes|hangs|revises [TEXT], or model replies TEXT", 3, addRule)
	register("rules clear", 1, func(s *script, _ []string) {
		a := state[agents](s)
		a.mu.Lock()
		defer a.mu.Unlock()
		a.rules = nil
	})
	register("prompts N [MATCH...]", 1, func(s *script, args []string) {
		matches := s.matches(args[1:])
		found := slices.DeleteFunc(state[agents](s).all(), func(t *turn) bool { return !allHold(matches, t.seen) })
		if strconv.Itoa(len(found)) != args[0] {
			s.Fatalf("agents got %d such prompts, want %s", len(found), args[0])
		}
	})
}

func addRule(s *script, args []string) {
	if at := slices.Index(args, "model"); at >= 0 && at+2 < len(args) && args[at+1] == "replies" {
		state[scriptedModel](s).add(modelRule{s.matches(args[:at]), s.text(strings.Join(args[at+2:], " "))})
		return
	}
	at := slices.Index(args, "agent")
	if at < 0 || at == len(args)-1 {
		s.Fatalf("what does the agent do?")
	}
	r := rule{matches: s.matches(args[:at]), answer: func(*turn) {}}
	if end, text := endings[args[at+1]], s.text(strings.Join(args[at+2:], " ")); end != nil {
		r.answer = func(t *turn) { end(t, text) }
	} else if args[at+1] == "revises" {
		r.answer = func(t *turn) { revise(t, text) }
	} else if args[at+1] != "hangs" {
		s.Fatalf("no rule lets an agent say %q", args[at+1])
	}
	state[agents](s).add(r)
}

// add makes r the last rule. The first that matches a prompt answers it.
func (a *agents) add(r rule) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.rules = append(a.rules, r)
}

// A modelRule is a rule for the built-in agent's model.
type modelRule struct {
	matches []match
	reply   string
}

func (m *scriptedModel) add(r modelRule) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rules = append(m.rules, r)
}

func (m *scriptedModel) ruling(request model.Request) (reply string, ruled bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.rules {
		if allHold(r.matches, modelRequest{Request: request}.seen()) {
			return r.reply, true
		}
	}
	return "", false
}
