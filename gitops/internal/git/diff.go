package git

import (
	"context"
	"strconv"
	"strings"
)

// A Delta is one path, of a file or a folder, that differs between two trees.
type Delta struct {
	Path     string
	Old, New Node
}

// Compare lists what differs between two trees, each folder before its content.
// It reads only the folders that differ.
func Compare(store Store, from, to ID) ([]Delta, error) {
	var deltas []Delta
	var walk func(prefix string, from, to Node) error
	walk = func(prefix string, from, to Node) error {
		before, err := list(store, from)
		if err != nil {
			return err
		}
		after, err := list(store, to)
		if err != nil {
			return err
		}
		for name := range before.Differing(after) {
			delta := Delta{prefix + name, before.Find(name), after.Find(name)}
			deltas = append(deltas, delta)
			if err := walk(delta.Path+"/", delta.Old, delta.New); err != nil {
				return err
			}
		}
		return nil
	}
	err := walk("", Node{Folder, from}, Node{Folder, to})
	return deltas, err
}

// LineCounts say how many lines of a file a diff adds and removes.
type LineCounts struct{ Added, Removed int }

// A Diff is git's comparison of two trees.
type Diff struct {
	Lines map[string]LineCounts // by path; zero for a binary file
	Text  string
}

// DiffTree has git compare two trees.
func (g Git) DiffTree(ctx context.Context, from, to ID) (Diff, error) {
	return g.diffTree(ctx, from, to, "--no-renames")
}

// DiffTreeWithRenames has git compare two trees. A file that moved shows as a rename, and counts under its new path.
func (g Git) DiffTreeWithRenames(ctx context.Context, from, to ID) (Diff, error) {
	return g.diffTree(ctx, from, to, "--find-renames")
}

func (g Git) diffTree(ctx context.Context, from, to ID, renames string) (Diff, error) {
	out, err := g.Run(ctx, nil, "diff-tree", "-r", "-z", renames, "--numstat", "-p", "-U3", "--abbrev=7", from.String(), to.String())
	// The counts come first, then an empty field, then the text.
	counts, text, _ := strings.Cut(string(out), "\x00\x00")
	diff := Diff{Lines: map[string]LineCounts{}, Text: text}
	for records := strings.Split(counts, "\x00"); len(records) > 0; records = records[1:] {
		if fields := strings.SplitN(records[0], "\t", 3); len(fields) == 3 {
			if fields[2] == "" && len(records) > 2 { // a rename: the old path and the new one follow
				fields[2], records = records[2], records[2:]
			}
			added, _ := strconv.Atoi(fields[0]) // "-" for a binary file
			removed, _ := strconv.Atoi(fields[1])
			diff.Lines[fields[2]] = LineCounts{added, removed}
		}
	}
	return diff, err
}
