package gitops

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"amux/gitops/internal/git"
	"amux/skills"
)

const scratchRepoConfig = `[core]
	bare = true
	logAllRefUpdates = false
	protectHFS = true
	protectNTFS = true
	quotePath = false
	looseCompression = 1
	fsync = none
	createObject = rename
	bigFileThreshold = 32m
[fetch]
	fsckObjects = true
[fastimport]
	unpackLimit = 0
`

// noFilters keeps every file's bytes as they are.
const noFilters = "* -text -eol -ident -filter -working-tree-encoding\n"

// A scratchRepo is a temporary repository that reads the library's objects through git's
// alternates and writes only to itself. A worktree of the library's repository would leave
// objects behind there, and would race with other worktrees.
type scratchRepo struct {
	git.Git

	dir      string
	worktree git.Git
	trees    *git.TreeWriter
	written  map[git.ID]bool // root trees that git has, with all that is under them
}

// withScratchRepo calls work with a new scratchRepo. It writes the repository's few files
// directly, which is quicker than git init.
func (h *homeDir) withScratchRepo(ctx context.Context, work func(*scratchRepo) error) error {
	return h.scratch.Use(func(dir string) error {
		repo := &scratchRepo{dir: dir, written: map[git.ID]bool{}}
		repo.Git, repo.worktree = h.git.Bare(repo.path("git")), h.git.In(repo.path("work"))
		err := skills.Files{
			"HEAD":                    {Data: []byte("ref: " + mainRef + "\n")},
			"config":                  {Data: []byte(scratchRepoConfig)},
			"info/attributes":         {Data: []byte(noFilters)},
			"objects/info/alternates": {Data: []byte(git.Quote(filepath.Join(h.localDir(), "objects")) + "\n")},
		}.Write(repo.path("git"))
		if err != nil {
			return err
		}
		if err := os.Mkdir(repo.path("git", "refs"), 0o700); err != nil {
			return err
		}
		repo.trees = repo.NewTreeWriter(ctx)
		defer repo.trees.Close()
		return work(repo)
	})
}

func (repo *scratchRepo) path(elements ...string) string {
	return filepath.Join(repo.dir, filepath.Join(elements...))
}

var globQuoter = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// markBinary makes diffs treat these files as binary. Git's own test is not enough, because it
// looks only for a NUL near the start.
func (repo *scratchRepo) markBinary(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	attributes := []byte(noFilters)
	for _, path := range paths {
		attributes = append(attributes, git.Quote("/"+globQuoter.Replace(path))+" -diff\n"...)
	}
	return os.WriteFile(repo.path("git", "info", "attributes"), attributes, 0o600)
}

// replay applies the change with git, and checks that the result equals the outcome. Git sees
// only the Units that the change names, so the cost does not grow with the library.
func (repo *scratchRepo) replay(ctx context.Context, base Revision, o *outcome) error {
	if o.merge != nil {
		repo.written[o.end] = true
		return repo.restoreObjects(o.merge.objects)
	}
	if len(o.put) > 0 {
		if err := repo.Import(ctx, mainRef, git.ID{}, "", o.put); err != nil {
			return err
		}
	}
	if len(o.patched.Changes) == 0 {
		return nil
	}
	start, err := repo.writePartialTree(o, o.start)
	if err != nil {
		return err
	}
	if _, err := repo.Run(ctx, nil, "worktree", "add", "-q", "--no-checkout",
		"--detach", repo.path("work"), string(base)); err != nil {
		return err
	}
	if _, err := repo.worktree.Run(ctx, nil, "read-tree", start.String()); err != nil {
		return err
	}
	for _, args := range [][]string{{"apply", "--check"}, {"apply"}} {
		if _, err := repo.worktree.Run(ctx, bytes.NewReader(o.patched.Exact),
			append(args, "--cached", "--whitespace=nowarn")...); err != nil {
			return err
		}
	}
	got, err := repo.worktree.Line(ctx, nil, "write-tree")
	if err != nil {
		return err
	}
	want, err := o.partialTree(o.end)
	if err == nil && got != want.String() {
		return treeMismatch(got, want)
	}
	repo.written[want] = true
	return err
}

func treeMismatch(got any, want git.ID) error {
	return fmt.Errorf("git made the tree %s where amux expected %s, "+
		"so nothing was changed; please report this, with the patch", got, want)
}

// partialTree returns a copy of the tree root that holds only the outcome's Units.
func (o *outcome) partialTree(root git.ID) (git.ID, error) {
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

func (repo *scratchRepo) writePartialTree(o *outcome, root git.ID) (git.ID, error) {
	partialTree, err := o.partialTree(root)
	if err != nil {
		return git.ID{}, err
	}
	return partialTree, repo.writeRoot(o, partialTree)
}

// writeRoot has git write the tree root and its profiles and skills folders. Git already has
// the Units inside them, from the library's repository or from the replay.
func (repo *scratchRepo) writeRoot(o *outcome, root git.ID) error {
	if repo.written[root] {
		return nil
	}
	repo.written[root] = true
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
			if got, err := repo.trees.Write(tree); err != nil {
				return err
			} else if got != want {
				return treeMismatch(got, want)
			}
		}
	}
	return nil
}

// diff returns git's diff of an outcome that has been replayed.
func (repo *scratchRepo) diff(ctx context.Context, o *outcome) (git.Diff, error) {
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
	if err := repo.markBinary(binary); err != nil {
		return git.Diff{}, err
	}
	if o.merge != nil {
		return repo.DiffTree(ctx, o.base, o.end)
	}
	from, err := repo.writePartialTree(o, o.base)
	if err != nil {
		return git.Diff{}, err
	}
	to, err := repo.writePartialTree(o, o.end)
	if err != nil {
		return git.Diff{}, err
	}
	if o.findRenames {
		return repo.DiffTreeWithRenames(ctx, from, to)
	}
	return repo.DiffTree(ctx, from, to)
}
