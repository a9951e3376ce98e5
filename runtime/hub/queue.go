package hub

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/turn"
)

// maxQueue is how many messages may wait in one conversation.
const maxQueue = 1000

// A conversation runs its messages one at a time, in order. Hub.mu guards its
// fields; only the running turn replaces or changes its session.
type conversation struct {
	session *session
	queue   []*job // the first is running
	used    time.Time
	kept    bool
}

// A Handler does what one message asks. An error is posted to the chat.
type Handler func(context.Context, *Turn) error

type job struct {
	message turn.Message
	binding consent.Binding
	outlet  turn.Outlet
	handle  Handler
	life    context.Context
	end     context.CancelFunc
	done    chan struct{}
}

// Open takes hold of a conversation's Session until the Hub closes, so that no
// other process resumes it.
func (h *Hub) Open(ctx context.Context, in turn.Conversation) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	c, err := h.conversation(ctx, in)
	if err == nil {
		c.kept = true
	}
	return err
}

func (h *Hub) conversation(ctx context.Context, in turn.Conversation) (*conversation, error) {
	if h.life.Err() != nil {
		return nil, errors.New("amux is shutting down; send the message again once it is back")
	}
	if c, ok := h.conversations[in.Key]; ok {
		return c, nil
	}
	s, err := h.resumeOrBegin(ctx, in)
	if err != nil {
		return nil, err
	}
	c := &conversation{session: s, used: time.Now()}
	h.conversations[in.Key] = c
	return c, nil
}

// Submit queues a message, and calls handle when its turn comes. The channel
// closes after the turn's last post. Cancelling ctx withdraws the message.
func (h *Hub) Submit(ctx context.Context, m turn.Message, outlet turn.Outlet, handle Handler) <-chan struct{} {
	j := &job{message: m, outlet: &inOrder{outlet: outlet}, handle: handle, done: make(chan struct{})}
	if err := h.enqueue(ctx, j); err != nil {
		go func() {
			defer close(j.done)
			h.post(ctx, outlet, turn.Failure{Err: err})
		}()
	}
	return j.done
}

func (h *Hub) enqueue(ctx context.Context, j *job) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	c, err := h.conversation(context.WithoutCancel(ctx), j.message.Conversation)
	if err != nil {
		return err
	}
	if len(c.queue) >= maxQueue {
		return refusal.New(refusal.TooLarge, "%d messages are already waiting here, so this one was not taken. Wait, or send /stop.", maxQueue)
	}
	j.binding = h.options.Editor.Bind(c.session.ID, j.message)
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
// waiting, and cancels its Session's Tasks.
func (h *Hub) Stop(ctx context.Context, in turn.Conversation, sender turn.Sender) (Stopped, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c, err := h.conversation(ctx, in)
	if err != nil {
		return Stopped{}, err
	}
	beganBy := c.session.BeganBy
	if beganBy == "" && len(c.queue) > 0 { // the first message has only just arrived
		beganBy = c.queue[0].message.Sender.ID
	}
	if err := mayEnd(in, beganBy, sender); err != nil {
		return Stopped{}, err
	}
	for _, j := range c.queue {
		j.end()
	}
	return Stopped{len(c.queue), h.tasks.Stop(c.session.ID)}, nil
}

func (h *Hub) drain(c *conversation, next *job) {
	for next != nil {
		j := next
		h.run(c, j)
		h.mu.Lock()
		c.queue, c.used, next = slices.Delete(c.queue, 0, 1), time.Now(), nil
		if len(c.queue) > 0 {
			next = c.queue[0]
		}
		h.mu.Unlock()
		close(j.done)
	}
}

// run gives a job its turn. The grant lasts exactly as long as j.life.
func (h *Hub) run(c *conversation, j *job) {
	defer context.AfterFunc(h.life, j.end)()
	if j.life.Err() != nil || h.life.Err() != nil {
		j.end()
		h.post(j.life, j.outlet, turn.Stopped)
		return
	}
	t := &Turn{hub: h, conversation: c, job: j, caller: turn.Caller{
		Session: c.session.ID, Turn: turn.ID(uuid.NewString()), Sender: j.message.Sender,
		Conversation: j.message.Conversation, Outlet: j.outlet, Expert: c.session.Expert, Life: j.life,
	}}
	h.options.Editor.Begin(t.caller, j.binding)
	err := t.handle(j.life)
	h.tasks.EndTurn(j.life, t.caller.Turn, err == nil)
	stopped := j.life.Err() != nil
	j.end()

	switch {
	case stopped:
		h.post(j.life, j.outlet, turn.Stopped)
	case err != nil:
		h.post(j.life, j.outlet, turn.Failure{Err: err})
	}
	if err := h.options.Editor.End(context.WithoutCancel(j.life), t.caller, err == nil && !stopped); err != nil {
		h.post(j.life, j.outlet, turn.Failure{Err: err})
	}
}

// inOrder lets a turn's agent and its Tasks post one at a time.
type inOrder struct {
	mu     sync.Mutex
	outlet turn.Outlet
}

func (o *inOrder) Post(ctx context.Context, p turn.Post) (time.Time, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.outlet.Post(ctx, p)
}

// post tells the chat something, even if the turn has been interrupted.
func (h *Hub) post(ctx context.Context, outlet turn.Outlet, p turn.Post) {
	if _, err := outlet.Post(context.WithoutCancel(ctx), p); err != nil {
		h.options.Log.Error().Err(err).Type("post", p).Msg("could not post to the chat")
	}
}
