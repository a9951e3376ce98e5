package harness

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

func init() {
	for _, role := range []string{"owner", "member", "bot"} {
		register(role+" [in CHAT] says|sends TEXT", 2, func(s *script, args []string) { speak(s, role, args) })
	}
	register("await [agent|model|in CHAT]", 0, func(s *script, args []string) {
		switch name, rest := qualifier(args, "in", "main"); strings.Join(rest, " ") {
		case "":
			s.await(s.terminal(), s.terminal().chat(name), state[agents](s).prompts)
		case "agent":
			s.take(receive(s, state[agents](s).prompts, "a prompt"))
		case "model":
			state[scriptedModel](s).await(s)
		default:
			s.Fatalf("usage: await [agent|model|in CHAT]")
		}
	})
	register("[!] event TYPE [MATCH...]", 1, findEvent)
}

// An answer is what the chat showed for the latest message that the script awaited.
type answer struct {
	events   []event
	complete bool
}

func speak(s *script, role string, args []string) {
	name, args := qualifier(args, "in", "main")
	if len(args) < 2 || args[0] != "says" && args[0] != "sends" {
		s.Fatalf("usage: %s [in CHAT] says|sends TEXT", role)
	}
	t, waits := s.terminal(), args[0] == "says"
	c := t.chat(name)
	if waits && c.open > 0 {
		s.Fatalf("the last message in %s is not answered yet: end its turn, or use sends", name)
	}
	line := map[string]string{"text": strings.Join(args[1:], " "), "from": role, "chat": name}
	s.Check(json.NewEncoder(t.stdin).Encode(line))
	c.open++
	if waits {
		s.await(t, c, state[agents](s).prompts)
		return
	}
	// amux reads in order, so once it has refused a blank line the message has arrived.
	s.Check(json.NewEncoder(t.stdin).Encode(map[string]string{"text": "", "chat": "harness"}))
	receive(s, t.chat("harness").answers, "amux to read the message")
}

// await returns when a message of c is answered, or the agent or the model is prompted.
func (s *script) await(t *terminal, c *chat, prompts <-chan *turn) {
	last := state[answer](s)
	*last = answer{}
	select {
	case turn := <-prompts:
		c.turn, turn.done = turn, func() { s.await(t, c, nil) }
		s.take(turn)
		return
	case request := <-state[scriptedModel](s).requests:
		state[scriptedModel](s).take(request, func() { s.await(t, c, prompts) })
		return
	case last.events = <-c.answers:
	case <-t.read:
		if len(c.answers) == 0 {
			s.Fatalf("amux chat ended without an answer: %v", t.stop())
		}
		last.events = <-c.answers
	case <-time.After(patience):
		s.Fatalf("the chat gave no answer")
	}
	c.open--
	last.complete = true
	for _, e := range last.events {
		s.print(e)
	}
}

// findEvent wants exactly one such event in the answer, and prints it; after !, none.
func findEvent(s *script, args []string) {
	last := state[answer](s)
	if !last.complete {
		s.Fatalf("the agent has the turn, so the chat has no answer yet")
	}
	matches := s.matches(append([]string{"type=" + args[0]}, args[1:]...))
	found := slices.DeleteFunc(slices.Clone(last.events), func(e event) bool { return !allHold(matches, e) })
	switch {
	case s.negate && len(found) == 0:
	case !s.negate && len(found) == 1:
		s.print(found[0])
	default:
		s.Fatalf("%d such events among %.2000v", len(found), last.events)
	}
}
