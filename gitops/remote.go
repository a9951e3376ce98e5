package gitops

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
)

// A Remote is the branch of a team's repository that the local Pack is shared through.
type Remote struct {
	Address Address
	Branch  Branch
	// Confidential says that it may hold labelled experts.
	Confidential bool

	// Attended means that a person is at this process's terminal and can be asked for a password.
	Attended bool
	// AcceptRewrite goes on although Branch has lost commits that it had.
	AcceptRewrite bool
	// Unasked means that amux pushes of its own accord.
	Unasked bool
}

// String names the branch and the repository, with no credential.
func (r Remote) String() string { return string(r.Branch) + " of " + r.Address.String() }

// A Peer is a Remote as one Library sees it: what compares, pushes and fetches between the two.
type Peer struct {
	library *Library
	remote  Remote
}

// Peer returns the Peer for r, without contacting it.
func (l *Library) Peer(r Remote) Peer { return Peer{l, r} }

// A Branch is the name of a branch. Git is only ever given its full ref, which cannot pass for an option.
type Branch string

// notInBranch matches what git-check-ref-format forbids, and a start that reads as an option or a refspec.
var notInBranch = regexp.MustCompile(`[\pZ~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[-+/]|[./]$|^(@|HEAD)?$`)

// ParseBranch reads a branch's name as a person typed it. Its refusal does not quote the text,
// which may be a URL with a password.
func ParseBranch(typed string) (Branch, error) {
	const maxBytes = 255
	if len(typed) > maxBytes || !isPlain(typed) || notInBranch.MatchString(typed) {
		return "", refusal.New(refusal.InvalidRequest, "That is not the name of a branch. Write one as git does, such as main or review/locks.")
	}
	return Branch(typed), nil
}

func (b Branch) ref() string { return "refs/heads/" + string(b) }

// answerLimit is how long a remote has to list its branches, unless it is Attended.
const answerLimit = 30 * time.Second

// contact runs one git command against r. It gives up after limit unless r is Attended, and
// says what to check if git fails.
func (r Remote) contact(ctx context.Context, limit time.Duration, run func(context.Context, git.Remote) error) error {
	limited := ctx
	if !r.Attended {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeoutCause(ctx, limit, errors.New("it took over "+limit.String()))
		defer cancel()
	}
	err := run(limited, git.Remote{URL: r.Address.location, Login: r.Address.login, Attended: r.Attended})
	if err == nil || ctx.Err() != nil || errors.Is(err, git.ErrNoSuchRef) {
		return err
	}
	return &remoteError{r.Address, err}
}

// A remoteError is a git command that failed against a remote.
type remoteError struct {
	address Address
	cause   error
}

func (e *remoteError) Error() string {
	return e.address.String() + " did not answer, or refused. Check remote.url, and that this user can clone it and push to it with git.\n" + e.cause.Error()
}

func (e *remoteError) Unwrap() error { return e.cause }

// branches returns the tips of all the branches of r's repository, by ref.
func (repo *scratchRepo) branches(ctx context.Context, r Remote) (tips map[string]git.ID, err error) {
	err = r.contact(ctx, answerLimit, func(ctx context.Context, remote git.Remote) (err error) {
		tips, err = repo.Branches(ctx, remote)
		return err
	})
	return tips, err
}

// fetch brings the commits of a branch that the library lacks into repo, and returns its tip.
func (repo *scratchRepo) fetch(ctx context.Context, r Remote, branch Branch) (Revision, error) {
	var tip git.ID
	err := r.contact(ctx, unattendedLimit, func(ctx context.Context, remote git.Remote) (err error) {
		tip, err = repo.Fetch(ctx, remote, branch.ref())
		return err
	})
	if errors.Is(err, git.ErrNoSuchRef) {
		err = repo.missingBranch(ctx, r, branch)
	}
	return Revision(tip.String()), err
}

func (repo *scratchRepo) missingBranch(ctx context.Context, r Remote, branch Branch) error {
	tips, err := repo.branches(ctx, r)
	if err != nil {
		return err
	} else if len(tips) == 0 {
		return refusal.New(refusal.NotFound, "%s is empty, so there is nothing to pull. Run `amux push` in the home that has the library.", r.Address)
	}
	var names []string
	for ref := range tips {
		names = append(names, oneLine(strings.TrimPrefix(ref, "refs/heads/")))
	}
	remedy := "Pull one of those."
	if branch == r.Branch {
		remedy = "Set remote.branch in config.yaml to one of those, or run `amux push` in the home that has the library, to create it."
	}
	return refusal.New(refusal.NotFound, "%s has no branch %s, so nothing was changed. It has %s. %s", r.Address, branch, someOf(names), remedy)
}
