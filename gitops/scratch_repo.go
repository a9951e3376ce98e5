package gitops

import (
	"context"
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
func (l *Library) withScratchRepo(ctx context.Context, work func(*scratchRepo) error) error {
	return l.inScratch(func(dir string) error {
		repo := &scratchRepo{dir: dir, written: map[git.ID]bool{}}
		repo.Git, repo.worktree = l.git.Bare(repo.path("git")), l.git.In(repo.path("work"))
		err := skills.Files{
			"HEAD":                    {Data: []byte("ref: " + mainRef + "\n")},
			"config":                  {Data: []byte(scratchRepoConfig)},
			"info/attributes":         {Data: []byte(noFilters)},
			"objects/info/alternates": {Data: []byte(git.Quote(filepath.Join(l.local.dir, "objects")) + "\n")},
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
