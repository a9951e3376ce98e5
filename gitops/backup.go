package gitops

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rs/zerolog"

	"amux/gitops/internal/archive"
	"amux/gitops/internal/disk"
	"amux/gitops/internal/git"
	"amux/skills"
)

const (
	bundleName     = "library.bundle"
	previousSuffix = ".previous"
)

// Backup writes the local Pack's whole history to a file, with what is known of the remote and
// the files that attach puts in dir. No process publishes meanwhile. The file is
// replaced whole or not at all, and only if it is a backup, which is then kept
// as file.previous.
func (a Admin) Backup(ctx context.Context, file string, attach func(dir string) error) (Revision, error) {
	l := a.library
	if err := cmp.Or(checkReplaceable(file), checkReplaceable(file+previousSuffix)); err != nil {
		return "", err
	}
	if !disk.Absent(filepath.Join(l.local.dir, "shallow")) {
		return "", fmt.Errorf("%s is a shallow clone, which lacks part of its history; run `git fetch --unshallow` there", l.local.dir)
	}
	var head git.ID
	err := l.home.scratch.Use(func(dir string) error {
		err := l.home.locked(ctx, func(*os.File) (err error) {
			if head, err = l.local.objects.Resolve(mainRef); err != nil {
				return err
			} else if head == (git.ID{}) {
				return l.Valid(ctx)
			}
			if _, err := l.local.git.Run(ctx, nil, "bundle", "create", "-q",
				filepath.Join(dir, bundleName), "--branches", "--tags", "--glob="+pullRefs); err != nil {
				return err
			}
			return errors.Join(l.home.backUpComparison(dir), attach(dir))
		})
		if err != nil {
			return err
		}
		if err := l.home.tryBundle(ctx, dir); err != nil {
			return fmt.Errorf("the backup would not unpack, so %s was left alone (%w); run `amux admin verify`", file, err)
		}
		if err := keepPrevious(file); err != nil {
			return err
		}
		return disk.Replace(file, func(out io.Writer) error { return archive.Write(out, dir) })
	})
	if err != nil {
		return "", err
	}
	return Revision(head.String()), nil
}

// tryBundle unpacks the bundle in dir and throws the result away. Git copies packed
// objects into one unread, so damage would otherwise show only at a recovery.
func (h *homeDir) tryBundle(ctx context.Context, dir string) error {
	trial := filepath.Join(dir, "trial.git")
	if err := h.initRepository(ctx, trial); err != nil {
		return err
	}
	return errors.Join(unbundle(ctx, h.git.Bare(trial), dir), os.RemoveAll(trial))
}

// unbundle fetches every ref of the bundle in dir, of which main has to be one.
func unbundle(ctx context.Context, into git.Git, dir string) error {
	_, err := into.Run(ctx, nil, "fetch", "-q", "--no-write-fetch-head",
		filepath.Join(dir, bundleName), mainRef+":"+mainRef, "refs/*:refs/*")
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

// keepPrevious copies the backup in file, if there is one. A rename would leave a moment with no file.
func keepPrevious(file string) error {
	old, err := os.Open(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer old.Close()
	if info, err := old.Stat(); err != nil || info.Size() == 0 {
		return err
	}
	return disk.Replace(file+previousSuffix, func(out io.Writer) error {
		_, err := io.Copy(out, old)
		return err
	})
}

// recoveredName is the folder in a recovered origin.git where the backup's other
// files wait for FinishRecovery. That way one rename commits them all.
const recoveredName = "amux-recovered"

// Recover gives a home that has no library the one in a backup, whole or not at
// all. check may refuse the attached files, which are in dir; FinishRecovery
// hands them over afterwards.
func Recover(ctx context.Context, home, file string, log zerolog.Logger, check func(dir string) error) error {
	h, err := openHome(ctx, home, log)
	if err != nil {
		return err
	}
	repository := h.localDir()
	occupied := fmt.Errorf("%s exists, and recover never overwrites a library; "+
		"move it away, or set AMUX_HOME to a new folder", repository)
	if !disk.Absent(repository) {
		return occupied
	}
	backup, err := openBackup(file)
	if err != nil {
		return err
	}
	defer backup.Close()
	err = h.createRepository(ctx, repository, func(fresh git.Git, dir string) error {
		attached := filepath.Join(dir, recoveredName)
		if err := os.CopyFS(attached, backup); err != nil {
			return fmt.Errorf("unpack %s: %w", file, err)
		}
		if err := unbundle(ctx, fresh, attached); err != nil {
			return fmt.Errorf("unpack %s: %w", file, err)
		}
		return errors.Join(os.Remove(filepath.Join(attached, bundleName)), check(attached))
	})
	if errors.Is(err, fs.ErrExist) && !disk.Absent(repository) {
		return occupied
	}
	return err
}

// Recovering reports whether Recover has filled home and FinishRecovery has yet to run.
func Recovering(home string) bool {
	return !disk.Absent(filepath.Join(repositoryDir(home, skills.Local), recoveredName))
}

// FinishRecovery hands load the files that were attached to the backup, if this
// library was just recovered from one. After a crash, load may get them again.
func (a Admin) FinishRecovery(ctx context.Context, load func(dir string) error) error {
	l := a.library
	if !Recovering(l.home.dir) {
		return nil
	}
	return l.home.locked(ctx, func(*os.File) error {
		if !Recovering(l.home.dir) { // another process was first
			return nil
		}
		attached := filepath.Join(l.local.dir, recoveredName)
		if err := errors.Join(l.home.recoverComparison(attached), load(attached)); err != nil {
			return fmt.Errorf("finish the recovery from a backup: %w", err)
		}
		return l.home.scratch.Use(func(scratch string) error {
			return errors.Join(os.Rename(attached, filepath.Join(scratch, recoveredName)), disk.Sync(l.local.dir))
		})
	})
}

// ReadAttached unpacks the files that were attached to a backup into a temporary
// folder, and calls read with it. The library in the backup is not unpacked.
func (a Admin) ReadAttached(file string, read func(dir string) error) error {
	backup, err := openBackup(file)
	if err != nil {
		return err
	}
	defer backup.Close()
	attached := &zip.Reader{File: slices.DeleteFunc(backup.File, func(member *zip.File) bool { return member.Name == bundleName })}
	return a.library.home.scratch.Use(func(dir string) error {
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
