package gitops

import (
	"bytes"
	"context"
	"fmt"

	"amux/gitops/internal/git"
	"amux/skills"
)

// replay has git make the change, and checks that it comes to the outcome. Git
// sees only a slice of the Pack, the Units that the change names, so the cost
// does not grow with the library.
func (b *bench) replay(ctx context.Context, base Revision, o *outcome) error {
	if len(o.put) > 0 {
		if err := b.Import(ctx, mainRef, git.ID{}, "", o.put); err != nil {
			return err
		}
	}
	if len(o.patched.Changes) == 0 {
		return nil
	}
	start, err := b.writeSlice(o, o.start)
	if err != nil {
		return err
	}
	if _, err := b.Run(ctx, nil, "worktree", "add", "-q", "--no-checkout", "--detach", b.path("work"), string(base)); err != nil {
		return err
	}
	if _, err := b.worktree.Run(ctx, nil, "read-tree", start.String()); err != nil {
		return err
	}
	for _, args := range [][]string{{"apply", "--check"}, {"apply"}} {
		if _, err := b.worktree.Run(ctx, bytes.NewReader(o.patched.Exact), append(args, "--cached", "--whitespace=nowarn")...); err != nil {
			return err
		}
	}
	got, err := b.worktree.Line(ctx, nil, "write-tree")
	if err != nil {
		return err
	}
	want, err := o.slice(o.end)
	if err == nil && got != want.String() {
		return disagreement(got, want)
	}
	b.written[want] = true
	return err
}

func disagreement(got any, want git.ID) error {
	return fmt.Errorf("git made the tree %s where amux expected %s, so nothing was changed; please report this, with the patch", got, want)
}

// slice returns the tree that holds only the outcome's Units of root.
func (o *outcome) slice(root git.ID) (git.ID, error) {
	nodes := map[string]git.Node{}
	for _, unit := range o.units {
		node, err := o.files(root).Lookup(string(unit))
		if err != nil {
			return git.ID{}, err
		}
		nodes[string(unit)] = node
	}
	return o.objects.Edit(git.EmptyTree, nodes)
}

func (b *bench) writeSlice(o *outcome, root git.ID) (git.ID, error) {
	slice, err := o.slice(root)
	if err != nil {
		return git.ID{}, err
	}
	return slice, b.graft(o, slice)
}

// graft has git write a root tree and the folders that list its Units. Git has
// the Units themselves already, from origin or from the replay.
func (b *bench) graft(o *outcome, root git.ID) error {
	if b.written[root] {
		return nil
	}
	b.written[root] = true
	var ids []git.ID
	for _, name := range unitFolders {
		node, err := o.files(root).Lookup(name)
		if err != nil {
			return err
		}
		ids = append(ids, node.ID)
	}
	for _, want := range append(ids, root) {
		if tree, isNew := o.objects.Added(want); isNew {
			if got, err := b.trees.Write(tree); err != nil {
				return err
			} else if got != want {
				return disagreement(got, want)
			}
		}
	}
	return nil
}

// diff returns git's diff of an outcome that has been replayed.
func (b *bench) diff(ctx context.Context, o *outcome) (git.Diff, error) {
	var binary []string
	for _, delta := range o.fileDeltas() {
		for _, node := range []git.Node{delta.Old, delta.New} {
			if data, err := o.content(node); err != nil {
				return git.Diff{}, err
			} else if !skills.IsText(data) {
				binary = append(binary, delta.Path)
			}
		}
	}
	if err := b.markBinary(binary); err != nil {
		return git.Diff{}, err
	}
	from, err := b.writeSlice(o, o.base)
	if err != nil {
		return git.Diff{}, err
	}
	to, err := b.writeSlice(o, o.end)
	if err != nil {
		return git.Diff{}, err
	}
	return b.DiffTree(ctx, from, to)
}

// Diff returns the patch that turns one set of files into another.
func (l *Library) Diff(ctx context.Context, before, after skills.Files) (text string, err error) {
	err = l.onBench(ctx, func(b *bench) error {
		var roots [2]git.ID
		for i, files := range []skills.Files{before, after} {
			ref := fmt.Sprint("refs/heads/side", i)
			if err := b.Import(ctx, ref, git.ID{}, "", files); err != nil {
				return err
			}
			id, err := b.Line(ctx, nil, "rev-parse", ref+"^{tree}")
			if err != nil {
				return err
			}
			if roots[i], err = git.ParseID(id); err != nil {
				return err
			}
		}
		diff, err := b.DiffTree(ctx, roots[0], roots[1])
		text = diff.Text
		return err
	})
	return text, err
}
