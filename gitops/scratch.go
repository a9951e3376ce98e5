package gitops

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"amux/gitops/internal/git"
)

// scratchFolder is inside the home, so that what is built there can be renamed into a Pack's
// repository.
func (l *Library) scratchFolder() string { return filepath.Join(l.home, "scratch") }

// inScratch gives work an empty folder, and removes it afterwards. A lock on
// the folder keeps sweepScratch away meanwhile.
func (l *Library) inScratch(work func(dir string) error) error {
	dir, err := l.claimScratch()
	if err != nil {
		return l.explainFullDisk(err)
	}
	defer dir.Close()
	defer os.RemoveAll(dir.Name())
	return l.explainFullDisk(work(dir.Name()))
}

func (l *Library) claimScratch() (*os.File, error) {
	if err := os.MkdirAll(l.scratchFolder(), 0o700); err != nil {
		return nil, err
	}
	// This lock keeps sweepScratch out until the new folder is locked too.
	parent, err := lockPath(l.scratchFolder(), syscall.LOCK_SH)
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	dir, err := os.MkdirTemp(parent.Name(), "")
	if err != nil {
		return nil, err
	}
	return lockPath(dir, syscall.LOCK_EX)
}

func (l *Library) explainFullDisk(err error) error {
	_, ofGit := errors.AsType[*git.Error](err) // git does not always say why a write failed
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || ofGit && nearlyFull(l.home) {
		return fmt.Errorf("the disk is full, so nothing in %s was changed; free some space and try again (%w)", l.home, err)
	}
	return err
}

func nearlyFull(path string) bool {
	var disk syscall.Statfs_t
	return syscall.Statfs(path, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < 1<<20
}

// sweepScratch removes the folders of processes that were killed.
func (l *Library) sweepScratch() error {
	parent, err := lockPath(l.scratchFolder(), syscall.LOCK_EX)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer parent.Close()
	names, err := parent.Readdirnames(0)
	for _, name := range names {
		dir, err := lockPath(filepath.Join(parent.Name(), name), syscall.LOCK_EX|syscall.LOCK_NB)
		if err != nil {
			continue // it is in use, or has just gone
		}
		if err := errors.Join(os.RemoveAll(dir.Name()), dir.Close()); err != nil {
			l.log.Warn().Err(err).Msg("could not remove an old scratch folder")
		}
	}
	return err
}
