package gitops

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// Locked runs work while no process can publish. work must not publish.
func (l *Library) Locked(ctx context.Context, work func() error) error {
	return l.locked(ctx, func(*os.File) error { return work() })
}

// locked holds the publish lock during work. Each git process that writes to a Pack's
// repository inherits the lock, so the lock stays held if git outlives amux.
func (l *Library) locked(ctx context.Context, work func(lock *os.File) error) error {
	for {
		if ran, err := l.ifUnlocked(work); ran || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// ifUnlocked is like locked, but skips work if the lock is held.
func (l *Library) ifUnlocked(work func(lock *os.File) error) (ran bool, err error) {
	lock, err := os.OpenFile(filepath.Join(l.home, "publish.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return false, err
	}
	defer lock.Close()
	if err := flock(lock, syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, work(lock)
}

// lockPath opens a file or folder and takes a flock on it, which Close releases.
func lockPath(path string, how int) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := flock(file, how); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func flock(file *os.File, how int) error {
	for {
		if err := syscall.Flock(int(file.Fd()), how); !errors.Is(err, syscall.EINTR) {
			return os.NewSyscallError("flock", err)
		}
	}
}

// refLocks are the files that block a move of main.
var refLocks = []string{mainRef + ".lock", "HEAD.lock"}

// removeStale removes git's lock files from a repository. The caller holds the publish lock,
// so they can only have been left by a git that was killed.
func removeStale(repository string, names ...string) error {
	for _, name := range names {
		if err := os.Remove(filepath.Join(repository, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// clearDeadLocks removes the ref locks of a killed git without waiting for the
// next publish, since they also block a commit made by hand.
func (l *Library) clearDeadLocks() error {
	if !slices.ContainsFunc(refLocks, func(name string) bool { return !absent(filepath.Join(l.local.dir, name)) }) {
		return nil
	}
	_, err := l.ifUnlocked(func(*os.File) error {
		time.Sleep(time.Second) // give a git that someone ran by hand time to finish
		return removeStale(l.local.dir, refLocks...)
	})
	return err
}
