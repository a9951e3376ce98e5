package gitops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"amux/gitops/internal/git"
	"amux/skills"
)

// A Differ runs git's diff and merge on files and Views. It changes nothing.
type Differ struct {
	home    *homeDir
	objects git.Store // the local Pack's
}

// Differ returns the Differ for this library's Views.
func (l *Library) Differ() Differ { return Differ{l.home, l.local.objects} }

// A Part is some Units of a revision of the local Pack. The zero Part is empty.
type Part struct {
	View  *View
	Units []skills.Unit
}

// Parts returns git's diff from one Part to another. It shows a file that moved as a rename.
func (d Differ) Parts(ctx context.Context, from, to Part) (text string, err error) {
	o := &outcome{objects: git.NewOverlay(d.objects), units: slices.Concat(from.Units, to.Units), findRenames: true}
	if o.base, err = from.tree(o.objects); err != nil {
		return "", err
	}
	if o.end, err = to.tree(o.objects); err != nil {
		return "", err
	}
	if o.deltas, err = git.Compare(o.objects, o.base, o.end); err != nil || len(o.deltas) == 0 {
		return "", err
	}
	err = d.home.withScratchRepo(ctx, func(repo *scratchRepo) error {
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

// Files returns the patch that turns one set of files into another.
func (d Differ) Files(ctx context.Context, before, after skills.Files) (text string, err error) {
	err = d.home.withScratchRepo(ctx, func(repo *scratchRepo) error {
		var roots [2]git.ID
		for i, files := range []skills.Files{before, after} {
			ref := fmt.Sprint("refs/heads/side", i)
			if err := repo.Import(ctx, ref, git.ID{}, "", files); err != nil {
				return err
			}
			id, err := repo.Line(ctx, nil, "rev-parse", ref+"^{tree}")
			if err != nil {
				return err
			}
			if roots[i], err = git.ParseID(id); err != nil {
				return err
			}
		}
		diff, err := repo.DiffTree(ctx, roots[0], roots[1])
		text = diff.Text
		return err
	})
	return text, err
}

// Patch returns git's diff of change.Patch alone, as if Remove and Put had been committed before it.
func (d Differ) Patch(ctx context.Context, change Change, result *Preview) (string, error) {
	start, err := Change{Remove: change.Remove, Put: change.Put}.outcome(result.Before)
	if err != nil {
		return "", err
	}
	return d.trees(ctx, start.files(start.end), result.After.files, slices.Concat(start.units, result.Units))
}

// Previews returns git's diff from one Preview's result to another's, of the Units that either changes.
func (d Differ) Previews(ctx context.Context, from, to *Preview) (string, error) {
	return d.trees(ctx, from.After.files, to.After.files, slices.Concat(from.Units, to.Units))
}

// trees compares some Units of two trees that may be only in memory. Git is given just the files that differ.
func (d Differ) trees(ctx context.Context, from, to git.FS, units []skills.Unit) (string, error) {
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
	return d.Files(ctx, before, after)
}

// Carry makes in current the edits that turned original into edited, by git's three-way merge
// of each file. It also lists the files whose edits clash with current; those stay as current has them.
func (d Differ) Carry(
	ctx context.Context, original, edited, current skills.Files,
) (carried skills.Files, clashes []string, err error) {
	carried = maps.Clone(current)
	paths := slices.AppendSeq(slices.Collect(maps.Keys(original)), maps.Keys(edited))
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		_, inOriginal := original[path]
		_, inEdited := edited[path]
		_, inCurrent := current[path]
		switch {
		case sameFile(original, edited, path), sameFile(edited, current, path):
		case sameFile(original, current, path) && inEdited:
			carried[path] = edited[path]
		case sameFile(original, current, path):
			delete(carried, path)
		case !inOriginal || !inEdited || !inCurrent:
			clashes = append(clashes, path)
		default:
			merged, clean, err := d.mergeFile(ctx, original[path], edited[path], current[path])
			if err != nil {
				return nil, nil, err
			}
			if clean {
				carried[path] = merged
			} else {
				clashes = append(clashes, path)
			}
		}
	}
	return carried, clashes, nil
}

// sameFile reports whether a and b have the same file at path, or both have none.
func sameFile(a, b skills.Files, path string) bool {
	x, inA := a[path]
	y, inB := b[path]
	return inA == inB && x.Executable == y.Executable && bytes.Equal(x.Data, y.Data)
}

func (d Differ) mergeFile(ctx context.Context, original, edited, current skills.File) (merged skills.File, clean bool, err error) {
	if !skills.IsText(original.Data) || !skills.IsText(edited.Data) || !skills.IsText(current.Data) {
		return merged, false, nil
	}
	merged.Executable = current.Executable
	if edited.Executable != original.Executable {
		merged.Executable = edited.Executable
	}
	err = d.home.withScratchRepo(ctx, func(repo *scratchRepo) (err error) {
		if err := (skills.Files{"original": original, "edited": edited, "current": current}).Write(repo.path()); err != nil {
			return err
		}
		merged.Data, err = repo.Run(ctx, nil, "merge-file", "--stdout",
			repo.path("edited"), repo.path("original"), repo.path("current"))
		return err
	})
	// Its exit status counts the conflicts, up to 127.
	if failed, ok := errors.AsType[*git.Error](err); ok && 0 < failed.Exit && failed.Exit <= 127 {
		return merged, false, nil
	}
	return merged, err == nil, err
}
