package gitops

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rs/zerolog"

	"amux/gitops/internal/archive"
	"amux/gitops/internal/git"
	"amux/skills"
)

// recoveredName is the folder in a recovered origin.git where the backup's other
// files wait for FinishRecovery. That way one rename commits them all.
const recoveredName = "amux-recovered"

// Recover gives a home that has no library the one in a backup, whole or not at
// all. check may refuse the attached files, which are in dir; FinishRecovery
// hands them over afterwards.
func Recover(ctx context.Context, home, file string, log zerolog.Logger, check func(dir string) error) error {
	l, err := newLibrary(ctx, home, log)
	if err != nil {
		return err
	}
	repository := repositoryDir(l.home, skills.Local)
	occupied := fmt.Errorf("%s exists, and recover never overwrites a library; move it away, or set AMUX_HOME to a new folder", repository)
	if !absent(repository) {
		return occupied
	}
	backup, err := openBackup(file)
	if err != nil {
		return err
	}
	defer backup.Close()
	err = l.createRepository(ctx, repository, func(fresh git.Git, dir string) error {
		attached := filepath.Join(dir, recoveredName)
		if err := os.CopyFS(attached, backup); err != nil {
			return fmt.Errorf("unpack %s: %w", file, err)
		}
		if err := unbundle(ctx, fresh, attached); err != nil {
			return fmt.Errorf("unpack %s: %w", file, err)
		}
		return errors.Join(os.Remove(filepath.Join(attached, bundleName)), check(attached))
	})
	if errors.Is(err, fs.ErrExist) && !absent(repository) {
		return occupied
	}
	return err
}

// Recovering reports whether Recover has filled home and FinishRecovery has yet to run.
func Recovering(home string) bool {
	return !absent(filepath.Join(repositoryDir(home, skills.Local), recoveredName))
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
		if err := errors.Join(l.recoverComparison(attached), load(attached)); err != nil {
			return fmt.Errorf("finish the recovery from a backup: %w", err)
		}
		return l.inScratch(func(scratch string) error {
			return errors.Join(os.Rename(attached, filepath.Join(scratch, recoveredName)), syncPath(l.local.dir))
		})
	})
}

// ReadAttached unpacks the files that were attached to a backup into a temporary
// folder, and calls read with it. The library in the backup is not unpacked.
func (l *Library) ReadAttached(file string, read func(dir string) error) error {
	backup, err := openBackup(file)
	if err != nil {
		return err
	}
	defer backup.Close()
	attached := &zip.Reader{File: slices.DeleteFunc(backup.File, func(member *zip.File) bool { return member.Name == bundleName })}
	return l.inScratch(func(dir string) error {
		if err := os.CopyFS(dir, attached); err != nil {
			return fmt.Errorf("unpack %s: %w", file, err)
		}
		return read(dir)
	})
}

func openBackup(file string) (*zip.ReadCloser, error) {
	backup, err := archive.Open(file)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be used (%w); name a file that `amux admin backup` wrote", file, err)
	}
	return backup, nil
}
