package harness

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const (
	// raceLog begins the name of the file where a process reports a data race.
	raceLog = ".race"
	// Every amux of a script, and all that it starts, shares a lock on this file.
	familyLock     = ".family"
	familyVariable = "SCRIPT_FAMILY"
)

// scratch matches, from $WORK, what amux makes for a while and must remove.
var scratch = []string{".tmp/*", "*/agents/launches/*", "*/scratch/*"}

type leftovers struct {
	excused bool // an amux was killed, and none has started since to tidy up
}

// joinFamily takes the shared lock on a descriptor that stays open across exec,
// so the lock is free only when the last descendant has gone.
func joinFamily() {
	path := os.Getenv(familyVariable)
	if path == "" {
		return
	}
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CREAT, 0o600)
	if err == nil {
		err = syscall.Flock(fd, syscall.LOCK_SH)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// checkLeftovers runs after every script, once the processes that it started have ended.
func (s *script) checkLeftovers() {
	if !s.t.Failed() && !s.familyHasGone() {
		s.t.Error("a process that amux started has outlived it")
	}
	for _, report := range s.glob(raceLog + ".*") {
		text, _ := os.ReadFile(report)
		s.t.Errorf("%s", text)
	}
	if state[leftovers](s).excused || s.t.Failed() {
		return
	}
	for _, pattern := range scratch {
		for _, path := range s.glob(pattern) {
			s.t.Errorf("amux left %s behind", path)
		}
	}
}

func (s *script) familyHasGone() bool {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	family := flock.New(filepath.Join(s.work, familyLock))
	defer family.Close()
	locked, _ := family.TryLockContext(ctx, 10*time.Millisecond)
	return locked
}

func (s *script) glob(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(s.work, pattern))
	if err != nil {
		s.t.Error(err)
	}
	return paths
}
