package gitops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
)

// A Publication is a Change that is to become one commit.
type Publication struct {
	Change
	// Tree is what the owner saw. Any other result is refused.
	Tree     TreeID
	Subject  string
	Trailers []Trailer
	// Guard has the last word. It runs under the publish lock, and must not publish.
	Guard func(*Preview) error
}

// Publish replays a Change, and moves main from its Base to the result. It
// returns a Revision exactly if it committed.
func (l *Library) Publish(ctx context.Context, p Publication) (revision Revision, err error) {
	if p.Guard == nil {
		return "", errors.New("a publication needs a guard")
	}
	if err := l.local.expect(p.Base); err != nil {
		return "", err
	}
	preview, o, err := l.check(ctx, p.Change)
	if err != nil {
		return "", err
	}
	if preview.After.Tree != p.Tree {
		refused := refusal.New(refusal.ReceiptMismatch, "The change no longer gives the tree that was shown, so nothing was published. Preview it again.")
		refused.Field = "tree"
		return "", refused
	}
	err = l.onBench(ctx, func(b *bench) error {
		commit, err := b.commit(ctx, p, o)
		if err != nil {
			return err
		}
		return l.locked(ctx, func(lock *os.File) error {
			guard := func() error { return p.Guard(preview) }
			if err := l.local.advance(ctx, lock, b, p.Base, commit, o.newObjects(), guard); err != nil {
				return err
			}
			revision = commit
			l.local.mu.Lock()
			defer l.local.mu.Unlock()
			l.local.serve(newView(commit, git.FS{Store: l.local.objects, Root: o.end}, preview.After.Pack))
			return nil
		})
	})
	if errors.Is(err, syscall.ENOSPC) {
		err = fmt.Errorf("the disk that holds %s is full, so nothing was published; free some space and publish again (%w)", l.home, err)
	}
	return revision, err
}

// commit builds the commit on the bench, where nobody sees it.
func (b *bench) commit(ctx context.Context, p Publication, o *outcome) (Revision, error) {
	if err := b.replay(ctx, p.Base, o); err != nil {
		return "", err
	}
	if err := b.graft(o, o.end); err != nil {
		return "", err
	}
	id, err := b.Line(ctx, strings.NewReader(message(p.Subject, p.Trailers)), "commit-tree", "-p", string(p.Base), o.end.String())
	if err != nil {
		return "", err
	}
	return ParseRevision(id)
}

// newObjects lists what the end of an outcome needs and its base may lack.
func (o *outcome) newObjects() []git.ID {
	ids := []git.ID{o.end}
	for _, delta := range o.deltas {
		if delta.New != (git.Node{}) {
			ids = append(ids, delta.New.ID)
		}
	}
	return ids
}

// advance moves main from base to a commit that is on the bench, under the
// publish lock. Its one commit point is update-ref: all before it is invisible.
func (r *registry) advance(ctx context.Context, lock *os.File, b *bench, base, commit Revision, objects []git.ID, guard func() error) error {
	if err := r.expect(base); err != nil {
		return err
	}
	if err := guard(); err != nil {
		return err
	}
	if err := r.receive(ctx, b.Holding(lock), commit, objects); err != nil {
		return err
	}
	if err := errors.Join(ctx.Err(), removeStale(r.dir, refLocks...)); err != nil {
		return err
	}
	_, err := r.git.Holding(lock).Run(context.WithoutCancel(ctx), nil, "update-ref", mainRef, string(commit), string(base))
	if err != nil {
		// Git may have failed after its work, or main may have been moved by hand.
		head, unread := r.objects.Resolve(mainRef)
		switch {
		case unread != nil:
			return fmt.Errorf("%w, and main cannot be read (%w); publish again, which cannot make a second commit", err, unread)
		case head == base.id():
			return err
		case head != commit.id():
			return Conflict(Revision(head.String()), base)
		}
	}
	if err := syncFolder(filepath.Join(r.dir, filepath.Dir(mainRef))); err != nil {
		r.log.Warn().Err(err).Msg("could not sync the new revision to disk")
	}
	return nil
}

// receive stores a commit's new objects in origin, durably, as one pack.
func (r *registry) receive(ctx context.Context, from git.Git, commit Revision, objects []git.ID) error {
	var list strings.Builder
	for _, id := range append(objects, commit.id()) {
		list.WriteString(id.String() + "\n")
	}
	packs := filepath.Join(r.dir, "objects", "pack")
	if err := os.MkdirAll(packs, 0o755); err != nil {
		return err
	}
	if _, err := from.Run(ctx, strings.NewReader(list.String()), "pack-objects", "-q", "--window=0", filepath.Join(packs, "pack")); err != nil {
		return err
	}
	return syncFolder(packs)
}

// expect refuses unless main is at base.
func (r *registry) expect(base Revision) error {
	head, err := r.objects.Resolve(mainRef)
	if err == nil && (head != base.id() || head == git.ID{}) {
		return Conflict(Revision(head.String()), base)
	}
	return err
}

// Conflict is the refusal of a change to base when main is at current.
func Conflict(current, base Revision) error {
	refused := refusal.New(refusal.RevisionConflict,
		"Nothing was changed: the library is at %s, not %s. Read the expert again and preview against that revision.", current, base)
	refused.CurrentRevision = string(current)
	return refused
}
