package gitops

import (
	"context"
	"errors"
	"slices"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
)

// A Publication is a Change that is to become one commit.
type Publication struct {
	Change
	// Tree is what the owner saw. Any other result is refused.
	Tree     TreeID
	Subject  string
	Body     string // one line, or none
	Trailers []Trailer
	// Guard is the last check before main moves. It runs under the publish lock, and must not
	// publish.
	Guard func(*Preview) error
}

// Publish applies a Change again, and moves main from its Base to the result. It returns a
// Revision if and only if it committed.
func (l *Library) Publish(ctx context.Context, p Publication) (revision Revision, err error) {
	if p.Guard == nil {
		return "", errors.New("a publication needs a guard")
	}
	if err := l.local.expect(p.Base.id(), p.Base); err != nil {
		return "", err
	}
	preview, o, err := l.check(ctx, p.Change)
	if err != nil {
		return "", err
	}
	if preview.After.Tree != p.Tree {
		refused := refusal.New(refusal.ReceiptMismatch,
			"The change no longer gives the tree that was shown, so nothing was published. Preview it again.")
		refused.Field = "tree"
		return "", refused
	}
	if p.Merge != nil {
		p.Trailers = slices.Concat(p.Trailers, p.Merge.trailers())
	}
	err = l.home.withScratchRepo(ctx, func(repo *scratchRepo) error {
		if err := repo.replay(ctx, p.Base, o); err != nil {
			return err
		}
		if err := repo.writeRoot(o, o.end); err != nil {
			return err
		}
		revision, err = l.commit(ctx, repo, pendingCommit{
			from: p.Base.id(), parent: p.Base, after: preview.After, objects: o.newObjects(), merge: p.Merge,
			message: withBody(message(p.Subject, p.Trailers), p.Body), guard: func() error { return p.Guard(preview) },
		})
		return err
	})
	if err == nil && p.Merge != nil {
		p.Merge.incoming.notePulled()
	}
	return revision, err
}

// newObjects lists the objects of the resulting tree that the base may lack.
func (o *outcome) newObjects() []git.ID {
	ids := []git.ID{o.end}
	for _, delta := range o.deltas {
		if delta.New != (git.Node{}) {
			ids = append(ids, delta.New.ID)
		}
	}
	return ids
}

// Conflict returns the refusal for a change that is based on base when main has moved to
// current.
func Conflict(current, base Revision) error {
	refused := refusal.New(refusal.RevisionConflict,
		"Nothing was changed: the library is at %s, not %s. Read the expert again and preview against that revision.", current, base)
	refused.CurrentRevision = string(current)
	return refused
}
