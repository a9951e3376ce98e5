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

// Fetch reads a branch of the Remote's repository. It changes nothing.
func (p Peer) Fetch(ctx context.Context, branch Branch) (*Incoming, error) {
	in := &Incoming{from: p, branch: branch}
	if branch == p.remote.Branch {
		in.last = p.lastComparison()
	}
	err := p.library.withScratchRepo(ctx, func(repo *scratchRepo) (err error) {
		if in.tip, err = repo.fetch(ctx, p.remote, branch); err == nil {
			in.objects, err = repo.saveObjects()
		}
		return err
	})
	return in, err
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
