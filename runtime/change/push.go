package change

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
func (s *Remote) Push(ctx context.Context, caller turn.Caller, o RemoteOptions) (RemoteStatus, error) {
	if err := caller.Authorize(); err != nil {
		return RemoteStatus{}, err
	}
	return s.push(ctx, o)
}

func (s *Remote) push(ctx context.Context, o RemoteOptions) (RemoteStatus, error) {
	r, err := s.remote(o)
	if err != nil {
		return RemoteStatus{}, err
	}
	before, err := s.pipeline.Library.Peer(r).Push(ctx)
	return RemoteStatus{Remote: r.String(), Distance: before}, err
}

// Run pushes at once, after each publication of this process, and at least every minute, until
// ctx ends. Nothing waits for it, and a push that fails is only logged.
func (s *Remote) Run(ctx context.Context) {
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
		case <-s.pipeline.Library.Published():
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
func (s *Remote) try(ctx context.Context) {
	_, err := s.push(ctx, RemoteOptions{Unasked: true})
	if ctx.Err() != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && !refusal.Is(s.failure, refusal.From(err).Code) {
		s.log.Warn().Err(err).Msg("the library was not pushed; amux will keep trying")
	}
	s.failure = err
}

// NeedsPush reports, once, that this process has published a commit which Run has not seen.
func (s *Remote) NeedsPush() bool {
	select {
	case <-s.pipeline.Library.Published():
		return s.Configured()
	default:
		return false
	}
}
