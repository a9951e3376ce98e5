package gitops

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"amux/gitops/internal/git"
	"amux/skills"
)

const benchConfig = `[core]
	bare = true
	logAllRefUpdates = false
	protectHFS = true
	protectNTFS = true
	quotePath = false
	looseCompression = 1
	fsync = none
	createObject = rename
[fastimport]
	unpackLimit = 0
`

// noFilters keeps every file's bytes as they are.
const noFilters = "* -text -eol -ident -filter -working-tree-encoding\n"

// A bench is a throw-away repository. It borrows origin's objects, and writes
// only to itself. A worktree of origin would leave objects there, and race
// with its siblings.
type bench struct {
	git.Git

	dir      string
	worktree git.Git
	trees    *git.TreeWriter
	written  map[git.ID]bool // root trees that git has, with all that is under them
}

// onBench gives work a bench. Writing its few files is quicker than git init.
func (l *Library) onBench(ctx context.Context, work func(*bench) error) error {
	return l.inScratch(func(dir string) error {
		b := &bench{dir: dir, written: map[git.ID]bool{}}
		b.Git, b.worktree = l.git.Bare(b.path("git")), l.git.In(b.path("work"))
		err := skills.Files{
			"HEAD":                    {Data: []byte("ref: " + mainRef + "\n")},
			"config":                  {Data: []byte(benchConfig)},
			"info/attributes":         {Data: []byte(noFilters)},
			"objects/info/alternates": {Data: []byte(git.Quote(filepath.Join(l.local.dir, "objects")) + "\n")},
		}.Write(b.path("git"))
		if err != nil {
			return err
		}
		if err := os.Mkdir(b.path("git", "refs"), 0o700); err != nil {
			return err
		}
		b.trees = b.NewTreeWriter(ctx)
		defer b.trees.Close()
		return work(b)
	})
}

func (b *bench) path(elements ...string) string {
	return filepath.Join(b.dir, filepath.Join(elements...))
}

var globQuoter = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// markBinary has diffs name these files and not print them. Git's own test
// looks only for a NUL near the start.
func (b *bench) markBinary(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	attributes := []byte(noFilters)
	for _, path := range paths {
		attributes = append(attributes, git.Quote("/"+globQuoter.Replace(path))+" -diff\n"...)
	}
	return os.WriteFile(b.path("git", "info", "attributes"), attributes, 0o600)
}
