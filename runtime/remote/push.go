package remote

import (
	"context"
	"time"

	"amux/gitops/refusal"
	"amux/runtime/turn"
)

const (
	// retryEvery keeps the time between two tries under a minute.
	retryEvery = 50 * time.Second
	// lastTry is how long Run may take, as it ends, to push a commit that was only just published.
	lastTry = 2 * time.Second
)

// Push pushes now, for an owner. The Status is from just before.
func (s *Service) Push(ctx context.Context, caller turn.Caller, o Options) (Status, error) {
	if err := caller.Authorize(); err != nil {
		return Status{}, err
	}
	return s.push(ctx, o)
}

func (s *Service) push(ctx context.Context, o Options) (Status, error) {
	r, err := s.remote(o)
	if err != nil {
		return Status{}, err
	}
	before, err := s.core.Library.Peer(r).Push(ctx)
	return Status{Remote: r.String(), Distance: before}, err
}

// Run pushes at once, after each publication of this process, and at least every minute, until
// ctx ends. Nothing waits for it, and a push that fails is only logged.
func (s *Service) Run(ctx context.Context) {
	if !s.Configured() {
		return
	}
	retry := time.NewTicker(retryEvery)
	defer retry.Stop()
	untried := false // a publication has not had a whole try yet
	for ctx.Err() == nil {
		if s.try(ctx); ctx.Err() != nil {
			break
		}
		select {
		case <-s.core.Library.Published():
			untried = true
		case <-retry.C:
			untried = false
		case <-ctx.Done():
			untried = false
		}
	}
	if s.NeedsPush() || untried {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastTry)
		defer cancel()
		s.try(ctx)
	}
}

// try pushes, and logs a failure unless it is of the same kind as the last.
func (s *Service) try(ctx context.Context) {
	_, err := s.push(ctx, Options{Unasked: true})
	if ctx.Err() != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && !refusal.Is(s.failure, refusal.From(err).Code) {
		s.core.Log.Warn().Err(err).Msg("the library was not pushed; amux will keep trying")
	}
	s.failure = err
}

// NeedsPush reports, once, that this process has published a commit which Run has not seen.
func (s *Service) NeedsPush() bool {
	select {
	case <-s.core.Library.Published():
		return s.Configured()
	default:
		return false
	}
}
