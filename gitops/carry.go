package gitops

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"amux/gitops/internal/git"
	"amux/skills"
)

// Carry makes in current the edits that turned original into edited, by git's three-way merge
// of each file. It also lists the files whose edits clash with current; those stay as current has them.
func (l *Library) Carry(ctx context.Context, original, edited, current skills.Files) (carried skills.Files, clashes []string, err error) {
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
			merged, clean, err := l.mergeFile(ctx, original[path], edited[path], current[path])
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

func (l *Library) mergeFile(ctx context.Context, original, edited, current skills.File) (merged skills.File, clean bool, err error) {
	if !skills.IsText(original.Data) || !skills.IsText(edited.Data) || !skills.IsText(current.Data) {
		return merged, false, nil
	}
	merged.Executable = current.Executable
	if edited.Executable != original.Executable {
		merged.Executable = edited.Executable
	}
	err = l.withScratchRepo(ctx, func(repo *scratchRepo) (err error) {
		if err := (skills.Files{"original": original, "edited": edited, "current": current}).Write(repo.path()); err != nil {
			return err
		}
		merged.Data, err = repo.Run(ctx, nil, "merge-file", "--stdout", repo.path("edited"), repo.path("original"), repo.path("current"))
		return err
	})
	// Its exit status counts the conflicts, up to 127.
	if failed, ok := errors.AsType[*git.Error](err); ok && 0 < failed.Exit && failed.Exit <= 127 {
		return merged, false, nil
	}
	return merged, err == nil, err
}
