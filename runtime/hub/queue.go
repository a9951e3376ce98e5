package hub

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/experts"
	"amux/runtime/task"
	"amux/runtime/turn"
)

// maxQueue is how many messages may wait in one conversation.
const maxQueue = 1000

// A conversation runs its messages one at a time, in order.
type conversation struct {
	opening sync.Mutex // held while its Session is read from disk

	// idle is its longest pause since an agent was last asked, so a vote or a command puts off no refresh.
	// Only the running turn uses it.
	idle time.Duration

	// Hub.mu guards the rest.
	session *session // nil until it is open; only the running turn replaces it
	queue   []*job   // the first is running
	pinned  bool     // it stays in memory until the Hub closes
	// used is when its last turn ended, and recorded is the last such time in the store.
	used, recorded time.Time
	attached       []turn.File // for the next message that an owner sends to the agent
}

// A Handler does what one message asks. An error is posted to the chat.
type Handler func(context.Context, *Turn) error

type job struct {
	message turn.Message
	binding consent.Binding
	outlet  *turnOutlet
	handle  Handler
	life    context.Context
	end     context.CancelFunc
	done    chan struct{}
}

// conversation finds or adds a conversation. The caller holds h.mu.
func (h *Hub) conversation(key string) (*conversation, error) {
	if h.life.Err() != nil {
		return nil, errors.New("amux is shutting down; send the message again once it is back")
	}
	if h.conversations[key] == nil {
		h.conversations[key] = &conversation{}
	}
	return h.conversations[key], nil
}

// Submit queues a message without waiting, and calls handle when its turn comes. The
// channel closes after the turn's last post. Cancelling ctx withdraws the message.
func (h *Hub) Submit(ctx context.Context, m turn.Message, outlet turn.Outlet, handle Handler) <-chan struct{} {
	j := &job{message: m, outlet: &turnOutlet{outlet: outlet, log: h.options.Log}, handle: handle, done: make(chan struct{})}
	if err := h.enqueue(ctx, j); err != nil {
		go func() {
			defer close(j.done)
			j.outlet.tell(ctx, turn.Failure{Err: err})
		}()
	}
	return j.done
}

func (h *Hub) enqueue(ctx context.Context, j *job) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	c, err := h.conversation(j.message.Conversation.Key)
	if err != nil {
		return err
	}
	if len(c.queue) >= maxQueue {
		advice := "Wait."
		if c.session != nil && mayEnd(j.message.Conversation, c.session.BeganBy, j.message.Sender) == nil ||
			j.message.Sender.Role == turn.Owner {
			advice = "Wait, or send /stop."
		}
		return refusal.New(refusal.TooLarge, "%d messages are already waiting here, so this one was not taken. %s",
			maxQueue, advice)
	}
	if c.session != nil {
		j.binding = c.session.bind(j.message)
	}
	j.life, j.end = context.WithCancel(ctx)
	c.queue = append(c.queue, j)
	if len(c.queue) == 1 {
		h.running.Go(func() { h.drain(c, j) })
	}
	return nil
}

// Stopped counts what Stop ended.
type Stopped struct{ Turns, Tasks int }

// Stop interrupts the conversation's turn, withdraws every message that is
// waiting, and cancels its Session's Tasks. It never waits for the disk.
func (h *Hub) Stop(_ context.Context, in turn.Conversation, sender turn.Sender) (stopped Stopped, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c := h.conversations[in.Key]
	if c == nil {
		return stopped, nil
	}
	if c.session != nil {
		beganBy := c.session.BeganBy
		if beganBy == "" && len(c.queue) > 0 { // the first message has only just arrived
			beganBy = c.queue[0].message.Sender.ID
		}
		if err := mayEnd(in, beganBy, sender); err != nil {
			return stopped, err
		}
		stopped.Tasks = h.options.Tasks.Stop(c.session.ID)
	}
	for _, j := range c.queue {
		// Until the Session is open, nobody knows who began it, so a member stops only their own.
		if c.session != nil || mayEnd(in, j.message.Sender.ID, sender) == nil {
			j.end()
			stopped.Turns++
		}
	}
	return stopped, nil
}

// mayEnd refuses anyone but an owner and whoever began the conversation.
func mayEnd(in turn.Conversation, beganBy string, sender turn.Sender) error {
	if sender.Role == turn.Owner || !in.Shared && beganBy != "" && beganBy == sender.ID {
		return nil
	}
	return refusal.New(refusal.NotAuthorized, "Only an owner, or whoever began this thread, may do this. Ask one of them.")
}

// drain runs the conversation's jobs until its queue is empty.
func (h *Hub) drain(c *conversation, next *job) {
	for next != nil {
		j := next
		if err := task.CatchPanic(h.options.Log, func() error { return h.run(c, j) }); err != nil {
			j.outlet.tell(j.life, turn.Failure{Err: err})
		}
		h.mu.Lock()
		c.queue, c.used, next = slices.Delete(c.queue, 0, 1), time.Now(), nil
		if len(c.queue) > 0 {
			next = c.queue[0]
		} else if c.session == nil && !c.pinned {
			delete(h.conversations, j.message.Conversation.Key)
		}
		h.mu.Unlock()
		close(j.done)
	}
}

// run gives a job its turn. The grant lasts exactly as long as j.life.
func (h *Hub) run(c *conversation, j *job) error {
	defer j.end()
	defer context.AfterFunc(h.life, j.end)()
	err := h.ensureSession(j.life, c, j.message.Conversation)
	if j.life.Err() != nil || h.life.Err() != nil {
		j.outlet.tell(j.life, turn.Stopped)
		return nil
	} else if err != nil {
		return err
	}
	t := &Turn{hub: h, conversation: c, job: j, caller: turn.Caller{
		Turn: turn.ID(uuid.NewString()), Sender: j.message.Sender, Conversation: j.message.Conversation,
		Outlet: j.outlet, Life: j.life, QuotesOthers: j.message.QuotesOthers,
	}}
	h.mu.Lock()
	c.idle = max(c.idle, time.Since(c.used))
	h.mu.Unlock()
	t.begin(j.binding)
	err = task.CatchPanic(h.options.Log, func() error { return t.handle(j.life) })
	experts.LogRefusal(h.options.Log, t.caller, t.logName(), err)
	h.options.Tasks.EndTurn(j.life, t.caller.Turn, err == nil)
	if err == nil {
		err = task.CatchPanic(h.options.Log, func() error { t.testPending(j.life); return nil })
	}
	stopped := j.life.Err() != nil
	j.end()
	if c.session.approval.HasPublished() {
		h.options.Starter.StopOverreach()
	}

	switch {
	case stopped:
		j.outlet.tell(j.life, turn.Stopped)
	case err != nil:
		j.outlet.tell(j.life, turn.Failure{Err: err})
	}
	return c.session.approval.EndTurn(context.WithoutCancel(j.life), j.outlet, err == nil && !stopped)
}

// A turnOutlet lets a turn's agent and its Tasks post one at a time.
type turnOutlet struct {
	mu     sync.Mutex
	outlet turn.Outlet
	log    zerolog.Logger
}

func (o *turnOutlet) Post(ctx context.Context, p turn.Post) (at time.Time, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	err = task.CatchPanic(o.log, func() (err error) {
		at, err = o.outlet.Post(ctx, p)
		return err
	})
	return at, err
}

// tell posts p even if the turn has been interrupted, and only logs a failure.
func (o *turnOutlet) tell(ctx context.Context, p turn.Post) {
	if _, err := o.Post(context.WithoutCancel(ctx), p); err != nil {
		o.log.Error().Err(err).Type("post", p).Msg("could not post to the chat")
	}
}
