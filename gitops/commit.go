package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"amux/gitops/internal/disk"
	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
)

// A pendingCommit is a request to move main to a tree that keeps the Contract.
type pendingCommit struct {
	// from is the commit that main must be at. It equals parent, unless main is missing.
	from    git.ID
	parent  Revision
	after   *View
	objects []git.ID // those in the scratchRepo that the library's repository may lack
	merge   *Merge   // if set, it brings the objects and decides the parents
	message string
	by      Committer
	guard   func() error
}

// commit is the only function that moves the local Pack's main. It returns a Revision if and
// only if main moved. Everything that needs disk space is done first, in the scratchRepo.
func (l *Library) commit(ctx context.Context, repo *scratchRepo, c pendingCommit) (Revision, error) {
	c.by = l.home.committer
	p, err := repo.prepare(ctx, c)
	if err != nil {
		return "", err
	}
	r, revision := l.local, p.revision
	err = l.home.locked(ctx, func(lock *os.File) error {
		if err := cmp.Or(r.expect(c.from, c.parent), removeStale(r.dir, refLocks...)); err != nil {
			return err
		}
		if err := cmp.Or(c.guard(), context.Cause(ctx)); err != nil {
			return err
		}
		if err := r.receive(p.pack); err != nil {
			return err
		}
		if err := r.recordPull(ctx, lock, p); err != nil {
			return err
		}
		if err := r.advance(context.WithoutCancel(ctx), lock, c, revision); err != nil {
			return err
		}
		r.mu.Lock()
		r.serve(newView(revision, git.FS{Store: r.objects, Root: c.after.files.Root}, c.after.Pack))
		r.mu.Unlock()
		r.tidyIfDue(ctx, lock)
		return nil
	})
	if err != nil {
		return "", err
	}
	select {
	case l.published <- struct{}{}:
	default:
	}
	return revision, nil
}

// prepare writes the commit, and packs it with its new objects.
func (repo *scratchRepo) prepare(ctx context.Context, c pendingCommit) (p prepared, err error) {
	if c.merge != nil {
		return repo.prepareMerge(ctx, c)
	}
	if p.revision, err = repo.commitTree(ctx, c, c.parent); err != nil {
		return prepared{}, err
	}
	names := []string{string(p.revision)}
	for _, id := range c.objects {
		names = append(names, id.String())
	}
	p.pack, err = repo.packObjects(ctx, names)
	return p, err
}

func (repo *scratchRepo) commitTree(ctx context.Context, c pendingCommit, parents ...Revision) (Revision, error) {
	var ids []git.ID
	for _, parent := range parents {
		ids = append(ids, parent.id())
	}
	id, err := c.by.commit(ctx, repo.Git, c.after.files.Root, c.message, ids...)
	return Revision(id.String()), err
}

// expect returns a conflict with base unless main is at want.
func (r *packRepo) expect(want git.ID, base Revision) error {
	head, err := r.objects.Resolve(mainRef)
	if err == nil && head != want {
		return Conflict(Revision(head.String()), base)
	}
	return err
}

// packObjects writes the named objects into one durable pack, and returns its path without a suffix.
func (repo *scratchRepo) packObjects(ctx context.Context, names []string, options ...string) (string, error) {
	args := append([]string{"pack-objects", "-q", "--window=0"}, options...)
	name, err := repo.Line(ctx, strings.NewReader(strings.Join(names, "\n")+"\n"), append(args, repo.path("pack"))...)
	if err != nil {
		return "", err
	}
	pack := repo.path("pack-" + name)
	return pack, errors.Join(disk.Sync(pack+".pack"), disk.Sync(pack+".idx"))
}

func (r *packRepo) packFolder() string { return filepath.Join(r.dir, "objects", "pack") }

// receive moves a pack into the repository. The index goes last, because git ignores a pack
// that has none.
func (r *packRepo) receive(pack string) error {
	if err := os.MkdirAll(r.packFolder(), 0o755); err != nil {
		return err
	}
	for _, file := range []string{pack + ".pack", pack + ".idx"} {
		if err := os.Rename(file, filepath.Join(r.packFolder(), filepath.Base(file))); err != nil {
			return err
		}
	}
	return disk.Sync(r.packFolder())
}

// advance is the commit point. It fails only if main was not moved.
func (r *packRepo) advance(ctx context.Context, lock *os.File, c pendingCommit, revision Revision) error {
	if _, failed := r.git.Holding(lock).Run(ctx, nil, "update-ref", mainRef, string(revision), c.from.String()); failed != nil {
		// Git may have failed after it moved main, and someone may have moved main by hand, so look
		// for the revision in main's history.
		moved, err := r.reaches(ctx, revision)
		if err != nil {
			return fmt.Errorf("%s, and main cannot be read (%s); publish again, which cannot make a second commit",
				failed.Error(), err.Error())
		} else if !moved {
			return cmp.Or(r.expect(c.from, c.parent), failed)
		}
	}
	if err := disk.Sync(filepath.Join(r.dir, filepath.Dir(mainRef))); err != nil {
		r.home.log.Warn().Err(err).Msg("could not sync the new revision to disk")
	}
	return nil
}

// reaches reports whether a revision is in main's history.
func (r *packRepo) reaches(ctx context.Context, revision Revision) (bool, error) {
	head, err := r.objects.Resolve(mainRef)
	if err != nil || head == revision.id() || head == (git.ID{}) {
		return head == revision.id(), err
	}
	beyond, err := r.git.Line(ctx, nil, "rev-list", "-n", "1", string(revision), "^"+head.String())
	return beyond == "", err
}

// Published receives a value after this Library has committed to the local Pack. Several
// commits may share one value, and a commit never waits for it to be taken.
func (l *Library) Published() <-chan struct{} { return l.published }

// Restore adds a commit that makes the whole local Pack what it was at a revision. It works whatever
// main holds, and also if main is missing.
//
// It first calls check under the publish lock, with the Pack that is served now and the one that would
// replace it. If check returns an error, nothing is restored. check may read the library, and must not publish.
func (l *Library) Restore(
	ctx context.Context, to Revision, check func(current, restored *View) error, trailers ...Trailer,
) (revision Revision, err error) {
	r := l.local
	head, err := r.objects.Resolve(mainRef)
	if err != nil {
		return "", err
	}
	after, err := l.At(ctx, skills.Local, to)
	if err != nil {
		return "", err
	}
	parent := Revision(head.String())
	switch tree, err := r.objects.TreeOf(head); {
	case err != nil:
		return "", err
	case tree == after.files.Root:
		return "", refusal.New(refusal.NoChange, "The library already is as it was at %s.", to.Short())
	case tree == git.ID{}:
		parent = to
	}
	lineage, err := l.Lineage(ctx, &View{Revision: parent})
	if err != nil {
		return "", err
	}
	for _, change := range lineage.NamesBackTo(to) {
		trailers = append(trailers, Trailer{NameChangeTrailer, change.String()})
	}
	guard := func() error {
		current, _, err := r.sync(ctx)
		if err != nil {
			return err
		}
		return check(current, after)
	}
	err = l.home.withScratchRepo(ctx, func(repo *scratchRepo) error {
		revision, err = l.commit(ctx, repo, pendingCommit{
			from: head, parent: parent, after: after, guard: guard,
			message: message("Restore the library to "+to.Short(), append([]Trailer{{OperationTrailer, restoreOperation}}, trailers...)),
		})
		return err
	})
	return revision, err
}
