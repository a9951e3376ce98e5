package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/gitops/source"
	"amux/runtime/turn"
	"amux/skills/interop"
)

// A Remote connects one library to its remote, if it has one.
type Remote struct {
	pipeline *Pipeline
	log      zerolog.Logger
	config   RemoteConfig

	wake chan struct{} // has a value after a publication, once that is in untold

	mu      sync.Mutex
	failure error         // of Run's last push
	untold  []publication // that Run has not finished a push for
}

// NewRemote returns the Remote of a pipeline's library.
func NewRemote(p *Pipeline, config RemoteConfig, log zerolog.Logger) *Remote {
	p.remote = &Remote{pipeline: p, config: config, log: log, wake: make(chan struct{}, 1)}
	return p.remote
}

// Configured reports whether the library has a remote.
func (r *Remote) Configured() bool { return r.config.URL != "" }

// RemoteOptions are what a person at the command line may add to a pull or a push.
type RemoteOptions struct {
	// Attended means that git may ask them for a password.
	Attended bool
	// AcceptRewrite goes on although the remote's branch has lost commits that it had.
	AcceptRewrite bool
	// Prefer settles what conflicts in a pull.
	Prefer gitops.Preference
	// Unasked means that no person asked for this push.
	Unasked bool
}

func (r *Remote) target(o RemoteOptions) (gitops.Remote, error) {
	if !r.Configured() {
		return gitops.Remote{}, refusal.New(refusal.NotFound,
			"The library has no remote. Name the team's repository as remote.url in config.yaml, and start amux again.")
	}
	target, err := r.config.Parse()
	target.Attended, target.AcceptRewrite, target.Unasked = o.Attended, o.AcceptRewrite, o.Unasked
	return target, err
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
func (r *Remote) Status(ctx context.Context, caller turn.Caller, patience time.Duration) (RemoteStatus, error) {
	if err := caller.Authorize(); err != nil {
		return RemoteStatus{}, err
	}
	target, err := r.target(RemoteOptions{})
	if err != nil {
		return RemoteStatus{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, refusal.New(refusal.Failed,
		"The remote did not answer within %s, so this is as it was last seen.", patience))
	defer cancel()
	status := RemoteStatus{Remote: target.String()}
	status.Distance, status.Problem = r.pipeline.Library.Peer(target).Compare(ctx)
	r.mu.Lock()
	failure := r.failure
	r.mu.Unlock()
	switch {
	case status.Problem != nil || status.Behind > 0:
	case status.Ahead > 0:
		status.Problem = failure
	case failure != nil && target.Plugin.Branch != "": // another process may have pushed since
		target.Unasked = true
		status.Problem = r.pipeline.Library.Peer(target).CheckPlugin(ctx)
	}
	return status, nil
}

// RemoteConfig is the remote section of config.yaml. The zero value is no remote.
type RemoteConfig struct {
	// URL is a git URL or an absolute path.
	URL string `yaml:"url"`
	// Branch is the library's branch there, `main` by default.
	Branch string `yaml:"branch"`
	// PluginBranch is the branch from which teammates' coding agents install the library. The default is none.
	PluginBranch string `yaml:"plugin_branch"`
	// PluginName is the name of that plugin and its marketplace, `team` by default.
	PluginName string `yaml:"plugin_name"`
	// Confidential says whether the repository may hold labelled experts.
	Confidential bool `yaml:"confidential"`
}

// Validate reports what is wrong with c. It never quotes the URL, which may hold a password.
func (c RemoteConfig) Validate() error {
	if c == (RemoteConfig{}) {
		return nil
	}
	_, err := c.Parse()
	return err
}

// Parse returns the Remote that c names.
func (c RemoteConfig) Parse() (gitops.Remote, error) {
	address, err := source.ParseAddress(c.URL)
	// A relative path would name another repository in each folder that amux is started in.
	relative := filepath.IsAbs(address.String()) && !filepath.IsAbs(c.URL)
	if err != nil || relative || strings.TrimSpace(c.URL) != c.URL {
		return gitops.Remote{},
			errors.New("remote.url must be a git URL, such as https://HOST/PATH or git@HOST:PATH, or an absolute path")
	}
	branch, err := gitops.ParseBranch(cmp.Or(c.Branch, "main"))
	if err != nil {
		return gitops.Remote{}, errors.New("remote.branch must be the name of a branch, such as main")
	}
	remote := gitops.Remote{Address: address, Branch: branch, Assumed: c.Branch == "", Confidential: c.Confidential}
	if remote.Plugin.Name, err = interop.ParsePlugin(cmp.Or(c.PluginName, "team")); err != nil {
		return gitops.Remote{}, fmt.Errorf("remote.plugin_name: %w", err)
	}
	if c.PluginBranch != "" {
		if remote.Plugin.Branch, err = gitops.ParseBranch(c.PluginBranch); err != nil || remote.Plugin.Branch == branch {
			return gitops.Remote{}, errors.New("remote.plugin_branch must name a branch other than the library's, such as plugins")
		}
	}
	return remote, nil
}

// retryEvery keeps the time between two tries under a minute.
const retryEvery = 50 * time.Second

// Pushed says what a push did, and where.
type Pushed struct {
	Remote string // with no credential
	gitops.Pushed
}

// Push pushes now, for an owner.
func (r *Remote) Push(ctx context.Context, caller turn.Caller, o RemoteOptions) (Pushed, error) {
	if err := caller.Authorize(); err != nil {
		return Pushed{}, err
	}
	return r.push(ctx, o)
}

func (r *Remote) push(ctx context.Context, o RemoteOptions) (Pushed, error) {
	target, err := r.target(o)
	if err != nil {
		return Pushed{}, err
	}
	pushed, err := r.pipeline.Library.Peer(target).Push(ctx)
	return Pushed{target.String(), pushed}, err
}

// Run pushes at once, after each publication of this process, and at least every minute, until
// ctx ends. Nothing waits for it. If a push fails, it tells the chats that had published.
func (r *Remote) Run(ctx context.Context) {
	if !r.Configured() {
		return
	}
	retry := time.NewTicker(retryEvery)
	defer retry.Stop()
	for ctx.Err() == nil {
		r.try(ctx)
		select {
		case <-r.wake:
		case <-retry.C:
		case <-ctx.Done():
		}
	}
}

// try pushes, and logs a failure unless it is of the same kind as the last.
func (r *Remote) try(ctx context.Context) {
	r.NeedsPush() // this push takes whatever the library has announced
	r.mu.Lock()
	published := r.untold
	r.mu.Unlock()
	_, err := r.push(ctx, RemoteOptions{Unasked: true})
	if ctx.Err() != nil {
		return
	} else if err != nil {
		r.tell(published, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.untold = r.untold[len(published):]
	if err != nil && !refusal.Is(r.failure, refusal.From(err).Code) {
		r.log.Warn().Err(err).Msg("the library was not pushed; amux will keep trying")
	}
	r.failure = err
}

// NeedsPush reports whether this process has published a commit that Run has not finished a push for.
// Of a commit that did not come through the Pipeline, it says so only once.
func (r *Remote) NeedsPush() bool {
	select {
	case <-r.pipeline.Library.Published():
		return r.Configured()
	default:
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.untold) > 0
}
