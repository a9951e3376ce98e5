package gitops

import (
	"context"
	"io/fs"
	"os"
	"path"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
)

// The limits of one pull.
const (
	maxIncoming = 1 << 30 // bytes of its objects, and also of the files that it changes
	maxEntries  = 500_000 // files and folders, in the folders that it changes
)

var errPullTooLarge = refusal.New(refusal.TooLarge,
	"That would pull over %d GiB or %d files, so nothing was changed. Check that remote.url names the team's experts.", maxIncoming>>30, maxEntries)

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
	in := &Incoming{from: p, branch: branch}
	if branch == p.remote.Branch {
		in.last = p.lastComparison()
	}
	err := p.library.withScratchRepo(ctx, func(repo *scratchRepo) (err error) {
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
