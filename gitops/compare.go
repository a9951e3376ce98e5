package gitops

import (
	"context"
	"errors"
	"slices"

	"amux/gitops/internal/git"
	"amux/skills"
)

// Unchecked is At for the local Pack, but also returns a revision that fails the Contract, as far as
// it can be made out. One expert's mistake then does not hide the others' past. It must not be run.
func (l *Library) Unchecked(ctx context.Context, revision Revision) (*View, error) {
	current, _, err := l.local.sync(ctx)
	if err != nil || current.Revision == revision {
		return current, err
	}
	view, _, err := l.local.load(current, revision)
	if errors.Is(err, errNoCommit) {
		return nil, noRevision(revision)
	}
	return view, err
}

// A Part is some Units of a revision of the local Pack. The zero Part is empty.
type Part struct {
	View  *View
	Units []skills.Unit
}

// DiffOfParts returns git's diff from one Part to another. It shows a file that moved as a rename.
func (l *Library) DiffOfParts(ctx context.Context, from, to Part) (text string, err error) {
	o := &outcome{objects: git.NewOverlay(l.local.objects), units: slices.Concat(from.Units, to.Units), findRenames: true}
	if o.base, err = from.tree(o.objects); err != nil {
		return "", err
	}
	if o.end, err = to.tree(o.objects); err != nil {
		return "", err
	}
	if o.deltas, err = git.Compare(o.objects, o.base, o.end); err != nil || len(o.deltas) == 0 {
		return "", err
	}
	err = l.withScratchRepo(ctx, func(repo *scratchRepo) error {
		diff, err := repo.diff(ctx, o)
		text = diff.Text
		return err
	})
	return text, err
}

// tree adds to objects a tree that holds only p.
func (p Part) tree(objects *git.Overlay) (_ git.ID, err error) {
	nodes := map[string]git.Node{}
	for _, unit := range p.Units {
		if nodes[string(unit)], err = p.View.files.Lookup(string(unit)); err != nil {
			return git.ID{}, err
		}
	}
	return objects.Edit(git.EmptyTree, nodes)
}
