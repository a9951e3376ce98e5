package gitops

import (
	"context"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
)

// Restore adds a commit that makes the whole local Pack what it was at a
// revision. It works whatever main holds, and also if main is missing.
func (l *Library) Restore(ctx context.Context, to Revision, trailers ...Trailer) (Revision, error) {
	return l.RestoreChecked(ctx, to, func(_, _ *View) error { return nil }, trailers...)
}

// RestoreChecked is Restore, but first calls check under the publish lock, with the
// Pack that is served now and the one that would replace it. If check returns an
// error, nothing is restored. check may read the library, and must not publish.
func (l *Library) RestoreChecked(ctx context.Context, to Revision, check func(current, restored *View) error, trailers ...Trailer) (revision Revision, err error) {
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
	guard := func() error {
		current, _, err := r.sync(ctx)
		if err != nil {
			return err
		}
		return check(current, after)
	}
	err = l.withScratchRepo(ctx, func(repo *scratchRepo) error {
		revision, err = l.commit(ctx, repo, commit{
			from: head, parent: parent, after: after, guard: guard,
			message: message("Restore the library to "+to.Short(), append([]Trailer{{OperationTrailer, "revert"}}, trailers...)),
		})
		return err
	})
	return revision, err
}
