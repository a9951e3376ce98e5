package gitops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/rs/zerolog"

	"amux/gitops/internal/archive"
	"amux/gitops/internal/git"
	"amux/skills"
)

const (
	bundleName = "library.bundle"
	// recoveredName is the folder in a recovered origin.git where the backup's other
	// files wait for FinishRecovery. That way one rename commits them all.
	recoveredName = "amux-recovered"
)

// Backup writes the local Pack's whole history to a file, together with the
// files that attach puts in dir. No process publishes meanwhile. The file is
// replaced whole or not at all, and only if it is a backup.
func (l *Library) Backup(ctx context.Context, file string, attach func(dir string) error) (Revision, error) {
	if err := checkReplaceable(file); err != nil {
		return "", err
	}
	if !absent(filepath.Join(l.local.dir, "shallow")) {
		return "", fmt.Errorf("%s is a shallow clone, which lacks part of its history; run `git fetch --unshallow` there", l.local.dir)
	}
	var head git.ID
	err := l.inScratch(func(dir string) error {
		err := l.locked(ctx, func(*os.File) (err error) {
			if head, err = l.local.objects.Resolve(mainRef); err != nil {
				return err
			} else if head == (git.ID{}) {
				return l.Valid(ctx)
			}
			if _, err := l.local.git.Run(ctx, nil, "bundle", "create", "-q", filepath.Join(dir, bundleName), "--branches", "--tags"); err != nil {
				return err
			}
			return attach(dir)
		})
		if err != nil {
			return err
		}
		if err := l.tryBundle(ctx, dir); err != nil {
			return fmt.Errorf("the backup would not unpack, so %s was left alone (%w); run `amux admin verify`", file, err)
		}
		return writeArchive(file, dir)
	})
	if err != nil {
		return "", err
	}
	return Revision(head.String()), nil
}

// tryBundle unpacks the bundle in dir and throws the result away. Git copies packed
// objects into one unread, so damage would otherwise show only at a recovery.
func (l *Library) tryBundle(ctx context.Context, dir string) error {
	trial := filepath.Join(dir, "trial.git")
	if err := l.initOrigin(ctx, trial); err != nil {
		return err
	}
	return errors.Join(unbundle(ctx, l.git.Bare(trial), dir), os.RemoveAll(trial))
}

// unbundle fetches every ref of the bundle in dir, of which main has to be one.
func unbundle(ctx context.Context, into git.Git, dir string) error {
	_, err := into.Run(ctx, nil, "fetch", "-q", "--no-write-fetch-head", filepath.Join(dir, bundleName), mainRef+":"+mainRef, "refs/*:refs/*")
	return err
}

func checkReplaceable(file string) error {
	info, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Dir(file)); err != nil {
			return fmt.Errorf("%w; name a file in a folder that exists", err)
		}
		return nil
	} else if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; name the file to write", file)
	} else if info.Size() == 0 {
		return nil
	}
	old, err := archive.Open(file)
	if err != nil {
		return fmt.Errorf("%s exists and was left alone (%w); name another file", file, err)
	}
	return old.Close()
}

func writeArchive(file, dir string) error {
	out, err := renameio.NewPendingFile(file, renameio.WithTempDir(filepath.Dir(file)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = out.Cleanup() }()
	if err := archive.Write(out, dir); err != nil {
		return err
	}
	if err := out.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return syncPath(filepath.Dir(file))
}

// Recover gives a home that has no library the one in a backup, whole or not at
// all. check may refuse the attached files, which are in dir; FinishRecovery
// hands them over afterwards.
func Recover(ctx context.Context, home, file string, log zerolog.Logger, check func(dir string) error) error {
	l, err := newLibrary(ctx, home, log)
	if err != nil {
		return err
	}
	origin := originOf(l.home, skills.Local)
	occupied := fmt.Errorf("%s exists, and recover never overwrites a library; move it away, or set AMUX_HOME to a new folder", origin)
	if !absent(origin) {
		return occupied
	}
	backup, err := archive.Open(file)
	if err != nil {
		return fmt.Errorf("%s cannot be used (%w); name a file that `amux admin backup` wrote", file, err)
	}
	defer backup.Close()
	err = l.createOrigin(ctx, origin, func(fresh git.Git, dir string) error {
		attached := filepath.Join(dir, recoveredName)
		if err := os.CopyFS(attached, backup); err != nil {
			return fmt.Errorf("unpack %s: %w", file, err)
		}
		if err := unbundle(ctx, fresh, attached); err != nil {
			return fmt.Errorf("unpack %s: %w", file, err)
		}
		return errors.Join(os.Remove(filepath.Join(attached, bundleName)), check(attached))
	})
	if errors.Is(err, fs.ErrExist) && !absent(origin) {
		return occupied
	}
	return err
}

// Recovering reports whether Recover has filled home and FinishRecovery has yet to run.
func Recovering(home string) bool {
	return !absent(filepath.Join(originOf(home, skills.Local), recoveredName))
}

// FinishRecovery hands load the files that were attached to the backup, if this
// library was just recovered from one. After a crash, load may get them again.
func (l *Library) FinishRecovery(ctx context.Context, load func(dir string) error) error {
	if !Recovering(l.home) {
		return nil
	}
	return l.locked(ctx, func(*os.File) error {
		if !Recovering(l.home) { // another process was first
			return nil
		}
		attached := filepath.Join(l.local.dir, recoveredName)
		if err := load(attached); err != nil {
			return fmt.Errorf("finish the recovery from a backup: %w", err)
		}
		return l.inScratch(func(scratch string) error {
			return errors.Join(os.Rename(attached, filepath.Join(scratch, recoveredName)), syncPath(l.local.dir))
		})
	})
}
