package hub

import (
	"context"
	"errors"
	"time"

	"github.com/gofrs/flock"

	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// handOver is how long Resume waits for a process that is ending to let go of a Session.
const handOver = 3 * time.Second

// Resume is Open, except that it refuses where Open would begin a Session: if the caller's
// conversation has none, or another process holds it. It returns the Session's Exchanges.
func (h *Hub) Resume(ctx context.Context, caller turn.Caller) ([]turn.Exchange, error) {
	in := caller.Conversation
	last, err := h.options.Store.Sessions().Last(ctx, in.Key)
	if err != nil {
		return nil, err
	} else if last.ID == "" {
		return nil, refusal.New(refusal.NotFound, "That conversation has no Session. Begin a new one.")
	}
	said, err := h.options.Store.Exchanges().Of(ctx, last.ID)
	if err != nil {
		return nil, err
	}
	for _, exchange := range said {
		if err := caller.MaySee(exchange.Labels); err != nil {
			return nil, err
		}
	}
	if h.Expert(in).IsZero() {
		if err := awaitRelease(ctx, lockPath(h.options.Home, last.ID)); err != nil {
			return nil, err
		}
	}
	return said, h.Open(ctx, in)
}

func awaitRelease(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, handOver)
	defer cancel()
	lock := flock.New(path)
	defer lock.Close()
	_, err := lock.TryLockContext(ctx, 50*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return refusal.New(refusal.InvalidRequest, "Another amux process has that Session open. Close it there, or begin a new one.")
	}
	return err
}

// Expert returns what a conversation's Session runs. It is zero unless this process has that open.
func (h *Hub) Expert(in turn.Conversation) skills.Ref {
	h.mu.Lock()
	defer h.mu.Unlock()
	if c := h.conversations[in.Key]; c != nil && c.session != nil {
		return c.session.Expert
	}
	return skills.Ref{}
}
