package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
)

func init() {
	register("chat start|close|stop|kill|use [NAME] [FLAG...]", 1, controlChat)
}

// An event is one line that amux chat --json printed.
type event = map[string]any

// A terminal is one amux chat --json.
type terminal struct {
	*process
	read chan struct{} // closed at the end of its output, once bad is set
	bad  error
	// unpushed holds the notices of failed pushes.
	unpushed chan event

	mu    sync.Mutex
	chats map[string]*chat
}

// A chat is one conversation of a terminal.
type chat struct {
	// answers holds the events of each message, once its done has come.
	answers chan []event
	open    int   // messages whose answer the script has yet to take
	turn    *turn // the latest that reached the stand-in agent
}

type terminals struct {
	named   map[string]*terminal
	current *terminal
}

func (s *script) terminal() *terminal {
	t := state[terminals](s).current
	if t == nil {
		s.Fatalf("no chat is running: say chat start")
	}
	return t
}

func controlChat(s *script, args []string) {
	all, action, name, flags := state[terminals](s), args[0], "", args[1:]
	if len(flags) > 0 && !strings.HasPrefix(flags[0], "-") {
		name, flags = flags[0], flags[1:]
	}
	if action == "start" {
		if all.named == nil {
			all.named = map[string]*terminal{}
		}
		all.named[name] = s.startTerminal(flags)
	}
	if name != "" || action == "start" {
		all.current = all.named[name]
	}
	switch t := s.terminal(); action {
	case "start", "use":
	case "close":
		s.Check(t.stdin.Close())
	case "stop":
		s.Check(t.stop())
	case "kill":
		t.kill(s)
		t.err = nil
	default:
		s.Fatalf("a chat cannot %s", action)
	}
}

func (s *script) startTerminal(flags []string) *terminal {
	p := s.spawn(append([]string{"chat", "--json"}, flags...)...)
	t := &terminal{process: p, read: make(chan struct{}), unpushed: make(chan event, 256), chats: map[string]*chat{}}
	go func() {
		t.bad = t.readEvents()
		close(t.read)
	}()
	s.onEnd(func() {
		if s.t.Failed() {
			return
		}
		state[agents](s).dismiss()
		state[scriptedModel](s).dismiss()
		if err := t.stop(); err != nil {
			s.t.Errorf("at the end of the script: %v", err)
		}
	})
	return t
}

func (t *terminal) chat(name string) *chat {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.chats[name] == nil {
		t.chats[name] = &chat{answers: make(chan []event, 256)}
	}
	return t.chats[name]
}

// These notices come at any time, so they are part of no answer.
var (
	failedPush     = regexp.MustCompile(`its push failed|（push）失败`)
	suggestionNews = regexp.MustCompile(`^(New suggestions: |Suggestion \d+ has led|An owner has closed suggestion|` +
		`收到 \d+ 条新建议|第 \d+ 条建议带来|所有者已关闭第)`)
)

func (t *terminal) readEvents() error {
	lines, pending := json.NewDecoder(t.stdout), map[string][]event{}
	for {
		var e event
		if err := lines.Decode(&e); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read the chat's output: %w", err)
		}
		name, _ := e["chat"].(string)
		switch text, _ := e["text"].(string); {
		case e["type"] == "notice" && failedPush.MatchString(text):
			t.unpushed <- e
		case e["type"] == "notice" && suggestionNews.MatchString(text):
		case e["type"] == "done":
			t.chat(name).answers <- pending[name]
			delete(pending, name)
		default:
			pending[name] = append(pending[name], e)
		}
	}
}

// stop ends the input, and wants a clean exit with one done for each line sent.
func (t *terminal) stop() error {
	_ = t.stdin.Close() // the script may have closed it
	if err := t.wait(); err != nil {
		return err
	}
	<-t.read
	for name, c := range t.chats {
		if len(c.answers) != c.open && t.cmd.ProcessState.Exited() {
			return fmt.Errorf("chat %q has %d done events for %d messages", name, len(c.answers), c.open)
		}
	}
	return t.bad
}
