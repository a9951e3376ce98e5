package hub

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"amux/runtime/task"
	"amux/runtime/turn"
)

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
