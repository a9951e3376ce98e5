// Package remote shares the library through a team's git server. It pushes what is published,
// and pulls only when an owner asks, through the same pipeline as every other change.
package remote

import (
	"context"
	"sync"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/internal/core"
	"amux/runtime/turn"
)

// A Service connects one library to its remote, if it has one.
type Service struct {
	core   *core.Core
	config Config

	mu      sync.Mutex
	failure error // of Run's last push
}

// New is for the runtime's own use. Other packages get a Service from authoring.Editor.
func New(c *core.Core, config Config) *Service { return &Service{core: c, config: config} }

// Configured reports whether the library has a remote.
func (s *Service) Configured() bool { return s.config.URL != "" }

// Options are what a person at the command line may add to a pull or a push.
type Options struct {
	// Attended means that git may ask them for a password.
	Attended bool
	// AcceptRewrite goes on although the remote's branch has lost commits that it had.
	AcceptRewrite bool
	// Unasked means that no person asked for this push.
	Unasked bool
}

func (s *Service) remote(o Options) (gitops.Remote, error) {
	if !s.Configured() {
		return gitops.Remote{}, refusal.New(refusal.NotFound, "The library has no remote. Name the team's repository as remote.url in config.yaml, and start amux again.")
	}
	r, err := s.config.parse()
	r.Attended, r.AcceptRewrite, r.Unasked = o.Attended, o.AcceptRewrite, o.Unasked
	return r, err
}

// A Status says how the library and its remote compare.
type Status struct {
	Remote string // with no credential
	gitops.Distance
	// Problem says why the library is not being pushed, unless that is only for want of a pull.
	Problem error
}

// Status asks the remote, for an owner. If it has not answered within patience, the Distance is
// from the remote as it was last seen.
func (s *Service) Status(ctx context.Context, caller turn.Caller, patience time.Duration) (Status, error) {
	if err := caller.Authorize(); err != nil {
		return Status{}, err
	}
	r, err := s.remote(Options{})
	if err != nil {
		return Status{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, refusal.New(refusal.Failed, "The remote did not answer within %s, so this is as it was last seen.", patience))
	defer cancel()
	status := Status{Remote: r.String()}
	status.Distance, status.Problem = s.core.Library.Peer(r).Compare(ctx)
	if status.Problem == nil && status.Ahead > 0 && status.Behind == 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		status.Problem = s.failure
	}
	return status, nil
}
