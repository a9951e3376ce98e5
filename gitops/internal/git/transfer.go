package git

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// ErrNoSuchRef says that a remote answered, and lacks the ref that was asked for.
var ErrNoSuchRef = errors.New("the remote has no such ref")

// Branches returns the tip of each of the remote's branches, by its full ref.
func (g Git) Branches(ctx context.Context, remote Remote) (map[string]ID, error) {
	out, err := g.connect(ctx, remote, "ls-remote", "--heads", "--", remote.URL)
	if err != nil {
		return nil, err
	}
	tips := map[string]ID{}
	for line := range strings.Lines(out) {
		id, ref, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if tips[ref], err = ParseID(id); err != nil {
			return nil, err
		}
	}
	return tips, nil
}

// Fetch brings the commits of a full ref into g's bare repository, and returns its tip. It
// checks each object, and moves no ref.
func (g Git) Fetch(ctx context.Context, remote Remote, ref string) (ID, error) {
	_, err := g.connect(ctx, remote, "fetch", "-q", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--no-write-commit-graph", "--", remote.URL, ref)
	if failed, ok := errors.AsType[*Error](err); ok && strings.Contains(failed.stderr, "couldn't find remote ref") {
		return ID{}, ErrNoSuchRef
	} else if err != nil {
		return ID{}, err
	}
	fetched, err := os.ReadFile(filepath.Join(g.dir, "FETCH_HEAD"))
	if err != nil {
		return ID{}, err
	} else if len(fetched) == 0 { // git only warns of this
		return ID{}, errors.New("it is a shallow clone, which lacks part of its history")
	}
	tip, _, _ := strings.Cut(string(fetched), "\t")
	return ParseID(tip)
}

// Push moves a full ref of the remote to a commit, if the ref is still at from, which must be an
// ancestor of the commit. The zero ID stands for no ref. Without that condition, git would also
// accept a ref that has just been moved back, and give it again what was taken off it.
func (g Git) Push(ctx context.Context, remote Remote, from, commit ID, ref string) error {
	_, err := g.connect(ctx, remote, "push", "-q", "--no-verify", "--no-follow-tags", "--recurse-submodules=no",
		"--force-with-lease="+ref+":"+from.String(), "--", remote.URL, commit.String()+":"+ref)
	return err
}

// Merge has git merge two commits in g's bare repository, and returns the tree. If they
// conflict, it returns the paths instead. work is a folder that git may make and write to.
//
// Before 2.38 git merges only in a work tree. This one is sparse, so only a file that conflicts
// is ever written to it.
func (g Git) Merge(ctx context.Context, work string, ours, theirs ID) (tree ID, conflicts []string, err error) {
	err = errors.Join(
		os.Mkdir(work, 0o700),
		os.WriteFile(filepath.Join(g.dir, "info", "sparse-checkout"), []byte("!/*\n"), 0o600),
		os.WriteFile(filepath.Join(g.dir, "HEAD"), []byte(ours.String()+"\n"), 0o600),
	)
	if err != nil {
		return ID{}, nil, err
	}
	g = g.In(work).With("GIT_WORK_TREE", work).overriding(append([][2]string{
		{"core.sparseCheckout", "true"}, {"core.sparseCheckoutCone", "false"}, {"core.symlinks", "false"},
	}, settings...))
	if _, err := g.Run(ctx, nil, "read-tree", "-m", "-u", "HEAD"); err != nil {
		return ID{}, nil, err
	}
	if failed := g.Stream(ctx, io.Discard, "merge", "-q", "--no-commit", "--no-ff", "--no-stat", "--strategy=ort", theirs.String()); failed != nil {
		unmerged, err := g.Run(ctx, nil, "ls-files", "--unmerged", "-z")
		if err != nil || len(unmerged) == 0 {
			return ID{}, nil, failed
		}
		for entry := range strings.SplitSeq(strings.TrimSuffix(string(unmerged), "\x00"), "\x00") {
			if _, path, _ := strings.Cut(entry, "\t"); len(conflicts) == 0 || conflicts[len(conflicts)-1] != path {
				conflicts = append(conflicts, path)
			}
		}
		return ID{}, conflicts, nil
	}
	line, err := g.Line(ctx, nil, "write-tree")
	if err != nil {
		return ID{}, nil, err
	}
	tree, err = ParseID(line)
	return tree, nil, err
}
