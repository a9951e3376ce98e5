package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/rs/zerolog"

	"amux/gitops/internal/git"
)

// A Scratch hands out temporary folders inside a home, so that what is built in one can be renamed
// into a Pack's repository.
type Scratch struct{ Home string }

// Dir returns the folder that holds the temporary ones.
func (s Scratch) Dir() string { return filepath.Join(s.Home, "scratch") }

// Use gives work an empty folder, and removes it afterwards. A lock on
// the folder keeps Sweep away meanwhile.
func (s Scratch) Use(work func(dir string) error) error {
	dir, err := s.claim()
	if err != nil {
		return s.ExplainFullDisk(err)
	}
	defer dir.Close()
	defer os.RemoveAll(dir.Name())
	return s.ExplainFullDisk(work(dir.Name()))
}

func (s Scratch) claim() (*os.File, error) {
	if err := os.MkdirAll(s.Dir(), 0o700); err != nil {
		return nil, err
	}
	// This lock keeps Sweep out until the new folder is locked too.
	parent, err := Lock(s.Dir(), syscall.LOCK_SH)
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	dir, err := os.MkdirTemp(parent.Name(), "")
	if err != nil {
		return nil, err
	}
	return Lock(dir, syscall.LOCK_EX)
}

// ExplainFullDisk adds what to do to an error that a full disk caused.
func (s Scratch) ExplainFullDisk(err error) error {
	_, ofGit := errors.AsType[*git.Error](err) // git does not always say why a write failed
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || ofGit && nearlyFull(s.Home) {
		return fmt.Errorf("the disk is full, so nothing in %s was changed; free some space and try again (%w)", s.Home, err)
	}
	return err
}

func nearlyFull(path string) bool {
	var disk syscall.Statfs_t
	return syscall.Statfs(path, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < 1<<20
}

// Sweep removes the folders of processes that were killed.
func (s Scratch) Sweep(log zerolog.Logger) error {
	parent, err := Lock(s.Dir(), syscall.LOCK_EX)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer parent.Close()
	names, err := parent.Readdirnames(0)
	for _, name := range names {
		dir, err := Lock(filepath.Join(parent.Name(), name), syscall.LOCK_EX|syscall.LOCK_NB)
		if err != nil {
			continue // it is in use, or has just gone
		}
		if err := errors.Join(os.RemoveAll(dir.Name()), dir.Close()); err != nil {
			log.Warn().Err(err).Msg("could not remove an old scratch folder")
		}
	}
	return err
}
