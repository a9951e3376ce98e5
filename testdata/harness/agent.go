package harness

import (
	"cmp"
	"encoding/json"
	"strings"
)

// An action is something that the stand-in agent does in, or after, a turn.
type action struct {
	least     int  // arguments
	negatable bool // it may follow !
	run       func(s *script, t *turn, tools tools, args []string)
}

// actions are the words that may follow "agent". Any file may add one in init.
var actions = map[string]action{}

// endings are the ways to end a turn, for a script and for a rule.
var endings = map[string]func(t *turn, text string){
	"replies": func(t *turn, text string) { t.reply(cmp.Or(text, "Done.")) },
	"fails":   func(t *turn, _ string) { t.fail() },
	"crashes": func(t *turn, _ string) { t.agent.crash() },
}

func init() {
	register("[!] agent [in CHAT] [with CREDENTIAL] ACTION [ARG...]", 1, act)
	register("refused CODE [MATCH...]", 1, func(s *script, args []string) {
		refusal, _ := s.printed().(object)
		s.expectMatch(refusal["error"], append([]string{"code=" + args[0], "message~."}, args[1:]...))
	})

	for name, end := range endings {
		actions[name] = action{run: func(_ *script, t *turn, _ tools, words []string) {
			end(t, strings.Join(words, " "))
			t.done()
		}}
	}
	actions["streams"] = action{least: 1, run: func(_ *script, t *turn, _ tools, words []string) { t.say(strings.Join(words, " ")) }}
	actions["exits"] = action{run: func(s *script, t *turn, _ tools, _ []string) {
		receive(s, t.agent.gone, "the end of the agent's process")
	}}
	actions["sees"] = action{least: 1, negatable: true, run: func(s *script, t *turn, _ tools, matches []string) {
		s.expectMatch(t.seen, matches)
	}}
	actions["delegates"] = action{least: 1, run: delegate}
	actions["lists"] = action{run: func(s *script, _ *turn, tools tools, _ []string) {
		listed, err := tools.list()
		s.Check(err)
		s.print(listed)
	}}
	actions["calls"] = action{least: 1, negatable: true, run: func(s *script, _ *turn, tools tools, args []string) {
		s.call(tools, args[0], s.arguments(object{}, args[1:]))
	}}
}

func act(s *script, args []string) {
	t := state[agents](s).current
	chat, args := qualifier(args, "in", "")
	if chat != "" {
		t = s.terminal().chat(chat).turn
	}
	if t == nil {
		s.Fatalf("no prompt has reached the agent")
	}
	tools := t.tools
	tools.credential, args = qualifier(args, "with", tools.credential)
	if len(args) == 0 {
		s.Fatalf("what does the agent do?")
	}
	a, ok := actions[args[0]]
	if !ok || len(args) <= a.least || s.negate && !a.negatable {
		s.Fatalf("no such use of agent %s: see docs/dev/testing.md", args[0])
	}
	a.run(s, t, tools, args[1:])
}

// call prints a tool's result, and wants a refusal exactly when the line has a !.
func (s *script) call(tools tools, name string, arguments object) object {
	result, err := tools.call(name, arguments)
	s.Check(err)
	s.print(result)
	if refused := result["error"] != nil; refused != s.negate {
		s.Fatalf("refused is %t", refused)
	}
	return result
}

// delegate makes a call that starts a Task, and lets the script play the Task's
// agent. When that turn ends, it prints the call's result and plays the caller again.
func delegate(s *script, caller *turn, tools tools, args []string) {
	var result object
	returned, arguments := make(chan error, 1), s.arguments(object{}, args[1:])
	go func() {
		var err error
		result, err = tools.call(args[0], arguments)
		returned <- err
	}()
	select {
	case task := <-state[agents](s).prompts:
		task.done = func() {
			s.Check(<-returned)
			s.print(result)
			s.take(caller)
		}
		s.take(task)
	case err := <-returned:
		s.Check(err)
		s.Fatalf("no prompt reached the script before the result %v", result)
	}
}

// arguments applies words to a call's arguments: KEY=TEXT, KEY=@FILE, KEY:=JSON, or -KEY to leave one out.
func (s *script) arguments(arguments object, words []string) object {
	for _, word := range words {
		key, text, assigns := strings.Cut(word, "=")
		if dropped, ok := strings.CutPrefix(word, "-"); ok {
			delete(arguments, dropped)
		} else if !assigns {
			s.Fatalf("%q is no argument", word)
		} else if key, ok := strings.CutSuffix(key, ":"); ok {
			arguments[key] = json.RawMessage(s.text(text))
		} else {
			arguments[key] = s.text(text)
		}
	}
	return arguments
}
