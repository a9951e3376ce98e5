package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// A Side is one of the two commits of a merge, by the number of its stage in git's index.
type Side int

// The sides.
const (
	Neither Side = 0
	Ours    Side = 2
	Theirs  Side = 3
)

// A Conflict is a file that git could not merge.
type Conflict struct {
	Path string
	// Hunks are the lines that conflict. There are none if the file conflicts as a whole.
	Hunks []Hunk

	entries map[Side]string // "MODE ID"
}

// Has reports whether a side has the file.
func (c Conflict) Has(side Side) bool { return c.entries[side] != "" }

// A Hunk is what each side has made of the same lines.
type Hunk struct {
	Line         int // where they would be in the merged file, with ours kept
	Ours, Theirs []string
}

// MergeCommits has git merge two commits in g's bare repository, and returns the tree. If they conflict, the
// preferred side wins there, and with Neither it returns the conflicts instead. work is a folder that git may make.
//
// Before 2.38 git merges only in a work tree. This one is sparse, so only a file that conflicts
// is ever written to it.
func (g Git) MergeCommits(ctx context.Context, work string, ours, theirs ID, prefer Side) (ID, []Conflict, error) {
	err := errors.Join(
		os.Mkdir(work, 0o700),
		os.WriteFile(filepath.Join(g.dir, "info", "sparse-checkout"), []byte("!/*\n"), 0o600),
		os.WriteFile(filepath.Join(g.dir, "HEAD"), []byte(ours.String()+"\n"), 0o600),
	)
	if err != nil {
		return ID{}, nil, err
	}
	options := [][2]string{{"core.sparseCheckout", "true"}, {"core.sparseCheckoutCone", "false"}, {"core.symlinks", "false"}}
	args := []string{"merge", "-q", "--no-commit", "--no-ff", "--no-stat", "--strategy=ort"}
	if prefer != Neither {
		// A new file in a folder that the other side has renamed moves with it, rather than being lost to a preference.
		options = append(options, [2]string{"merge.directoryRenames", "true"})
		args = append(args, map[Side]string{Ours: "-Xours", Theirs: "-Xtheirs"}[prefer])
	}
	g = g.In(work).With("GIT_WORK_TREE", work).overriding(append(options, settings...))
	if _, err := g.Run(ctx, nil, "read-tree", "-m", "-u", "HEAD"); err != nil {
		return ID{}, nil, err
	}
	if failed := g.Stream(ctx, io.Discard, append(args, theirs.String())...); failed != nil {
		conflicts, err := g.unmerged(ctx)
		if err != nil || len(conflicts) == 0 {
			return ID{}, nil, failed
		} else if prefer == Neither {
			for i, conflict := range conflicts {
				marked, _ := os.ReadFile(filepath.Join(work, conflict.Path)) // a deleted one has no lines to show
				conflicts[i].Path, conflicts[i].Hunks = realPath(conflict.Path, theirs), markedHunks(marked, theirs)
			}
			return ID{}, conflicts, nil
		} else if err := g.takeWhole(ctx, conflicts, prefer, theirs); err != nil {
			return ID{}, nil, err
		}
	}
	line, err := g.Line(ctx, nil, "write-tree")
	if err != nil {
		return ID{}, nil, err
	}
	tree, err := ParseID(line)
	return tree, nil, err
}

func (g Git) unmerged(ctx context.Context) (conflicts []Conflict, _ error) {
	out, err := g.Run(ctx, nil, "ls-files", "--unmerged", "-z")
	for record := range strings.SplitSeq(string(out), "\x00") {
		entry, path, ok := strings.Cut(record, "\t") // "MODE ID STAGE"
		if !ok {
			continue
		}
		if len(conflicts) == 0 || conflicts[len(conflicts)-1].Path != path {
			conflicts = append(conflicts, Conflict{Path: path, entries: map[Side]string{}})
		}
		conflicts[len(conflicts)-1].entries[Side(entry[len(entry)-1]-'0')] = entry[:len(entry)-2]
	}
	return conflicts, err
}

// realPath undoes the name that git gives a file which stands where the other side has a folder.
func realPath(path string, theirs ID) string {
	return strings.TrimSuffix(strings.TrimSuffix(path, "~HEAD"), "~"+theirs.String())
}

// takeWhole settles each conflict with the side's file, or with its lack of one.
func (g Git) takeWhole(ctx context.Context, conflicts []Conflict, side Side, theirs ID) error {
	var removals, additions bytes.Buffer
	for _, conflict := range conflicts {
		fmt.Fprintf(&removals, "0 %s\t%s\x00", ID{}, conflict.Path)
		if conflict.Has(side) {
			fmt.Fprintf(&additions, "%s\t%s\x00", conflict.entries[side], realPath(conflict.Path, theirs))
		}
	}
	_, err := g.Run(ctx, io.MultiReader(&removals, &additions), "update-index", "-z", "--index-info")
	return err
}

// markedHunks reads the conflict markers that git has left in a file.
func markedHunks(marked []byte, theirs ID) (hunks []Hunk) {
	in, number := Neither, 1
	var hunk Hunk
	for line := range strings.Lines(string(marked)) {
		switch line = strings.TrimRight(line, "\r\n"); {
		case in != Theirs && strings.HasPrefix(line, "<<<<<<< HEAD"):
			in, hunk = Ours, Hunk{Line: number}
		case in == Ours && line == "=======":
			in = Theirs
		case in == Theirs && strings.HasPrefix(line, ">>>>>>> "+theirs.String()):
			in, hunks = Neither, append(hunks, hunk)
		case in == Theirs:
			hunk.Theirs = append(hunk.Theirs, line)
		case in == Ours:
			hunk.Ours, number = append(hunk.Ours, line), number+1
		default:
			number++
		}
	}
	return hunks
}
