package gitops

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Locked runs work while no process can publish. work must not publish.
func (l *Library) Locked(ctx context.Context, work func() error) error {
	return l.locked(ctx, func(*os.File) error { return work() })
}

// locked holds the publish lock during work. Each git that writes to an origin
// inherits the lock, so that it is not free while one of them outlives amux.
func (l *Library) locked(ctx context.Context, work func(lock *os.File) error) error {
	lock, err := os.OpenFile(filepath.Join(l.home, "publish.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	for {
		if err := flock(lock, syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return work(lock)
		} else if !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func flock(file *os.File, how int) error {
	return os.NewSyscallError("flock", syscall.Flock(int(file.Fd()), how))
}

// removeStale removes lock files of git's from an origin. Under the publish
// lock, they can only be those of a git that was killed.
func removeStale(origin string, names ...string) error {
	for _, name := range names {
		if err := os.Remove(filepath.Join(origin, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// refLocks are the files that block a move of main.
var refLocks = []string{mainRef + ".lock", "HEAD.lock"}
