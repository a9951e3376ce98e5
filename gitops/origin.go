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

// originConfig is what every origin.git is set to, whoever made it.
var originConfig = []string{
	"receive.hiderefs=refs/", // refuses every push, and unlike a hook, no setting of the pusher's undoes it
	"gc.auto=0",              // amux repacks, under the publish lock
	"maintenance.auto=false",
	"core.fsync=objects,derived-metadata,reference", // by default git syncs neither loose objects nor refs
}

// prepareOrigin makes dir a configured repository. A new one holds first.
func (l *Library) prepareOrigin(ctx context.Context, dir string, first func() skills.Files) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return l.createOrigin(ctx, dir, first())
	}
	return l.configure(ctx, dir)
}

// createOrigin builds a repository aside, so that it appears whole or not at all.
func (l *Library) createOrigin(ctx context.Context, dir string, files skills.Files) error {
	return l.inScratch(func(scratch string) error {
		fresh := filepath.Join(scratch, "origin.git")
		if _, err := l.git.Run(ctx, nil, "init", "-q", "--bare", "--template=", "--object-format=sha1", "-b", "main", fresh); err != nil {
			return err
		}
		if err := l.configure(ctx, fresh); err != nil {
			return err
		}
		first := message("Start the library", []Trailer{{OperationTrailer, "baseline"}})
		if err := l.git.Bare(fresh).Import(ctx, mainRef, git.ID{}, first, files); err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
			return err
		}
		if err := os.Rename(fresh, dir); err != nil && !errors.Is(err, fs.ErrExist) { // another process was first
			return err
		}
		return syncFolder(filepath.Dir(dir))
	})
}

func (l *Library) configure(ctx context.Context, dir string) error {
	origin := l.git.Bare(dir)
	listing, err := origin.Run(ctx, nil, "config", "--local", "--list")
	if err != nil {
		return fmt.Errorf("%s is not a git repository (%w); restore it from a backup, or move it away to start an empty library", dir, err)
	}
	set := strings.Split(string(listing), "\n")
	missing := slices.DeleteFunc(slices.Clone(originConfig), func(line string) bool { return slices.Contains(set, line) })
	if len(missing) == 0 {
		return nil
	}
	return l.locked(ctx, func(lock *os.File) error {
		if err := removeStale(dir, "config.lock"); err != nil {
			return err
		}
		for _, line := range missing {
			key, value, _ := strings.Cut(line, "=")
			if _, err := origin.Holding(lock).Run(ctx, nil, "config", "--local", "--replace-all", key, value); err != nil {
				return err
			}
		}
		return nil
	})
}

// syncFolder makes the names in a folder durable, which git leaves to chance.
func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
