package gitops

import (
	"context"
	"regexp"
	"strings"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
)

var abbreviation = regexp.MustCompile(`^[0-9a-f]{4,40}$`)

// Resolve returns the local Pack's revision whose id begins with prefix.
func (l *Library) Resolve(ctx context.Context, prefix string) (Revision, error) {
	if !abbreviation.MatchString(strings.ToLower(prefix)) {
		return "", refusal.New(refusal.InvalidRequest, "%q is not a revision. Give a commit's id, or at least its first 4 digits.", prefix)
	}
	candidates, err := l.local.git.Line(ctx, nil, "rev-parse", "--disambiguate="+strings.ToLower(prefix))
	if err != nil {
		return "", err
	}
	var found Revision
	for id := range strings.FieldsSeq(candidates) {
		switch tree, err := l.local.objects.TreeOf(Revision(id).id()); {
		case err != nil:
			return "", err
		case tree == git.ID{}:
		case found != "":
			return "", refusal.New(refusal.InvalidRequest, "Several revisions begin with %s. Give more digits.", prefix)
		default:
			found = Revision(id)
		}
	}
	if found == "" {
		return "", noRevision(Revision(prefix))
	}
	return found, nil
}

// Restore adds a commit that makes the whole local Pack what it was at a
// revision. It works whatever main holds, and also if main is missing.
func (l *Library) Restore(ctx context.Context, to Revision, trailers ...Trailer) (revision Revision, err error) {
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
	err = l.onBench(ctx, func(b *bench) error {
		revision, err = l.commit(ctx, b, commit{
			from: head, parent: parent, after: after, guard: func() error { return nil },
			message: message("Restore the library to "+to.Short(), append([]Trailer{{OperationTrailer, "revert"}}, trailers...)),
		})
		return err
	})
	return revision, err
}
