package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"amux/gitops/internal/archive"
	"amux/gitops/internal/git"
)

const (
	bundleName     = "library.bundle"
	previousSuffix = ".previous"
)

// Backup writes the local Pack's whole history to a file, with what is known of the remote and
// the files that attach puts in dir. No process publishes meanwhile. The file is
// replaced whole or not at all, and only if it is a backup, which is then kept
// as file.previous.
func (l *Library) Backup(ctx context.Context, file string, attach func(dir string) error) (Revision, error) {
	if err := cmp.Or(checkReplaceable(file), checkReplaceable(file+previousSuffix)); err != nil {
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
			if _, err := l.local.git.Run(ctx, nil, "bundle", "create", "-q", filepath.Join(dir, bundleName), "--branches", "--tags", "--glob="+pullRefs); err != nil {
				return err
			}
			return errors.Join(l.backUpComparison(dir), attach(dir))
		})
		if err != nil {
			return err
		}
		if err := l.tryBundle(ctx, dir); err != nil {
			return fmt.Errorf("the backup would not unpack, so %s was left alone (%w); run `amux admin verify`", file, err)
		}
		if err := keepPrevious(file); err != nil {
			return err
		}
		return replaceFile(file, func(out io.Writer) error { return archive.Write(out, dir) })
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
	if err := l.initRepository(ctx, trial); err != nil {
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
	return replaceFile(file+previousSuffix, func(out io.Writer) error {
		_, err := io.Copy(out, old)
		return err
	})
}

// replaceFile gives file the content that write produces, durably, and whole or not at all.
func replaceFile(file string, write func(io.Writer) error) error {
	out, err := renameio.NewPendingFile(file, renameio.WithTempDir(filepath.Dir(file)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = out.Cleanup() }()
	if err := write(out); err != nil {
		return err
	}
	if err := out.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return syncPath(filepath.Dir(file))
}
