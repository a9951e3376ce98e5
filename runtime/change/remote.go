package change

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
)

// A Remote connects one library to its remote, if it has one.
type Remote struct {
	pipeline *Pipeline
	log      zerolog.Logger
	config   RemoteConfig

	mu      sync.Mutex
	failure error // of Run's last push
}

// NewRemote returns the Remote of a pipeline's library.
func NewRemote(p *Pipeline, config RemoteConfig, log zerolog.Logger) *Remote {
	return &Remote{pipeline: p, config: config, log: log}
}

// Configured reports whether the library has a remote.
func (s *Remote) Configured() bool { return s.config.URL != "" }

// RemoteOptions are what a person at the command line may add to a pull or a push.
type RemoteOptions struct {
	// Attended means that git may ask them for a password.
	Attended bool
	// AcceptRewrite goes on although the remote's branch has lost commits that it had.
	AcceptRewrite bool
	// Unasked means that no person asked for this push.
	Unasked bool
}

func (s *Remote) remote(o RemoteOptions) (gitops.Remote, error) {
	if !s.Configured() {
		return gitops.Remote{}, refusal.New(refusal.NotFound, "The library has no remote. Name the team's repository as remote.url in config.yaml, and start amux again.")
	}
	r, err := s.config.parse()
	r.Attended, r.AcceptRewrite, r.Unasked = o.Attended, o.AcceptRewrite, o.Unasked
	return r, err
}

// A RemoteStatus says how the library and its remote compare.
type RemoteStatus struct {
	Remote string // with no credential
	gitops.Distance
	// Problem says why the library is not being pushed, unless that is only for want of a pull.
	Problem error
}

// Status asks the remote, for an owner. If it has not answered within patience, the Distance is
// from the remote as it was last seen.
func (s *Remote) Status(ctx context.Context, caller turn.Caller, patience time.Duration) (RemoteStatus, error) {
	if err := caller.Authorize(); err != nil {
		return RemoteStatus{}, err
	}
	r, err := s.remote(RemoteOptions{})
	if err != nil {
		return RemoteStatus{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, refusal.New(refusal.Failed, "The remote did not answer within %s, so this is as it was last seen.", patience))
	defer cancel()
	status := RemoteStatus{Remote: r.String()}
	status.Distance, status.Problem = s.pipeline.Library.Peer(r).Compare(ctx)
	if status.Problem == nil && status.Ahead > 0 && status.Behind == 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		status.Problem = s.failure
	}
	return status, nil
}
