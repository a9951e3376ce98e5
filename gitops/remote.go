package gitops

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"amux/gitops/internal/disk"
	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/gitops/source"
	"amux/skills"
)

// A Remote is the branch of a team's repository that the local Pack is shared through.
type Remote struct {
	Address source.Address
	Branch  Branch
	// Assumed says that nobody chose Branch, so it must not be begun beside another default branch.
	Assumed bool
	Plugin  PluginBranch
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

// ParseBranch reads a branch's name as a person typed it. Its refusal does not quote the text,
// which may be a URL with a password.
func ParseBranch(typed string) (Branch, error) {
	if !git.IsBranchName(typed) {
		return "", refusal.New(refusal.InvalidRequest,
			"That is not the name of a branch. Write one as git does, such as main or review/locks.")
	}
	return Branch(typed), nil
}

func (b Branch) ref() string { return "refs/heads/" + string(b) }

// answerLimit is how long a remote has to list its branches, unless it is Attended.
const answerLimit = 30 * time.Second

// contact runs one git command against r. It gives up after limit unless r is Attended, and
// says what to check if git fails.
func (r Remote) contact(ctx context.Context, limit time.Duration, run func(context.Context, git.Remote) error) error {
	err := r.Address.Remote(r.Attended).Contact(ctx, limit, run)
	if err == nil || ctx.Err() != nil || errors.Is(err, git.ErrNoSuchRef) {
		return err
	}
	if rejection, ok := errors.AsType[*git.Rejection](err); ok {
		return refusal.New(refusal.PushRefused, "%s declined the push. If it wants another committer or a signature, "+
			"set git.name, git.email or git.sign in config.yaml. Commits that exist stay as they are, "+
			"so its admin must let those through once. It said:\n%s", r.Address, rejection)
	}
	return &remoteError{r.Address, err}
}

// push moves a branch of r's repository from one commit to a descendant, which repo has.
func (r Remote) push(ctx context.Context, repo git.Git, from, to git.ID, branch Branch) error {
	return r.contact(ctx, git.TransferLimit, func(ctx context.Context, remote git.Remote) error {
		return repo.Push(ctx, remote, from, to, branch.ref())
	})
}

// DefaultBranch asks r's repository which branch a clone gets, even if the repository is empty.
// It may use a temporary folder in amux's home.
func (r Remote) DefaultBranch(ctx context.Context, home string) (Branch, error) {
	program, err := git.Find(ctx)
	if err != nil {
		return "", err
	}
	branch, err := r.usedBranch(ctx, program)
	if err != nil || branch != "" {
		return branch, err
	}
	var name string
	err = disk.Scratch{Home: home}.Use(func(scratch string) error {
		return r.contact(ctx, answerLimit, func(ctx context.Context, remote git.Remote) (err error) {
			name, err = program.UnbornHead(ctx, remote, filepath.Join(scratch, "empty.git"))
			return err
		})
	})
	if err != nil || Branch(name) == r.Plugin.Branch {
		return "main", err
	}
	return ParseBranch(name)
}

// usedBranch returns the default branch of r's repository, or "" if it has no branch. If that has no commit or is
// the plugin's, the answer is main, or master if the repository has only that one of the two.
func (r Remote) usedBranch(ctx context.Context, program git.Git) (Branch, error) {
	var head string
	err := r.contact(ctx, answerLimit, func(ctx context.Context, remote git.Remote) (err error) {
		head, err = program.Head(ctx, remote)
		return err
	})
	if err != nil {
		return "", err
	} else if name, ok := strings.CutPrefix(head, "refs/heads/"); ok && Branch(name) != r.Plugin.Branch {
		return ParseBranch(name)
	}
	switch tips, err := r.branches(ctx, program); {
	case len(tips) == 0:
		return "", err
	case tips[mainRef] == (git.ID{}) && tips[Branch("master").ref()] != (git.ID{}):
		return "master", nil
	}
	return "main", nil
}

// A remoteError is a git command that failed against a remote.
type remoteError struct {
	address source.Address
	cause   error
}

func (e *remoteError) Error() string {
	return e.address.String() + " did not answer, or refused. " +
		"Check remote.url, and that this user can clone it and push to it with git.\n" + e.cause.Error()
}

func (e *remoteError) Unwrap() error { return e.cause }

// branches returns the tips of all the branches of r's repository, by ref.
func (r Remote) branches(ctx context.Context, repo git.Git) (tips map[string]git.ID, err error) {
	err = r.contact(ctx, answerLimit, func(ctx context.Context, remote git.Remote) (err error) {
		tips, err = repo.Branches(ctx, remote)
		return err
	})
	return tips, err
}

// fetch brings the commits of a branch that the library lacks into repo, and returns its tip.
func (repo *scratchRepo) fetch(ctx context.Context, r Remote, branch Branch) (Revision, error) {
	var tip git.ID
	err := r.contact(ctx, git.TransferLimit, func(ctx context.Context, remote git.Remote) (err error) {
		tip, err = repo.Fetch(ctx, remote, branch.ref())
		return err
	})
	if errors.Is(err, git.ErrNoSuchRef) {
		err = repo.missingBranch(ctx, r, branch)
	}
	return Revision(tip.String()), err
}

func (repo *scratchRepo) missingBranch(ctx context.Context, r Remote, branch Branch) error {
	tips, err := r.branches(ctx, repo.Git)
	if err != nil {
		return err
	} else if len(tips) == 0 {
		return refusal.New(refusal.NotFound,
			"%s is empty, so there is nothing to pull. Run `amux push` in the home that has the library.", r.Address)
	}
	var names []string
	for ref := range tips {
		names = append(names, oneLine(strings.TrimPrefix(ref, "refs/heads/")))
	}
	remedy := "Pull one of those."
	if branch == r.Branch {
		remedy = "Set remote.branch in config.yaml to one of those, or run `amux push` in the home that has the library, to create it."
	}
	return refusal.New(refusal.NotFound, "%s has no branch %s, so nothing was changed. It has %s. %s",
		r.Address, branch, someOf(names), remedy)
}

// The limits of one pull.
const (
	maxIncoming = 1 << 30 // bytes of its objects, and also of the files that it changes
	maxEntries  = 500_000 // files and folders, in the folders that it changes
)

var errPullTooLarge = refusal.New(refusal.TooLarge,
	"That would pull over %d GiB or %d files, so nothing was changed. Check that remote.url names the team's experts.",
	maxIncoming>>30, maxEntries)

// A countingStore fails once it has listed maxEntries. A few small trees that name each other many
// times can stand for any number of files.
type countingStore struct {
	git.Store
	listed int
}

func (s *countingStore) Tree(id git.ID) (git.Tree, error) {
	tree, err := s.Store.Tree(id)
	if s.listed += len(tree); s.listed > maxEntries {
		return nil, errPullTooLarge
	}
	return tree, err
}

// Incoming is a branch of a Remote as it was fetched. Like a patch, it is only in memory.
type Incoming struct {
	from    Peer
	branch  Branch
	tip     Revision
	objects skills.Files // git's own files, for the objects that the library lacked
	// last is from before the fetch, and empty for any branch but the Remote's own.
	last comparison
}

// remote returns the Remote with the branch that was fetched.
func (in *Incoming) remote() Remote {
	r := in.from.remote
	r.Branch = in.branch
	return r
}

// Fetch reads a branch of the Remote's repository. It changes nothing.
func (p Peer) Fetch(ctx context.Context, branch Branch) (*Incoming, error) {
	if branch == p.remote.Plugin.Branch {
		return nil, refusal.New(refusal.InvalidRequest,
			"amux renders the branch %s from the library, and never reads it back. Pull %s.", branch, p.remote.Branch)
	}
	in := &Incoming{from: p, branch: branch}
	if branch == p.remote.Branch {
		in.last = p.lastComparison()
	}
	err := p.library.home.withScratchRepo(ctx, func(repo *scratchRepo) (err error) {
		if in.tip, err = repo.fetch(ctx, p.remote, branch); err != nil {
			return err
		}
		if err := in.checkSizes(ctx, repo); err != nil {
			return err
		}
		in.objects, err = repo.saveObjects()
		return err
	})
	return in, err
}

// checkSizes refuses the files of the tip that are over the limit for any file, without reading them.
// One that the library has had is left to the Contract, since the merge may not keep it.
func (in *Incoming) checkSizes(ctx context.Context, repo *scratchRepo) error {
	local := in.from.library.local
	head, _, err := local.sync(ctx)
	if err != nil {
		return err
	}
	objects := repo.NewObjects()
	defer objects.Close()
	tree, err := objects.TreeOf(in.tip.id())
	if err != nil {
		return err
	}
	deltas, err := git.Compare(&countingStore{Store: objects}, head.files.Root, tree)
	if err != nil {
		return err
	}
	var findings []skills.Finding
	for _, delta := range deltas {
		if !delta.New.IsFile() && delta.New.Mode != git.Symlink {
			continue
		}
		size, err := objects.Size(delta.New.ID)
		if err != nil {
			return err
		}
		if tooLarge := skills.CheckFileSize(size); tooLarge != nil {
			if _, err := local.objects.Size(delta.New.ID); err != nil {
				findings = append(findings, skills.Finding{Path: oneLine(delta.Path), Message: tooLarge.Error()})
			}
		}
	}
	if len(findings) == 0 {
		return nil
	}
	return violation(findings, "%s of %s has a file that is too large, so nothing was changed. "+
		"Mend every finding in a clone, push that, and pull again.", in.branch, in.from.remote.Address)
}

// saveObjects returns the files of repo's own objects, which restoreObjects gives to another.
func (repo *scratchRepo) saveObjects() (skills.Files, error) {
	saved, folder, size := skills.Files{}, os.DirFS(repo.path("git", "objects")), int64(0)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path.Dir(name) == "info" {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		} else if size += info.Size(); size > maxIncoming {
			return errPullTooLarge
		}
		data, err := fs.ReadFile(folder, name)
		saved[name] = skills.File{Data: data}
		return err
	})
	return saved, err
}

func (repo *scratchRepo) restoreObjects(saved skills.Files) error {
	return saved.Write(repo.path("git", "objects"))
}
