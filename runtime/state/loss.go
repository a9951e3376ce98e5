package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

var (
	// ErrLost is wrapped by the error that Loss returns.
	ErrLost = errors.New("was lost")
	// ErrDamaged is wrapped by the error of opening or verifying a database that SQLite cannot read.
	ErrDamaged = errors.New("is damaged")
)

// lostSuffix names an empty file beside the database. It exists from the moment
// that a loss is noticed until the settings are recovered or the loss is accepted.
const lostSuffix = ".lost"

// Checking a database takes time in proportion to its size, so one over alwaysCheckBytes is not
// checked again for checkEvery. An empty file beside it, named by checkedSuffix, dates the last check.
const (
	alwaysCheckBytes = 4 << 20
	checkEvery       = time.Hour
	checkedSuffix    = ".checked"
)

// Reopen opens the database of a home that has had one. If it is now missing or
// empty, Reopen starts a new one and records the loss, which Loss then reports.
// It also runs SQLite's quick check, so that damage shows now and not in a later query.
func Reopen(ctx context.Context, home string) (*Store, error) {
	s, err := openFile(ctx, filepath.Join(home, fileName), recordLoss)
	if err != nil {
		return nil, err
	}
	if err := s.quickCheck(ctx); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

// quickCheck skips a large database that has passed lately.
func (s *Store) quickCheck(ctx context.Context) error {
	if info, err := os.Stat(s.path); err != nil || info.Size() <= alwaysCheckBytes {
		return s.check(ctx, "quick_check")
	}
	if last, err := os.Stat(s.path + checkedSuffix); err == nil && time.Since(last.ModTime()).Abs() < checkEvery {
		return nil
	}
	if err := s.check(ctx, "quick_check"); err != nil {
		return err
	}
	_ = renameio.WriteFile(s.path+checkedSuffix, nil, 0o600) // without it, the next start checks again
	return nil
}

// Loss returns an error that wraps ErrLost if a loss is recorded for home, and nil otherwise.
func Loss(home string) error {
	path := filepath.Join(home, fileName)
	record, err := os.Stat(path + lostSuffix)
	if err != nil {
		return nil //nolint:nilerr // no record, no loss
	}
	return fmt.Errorf("%s %w (noticed on %s), with the experts' settings, the suggestions, the Sessions and the workers",
		path, ErrLost, record.ModTime().Format(time.DateOnly))
}

// AcceptLoss removes the record of a loss, if there is one.
func (s *Store) AcceptLoss() error { return removeIfPresent(s.path + lostSuffix) }

// SetAside moves home's damaged database into a new folder, whose path it returns.
// The next Reopen starts a new database.
func SetAside(home string) (string, error) {
	path := filepath.Join(home, fileName)
	opening, err := lockOpening(path)
	if err != nil {
		return "", err
	}
	defer opening.Close()
	dir, err := os.MkdirTemp(home, "damaged-state-")
	if err != nil {
		return "", err
	}
	for _, name := range []string{fileName, fileName + "-wal", fileName + "-shm"} {
		if err := os.Rename(filepath.Join(home, name), filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return dir, nil
}

func recordLoss(path string) error { return renameio.WriteFile(path+lostSuffix, nil, 0o600) }

// removeRemains removes the files of a database that was deleted or emptied. A
// process may still have them open, and a new database must not share them with it.
func removeRemains(path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(removeIfPresent(path+"-wal"), removeIfPresent(path+"-shm"))
}

func removeIfPresent(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Verify has SQLite read the whole database, and returns the first damage that it finds.
// If it finds any, the next Reopen checks too.
func (s *Store) Verify(ctx context.Context) error {
	err := s.check(ctx, "integrity_check")
	if errors.Is(err, ErrDamaged) {
		return errors.Join(err, removeIfPresent(s.path+checkedSuffix))
	}
	return err
}

func (s *Store) check(ctx context.Context, pragma string) error {
	var verdict string
	if err := s.db.QueryRowContext(ctx, "PRAGMA "+pragma+"(1)").Scan(&verdict); err != nil {
		return s.explain("check", err)
	} else if verdict != "ok" {
		return fmt.Errorf("%s %w (%q)", s.path, ErrDamaged, verdict)
	}
	return nil
}

// explain adds the database's path to an error, and ErrDamaged if SQLite reports damage.
func (s *Store) explain(action string, err error) error {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		if primary := failure.Code() & 0xff; primary == sqlite3.SQLITE_CORRUPT || primary == sqlite3.SQLITE_NOTADB {
			return fmt.Errorf("%s %w (%w)", s.path, ErrDamaged, err)
		}
	}
	return fmt.Errorf("%s %s: %w", action, s.path, err)
}
