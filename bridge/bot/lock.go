package bot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// claimTime is how long lock waits, because a checkup holds the lock for an instant.
const claimTime = 500 * time.Millisecond

func (n Name) lockFile(home string) string { return filepath.Join(home, "locks", "bot-"+n.ID) }

func (n Name) lock(home string) (*flock.Flock, error) {
	lock := flock.New(n.lockFile(home))
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o700); err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(context.Background(), claimTime)
	defer cancel()
	_, err := lock.TryLockContext(waiting, claimTime/20)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("another amux serve is already running the bot %s; stop that one first", n.Label)
	}
	return lock, err
}

// served reports whether a process of this home has claimed the bot.
func (n Name) served(home string) bool {
	lock := flock.New(n.lockFile(home), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return !free && err == nil
}
