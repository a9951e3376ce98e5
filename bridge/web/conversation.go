package web

import (
	"cmp"
	"context"
	"os"
	"reflect"
	"slices"
	"sync"
	"time"

	"amux/bridge"
	"amux/bridge/terminal"
	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/hub"
	"amux/runtime/turn"
)

const keyPrefix = "web:"

// keptMessages is how many messages the page remembers, with what they caused.
const keptMessages = 200

// A conversation is the one chat that all tabs show. It keeps what was posted, so that a reload loses nothing.
type conversation struct {
	life   context.Context
	router *bridge.Router
	in     turn.Conversation
	owner  turn.Sender
	// folder holds the files that experts have sent.
	folder string

	// sending keeps each message next to the look that follows it in the hub's queue.
	sending sync.Mutex

	mu    sync.Mutex
	state state
	// changed is closed and replaced whenever the state's Version grows.
	changed chan struct{}
	// first is the Version that it began with. A page that has a lower one was drawn by another process.
	first int64
}

// A state is a conversation at one moment.
type state struct {
	Version  int64
	Messages []message // oldest first
	Status   hub.Status
	approval.Waiting

	running int
	// previews counts the previews that have been waiting, and reviews the changes to what is shown of them.
	previews, reviews int64
}

// Busy reports whether a message has yet to be answered.
func (s state) Busy() bool { return s.running > 0 }

// openConversation goes on with the page's last Session, whose latest questions and answers are stored.
func openConversation(life context.Context, router *bridge.Router, folder string) (*conversation, error) {
	c := &conversation{
		life: life, router: router, folder: folder, changed: make(chan struct{}), first: time.Now().UnixMicro(),
		in: turn.Conversation{Key: keyPrefix + "main", Private: true}, owner: terminal.OwnerAt(keyPrefix),
	}
	exchanges, err := router.Resume(life, c.caller(life))
	if refusal.Is(err, refusal.NotFound) {
		err = router.Open(life, c.in, nil)
	}
	if err != nil {
		return nil, err
	}
	c.state.Version = c.first
	for _, x := range exchanges {
		c.state.Messages = append(c.state.Messages, message{
			Number: x.Number, Text: x.Question, Posts: []post{{Type: bridge.Reply, Text: x.Answer}}, version: c.first,
		})
	}
	looked := c.look()
	if err := looked(); life.Err() == nil {
		return c, err
	}
	return c, nil
}

// caller is the owner's authority to read, for as long as ctx lasts.
func (c *conversation) caller(ctx context.Context) turn.Caller {
	return turn.Caller{Sender: c.owner, Conversation: c.in, Life: ctx}
}

// now returns the state, and a channel that closes when it changes.
func (c *conversation) now() (state, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.state
	s.Messages = slices.Clone(s.Messages)
	return s, c.changed
}

func (c *conversation) hasPreview() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state.Preview != nil
}

func (c *conversation) update(change func(*state)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.Version++
	change(&c.state)
	close(c.changed)
	c.changed = make(chan struct{})
}

// updateMessage does nothing if the message is no longer kept.
func (c *conversation) updateMessage(number int, change func(*state, *message)) {
	c.update(func(s *state) {
		if m := s.message(number); m != nil {
			m.version = s.Version
			change(s, m)
		}
	})
}

func (s *state) message(number int) *message {
	if at := slices.IndexFunc(s.Messages, func(m message) bool { return m.Number == number }); at >= 0 {
		return &s.Messages[at]
	}
	return nil
}

// add returns the number that it gives to m.
func (c *conversation) add(m message) int {
	c.update(func(s *state) {
		if m.Number, m.version = 1, s.Version; len(s.Messages) > 0 {
			m.Number = s.Messages[len(s.Messages)-1].Number + 1
		}
		if s.Messages = append(s.Messages, m); m.Running {
			s.running++
		}
		for len(s.Messages) > keptMessages && !s.Messages[0].Running {
			for _, p := range s.Messages[0].Posts {
				if p.path != "" {
					_ = os.Remove(p.path) // it goes with the folder at the latest
				}
			}
			s.Messages = slices.Delete(s.Messages, 0, 1)
		}
	})
	return m.Number
}

// noPreview is what a message is about if its page showed none, so that it cannot confirm one that another tab shows.
const noPreview turn.PreviewID = "none"

// send queues what the owner wrote or clicked. m.About is the preview that their page had loaded, if any.
// The channel gives the message with all that it caused.
func (c *conversation) send(l bridge.Language, m turn.Message, shown message) <-chan message {
	if s, _ := c.now(); s.Busy() || s.ID != "" {
		m.About = cmp.Or(m.About, noPreview)
	}
	return c.queue(l, m, shown, func(m turn.Message, chat bridge.Chat) <-chan struct{} { return c.router.Submit(c.life, m, chat) })
}

// do is send, for work that no command's words can ask for.
func (c *conversation) do(l bridge.Language, shown message, work func(context.Context, *approval.Call) error) <-chan message {
	return c.queue(l, turn.Message{}, shown, func(m turn.Message, chat bridge.Chat) <-chan struct{} {
		return c.router.Do(c.life, m, chat, func(ctx context.Context, t *hub.Turn) error { return t.AsOwner(ctx, work) })
	})
}

func (c *conversation) queue(
	l bridge.Language, m turn.Message, shown message, submit func(turn.Message, bridge.Chat) <-chan struct{},
) <-chan message {
	c.sending.Lock()
	defer c.sending.Unlock()
	m.Conversation, m.Sender, shown.Running = c.in, c.owner, true
	c.router.SetLanguage(c.owner, l)
	number := c.add(shown)
	ended, looked, answered := submit(m, answering{c, number}), c.look(), make(chan message, 1)
	go func() {
		<-ended
		_ = looked() // what fails it has failed the message too, or stopped it
		c.updateMessage(number, func(s *state, m *message) {
			m.Running = false
			s.running--
			answered <- *m
		})
	}()
	return answered
}

// quietly queues work, and shows nothing of its turn.
func (c *conversation) quietly(ctx context.Context, work hub.Handler) (wait func() error) {
	var outcome failures
	ended := c.router.Do(ctx, turn.Message{Conversation: c.in, Sender: c.owner}, &outcome, work)
	return func() error {
		<-ended
		return outcome.err
	}
}

// failures is a Chat that keeps only why its turn did not end well.
type failures struct{ err error }

func (f *failures) Show(_ context.Context, e bridge.Event) (time.Time, error) {
	if failure, ok := e.Post.(turn.Failure); ok {
		f.err = failure.Err
	} else if e.Post == turn.Stopped {
		f.err = refusal.New(refusal.InvalidRequest, "%s", e.Text)
	}
	return time.Now(), nil
}

// look asks the runtime what the Session runs and what awaits an answer, so that the page keeps no rule of its own about either.
func (c *conversation) look() (wait func() error) {
	return c.quietly(c.life, func(ctx context.Context, t *hub.Turn) error {
		status := t.Status(ctx)
		return t.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) error {
			waiting, err := owner.Waiting(ctx)
			if ctx.Err() != nil { // /stop has ended it, and a look of its own follows
				return err
			}
			c.update(func(s *state) {
				if waiting.ID != s.ID {
					s.previews++
				}
				if waiting.ID != s.ID || !reflect.DeepEqual(waiting.Preview, s.Preview) {
					s.reviews++
				}
				status.Library = cmp.Or(status.Library, err)
				s.Status, s.Waiting = status, waiting
			})
			return nil
		})
	})
}

// closeWhenDone returns once the conversation's life has ended, and then its last turn.
func (c *conversation) closeWhenDone() {
	<-c.life.Done()
	for s, changed := c.now(); s.Busy(); s, changed = c.now() {
		<-changed
	}
}

// Prefix implements bridge.Messenger.
func (c *conversation) Prefix() string { return keyPrefix }

// Conversation implements bridge.Messenger.
func (c *conversation) Conversation(string) bridge.Chat { return answering{conversation: c} }

// Owners implements bridge.Messenger.
func (c *conversation) Owners() map[string]bridge.Chat {
	return map[string]bridge.Chat{c.owner.ID: answering{conversation: c}}
}
