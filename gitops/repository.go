package gitops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"amux/gitops/internal/git"
	"amux/skills"
)

const mainRef = "refs/heads/main"

// repositoryDir returns the path of a Pack's repository. Its hint files are in the same
// folder.
func repositoryDir(home string, namespace skills.Namespace) string {
	return filepath.Join(home, "managed-agent-packs", string(namespace), "origin.git")
}

// repositoryConfig is set in every Pack's repository, including one that was made by hand.
var repositoryConfig = []string{
	"receive.hiderefs=refs/", // refuses every push; unlike a hook, the pusher cannot override it
	"gc.auto=0",              // amux repacks, under the publish lock
	"maintenance.auto=false",
	"core.fsync=objects,derived-metadata,reference", // by default git syncs neither loose objects nor refs
}

// prepareRepository configures the repository at dir. If there is none, it creates one that
// holds the files from first.
func (l *Library) prepareRepository(ctx context.Context, dir string, first func() skills.Files) error {
	if !absent(dir) {
		return l.configure(ctx, dir)
	}
	err := l.createRepository(ctx, dir, func(fresh git.Git, _ string) error {
		return fresh.Import(ctx, mainRef, git.ID{}, message("Start the library", []Trailer{{OperationTrailer, "baseline"}}), first())
	})
	if errors.Is(err, fs.ErrExist) { // another process was first
		return nil
	}
	return err
}

// createRepository builds and fills a repository in a scratch folder and renames it to dir, so
// it appears whole or not at all. If dir exists by then, the error is fs.ErrExist.
func (l *Library) createRepository(ctx context.Context, dir string, fill func(fresh git.Git, freshDir string) error) error {
	return l.inScratch(func(scratch string) error {
		fresh := filepath.Join(scratch, "origin.git")
		if err := l.initRepository(ctx, fresh); err != nil {
			return err
		}
		if err := fill(l.git.Bare(fresh), fresh); err != nil {
			return err
		}
		if err := errors.Join(syncTree(fresh), os.MkdirAll(filepath.Dir(dir), 0o700)); err != nil {
			return err
		}
		if err := os.Rename(fresh, dir); err != nil {
			return err
		}
		pack := filepath.Dir(dir)
		return errors.Join(syncPath(pack), syncPath(filepath.Dir(pack)), syncPath(l.home))
	})
}

// initRepository makes an empty repository. It appends repositoryConfig to the config file, to
// save running git for each setting.
func (l *Library) initRepository(ctx context.Context, dir string) error {
	if _, err := l.git.Run(ctx, nil, "init", "-q", "--bare", "--template=", "--object-format=sha1", "-b", "main", dir); err != nil {
		return err
	}
	path := filepath.Join(dir, "config")
	config, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for _, line := range repositoryConfig {
		section, setting, _ := strings.Cut(line, ".")
		config = fmt.Appendf(config, "[%s]\n\t%s\n", section, setting)
	}
	return os.WriteFile(path, config, 0o600)
}

// configure adopts a repository that may have been made by hand.
func (l *Library) configure(ctx context.Context, dir string) error {
	repository := l.git.Bare(dir)
	listing, err := repository.Run(ctx, nil, "config", "--local", "--list")
	if err != nil {
		return unreadable(dir, err)
	}
	set := strings.Split(string(listing), "\n")
	switch {
	case slices.Contains(set, "extensions.objectformat=sha256"):
		return fmt.Errorf("%s names its objects by SHA-256, and amux needs SHA-1; copy it with git fast-export and git fast-import", dir)
	case slices.Contains(set, "extensions.refstorage=reftable"):
		return fmt.Errorf("%s keeps its refs in a reftable; run `git refs migrate --ref-format=files` there", dir)
	}
	missing := slices.DeleteFunc(slices.Clone(repositoryConfig), func(line string) bool { return slices.Contains(set, line) })
	if len(missing) == 0 {
		return nil
	}
	return l.locked(ctx, func(lock *os.File) error {
		if err := removeStale(dir, "config.lock", "HEAD.lock"); err != nil {
			return err
		}
		commands := [][]string{{"symbolic-ref", "HEAD", mainRef}} // so that a clone gets main
		for _, line := range missing {
			key, value, _ := strings.Cut(line, "=")
			commands = append(commands, []string{"config", "--local", "--replace-all", key, value})
		}
		for _, args := range commands {
			if _, err := repository.Holding(lock).Run(ctx, nil, args...); err != nil {
				return err
			}
		}
		return nil
	})
}

func unreadable(repository string, err error) error {
	return fmt.Errorf("%s cannot be read (%w); if it is damaged, move it away and run `amux admin recover FILE`", repository, err)
}

// syncPath flushes a file, or a folder's entries, to disk. Git does not sync folders.
func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

func syncTree(root string) error {
	return filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return syncPath(path)
	})
}
