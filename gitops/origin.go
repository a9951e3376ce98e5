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

// originOf is a Pack's repository. What is derived from it lies beside it.
func originOf(home string, namespace skills.Namespace) string {
	return filepath.Join(home, "managed-agent-packs", string(namespace), "origin.git")
}

// originConfig is what every origin.git is set to, whoever made it.
var originConfig = []string{
	"receive.hiderefs=refs/", // refuses every push, and unlike a hook, no setting of the pusher's undoes it
	"gc.auto=0",              // amux repacks, under the publish lock
	"maintenance.auto=false",
	"core.fsync=objects,derived-metadata,reference", // by default git syncs neither loose objects nor refs
}

// prepareOrigin makes dir a configured repository. A new one holds first.
func (l *Library) prepareOrigin(ctx context.Context, dir string, first func() skills.Files) error {
	if !absent(dir) {
		return l.configure(ctx, dir)
	}
	err := l.createOrigin(ctx, dir, func(fresh git.Git, _ string) error {
		return fresh.Import(ctx, mainRef, git.ID{}, message("Start the library", []Trailer{{OperationTrailer, "baseline"}}), first())
	})
	if errors.Is(err, fs.ErrExist) { // another process was first
		return nil
	}
	return err
}

// createOrigin builds and fills a repository aside, so that it appears at dir
// whole or not at all. If one is there by then, the error is fs.ErrExist.
func (l *Library) createOrigin(ctx context.Context, dir string, fill func(fresh git.Git, freshDir string) error) error {
	return l.inScratch(func(scratch string) error {
		fresh := filepath.Join(scratch, "origin.git")
		if err := l.initOrigin(ctx, fresh); err != nil {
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

// initOrigin makes an empty repository, and sets originConfig without a git for each line.
func (l *Library) initOrigin(ctx context.Context, dir string) error {
	if _, err := l.git.Run(ctx, nil, "init", "-q", "--bare", "--template=", "--object-format=sha1", "-b", "main", dir); err != nil {
		return err
	}
	path := filepath.Join(dir, "config")
	config, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for _, line := range originConfig {
		section, setting, _ := strings.Cut(line, ".")
		config = fmt.Appendf(config, "[%s]\n\t%s\n", section, setting)
	}
	return os.WriteFile(path, config, 0o600)
}

// configure adopts a repository that may have been made by hand.
func (l *Library) configure(ctx context.Context, dir string) error {
	origin := l.git.Bare(dir)
	listing, err := origin.Run(ctx, nil, "config", "--local", "--list")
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
	missing := slices.DeleteFunc(slices.Clone(originConfig), func(line string) bool { return slices.Contains(set, line) })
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
			if _, err := origin.Holding(lock).Run(ctx, nil, args...); err != nil {
				return err
			}
		}
		return nil
	})
}

func unreadable(origin string, err error) error {
	return fmt.Errorf("%s cannot be read (%w); if it is damaged, move it away and run `amux admin recover FILE`", origin, err)
}

// syncPath makes a file durable, or the names in a folder, which git leaves to chance.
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
