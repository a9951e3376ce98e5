package gitops

import (
	"context"
	"slices"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
)

// Compose returns the one patch that does what change.Patch does and then what amendment does,
// and a warning for each repair that amendment needed. The result is checked when it is previewed.
func (l *Library) Compose(ctx context.Context, change Change, amendment string) (string, []skills.Warning, error) {
	base, err := l.At(ctx, skills.Local, change.Base)
	if err != nil {
		return "", nil, err
	}
	first, err := change.outcome(base)
	if refusal.Is(err, refusal.BadPatch) {
		return "", nil, refusal.Reword(err, "The preview that this amends no longer applies to the library. Read the expert again, and send the whole change.")
	} else if err != nil {
		return "", nil, err
	}
	second, err := Change{Target: change.Target, Patch: amendment, Visit: change.Visit, CheckPath: change.CheckPath}.outcome(newView("", first.files(first.end), nil))
	if err != nil {
		return "", nil, err
	} else if len(second.deltas) == 0 {
		return "", nil, refusal.New(refusal.NoChange, "That would change nothing: the preview that it amends is already as it leaves it. Send only what should differ.")
	}
	start, err := Change{Remove: change.Remove, Put: change.Put}.outcome(base)
	if err != nil {
		return "", nil, err
	}
	var repairs warnings
	repairs.ofRepairs(second)
	whole, err := l.diffTrees(ctx, start.files(start.end), second.files(second.end), slices.Concat(first.units, second.units))
	return whole, repairs, err
}

// DiffOfPatch returns git's diff of change.Patch alone, as if Remove and Put had been committed before it.
func (l *Library) DiffOfPatch(ctx context.Context, change Change, result *Preview) (string, error) {
	start, err := Change{Remove: change.Remove, Put: change.Put}.outcome(result.Before)
	if err != nil {
		return "", err
	}
	return l.diffTrees(ctx, start.files(start.end), result.After.files, slices.Concat(start.units, result.Units))
}

// DiffOfPreviews returns git's diff from one Preview's result to another's, of the Units that either changes.
func (l *Library) DiffOfPreviews(ctx context.Context, from, to *Preview) (string, error) {
	return l.diffTrees(ctx, from.After.files, to.After.files, slices.Concat(from.Units, to.Units))
}

// diffTrees compares some Units of two trees that may be only in memory. Git is given just the files that differ.
func (l *Library) diffTrees(ctx context.Context, from, to git.FS, units []skills.Unit) (string, error) {
	var sides [2]skills.Files
	for i, tree := range []git.FS{from, to} {
		var present []skills.Unit
		for _, unit := range slices.Compact(slices.Sorted(slices.Values(units))) {
			if node, err := tree.Lookup(string(unit)); err != nil {
				return "", err
			} else if node != (git.Node{}) {
				present = append(present, unit)
			}
		}
		var err error
		if sides[i], err = skills.ReadUnits(tree, present...); err != nil {
			return "", err
		}
	}
	before, after := sides[0], sides[1]
	for path := range before {
		if sameFile(before, after, path) {
			delete(before, path)
			delete(after, path)
		}
	}
	if len(before)+len(after) == 0 {
		return "", nil
	}
	return l.Diff(ctx, before, after)
}
