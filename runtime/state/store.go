// Package state keeps what must outlive a restart and does not belong in git,
// in one SQLite file that several amux processes may share.
package state

import (
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver
)

// The schema's version is the number of migrations applied, in the order of
// their names. One that has been released is never edited: add another.
//
//go:embed migrations/*.sql
var migrations embed.FS

// A Store is the state database of one home. It opens, migrates, checks and backs up the file.
// Each table is read and written through a type of its own, such as Sessions.
type Store struct {
	db         *sql.DB
	path       string
	background *backgroundWriter

	testResults keptRows[TestResult]
	counts      keptRows[DailyCounts]
	loads       keptRows[DailyLoads]
}

const fileName = "state.db"

// Open opens state.db in home, creating it or bringing its schema up to date.
func Open(ctx context.Context, home string) (*Store, error) {
	return openFile(ctx, filepath.Join(home, fileName), func(string) error { return nil })
}

// openFile calls ifNew before it gives a database its first tables.
func openFile(ctx context.Context, path string, ifNew func(path string) error) (*Store, error) {
	opening, err := lockOpening(path)
	if err != nil {
		return nil, err
	}
	defer opening.Close()

	if err := removeRemains(path); err != nil {
		return nil, err
	}
	// SQLite would create the file readable by all, and it holds keys.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
	db, err := connect(path, "FULL")
	if err != nil {
		return nil, err
	}
	// Background writes hold the lock for no sync, and so a power cut may undo the last of them.
	unsynced, err := connect(path, "NORMAL")
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s := &Store{db: db, path: path, background: &backgroundWriter{db: unsynced}}
	if err := s.migrate(ctx, ifNew); err != nil {
		_ = s.Close()
		return nil, s.explain("open", err)
	}
	return s, nil
}

// connect returns one connection to the database, which is made at its first use.
func connect(path, synchronous string) (*sql.DB, error) {
	source := url.URL{Scheme: "file", Path: path, RawQuery: "_txlock=immediate" +
		"&_pragma=busy_timeout(30000)&_pragma=journal_mode(WAL)&_pragma=synchronous(" + synchronous + ")"}
	db, err := sql.Open("sqlite", source.String())
	if err == nil {
		// Writers queue here, which is fairer and quicker than SQLite's busy loop.
		db.SetMaxOpenConns(1)
	}
	return db, err
}

// lockOpening makes processes open the database one at a time. SQLite does not
// wait for another process while it puts a new file in WAL mode.
func lockOpening(path string) (*flock.Flock, error) {
	opening := flock.New(path + ".lock")
	return opening, opening.Lock()
}

// Close finishes the background writes, and closes the database.
func (s *Store) Close() error {
	return errors.Join(s.background.wait(context.Background()), s.background.db.Close(), s.db.Close())
}

func (s *Store) migrate(ctx context.Context, ifNew func(path string) error) error {
	names, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		var version uint32
		if err := tx.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
			return err
		}
		if int(version) > len(names) {
			return fmt.Errorf("a newer amux wrote it (schema %d, and this one reads up to %d); upgrade amux", version, len(names))
		}
		if version == 0 {
			if err := ifNew(s.path); err != nil {
				return err
			}
		}
		for _, name := range names[version:] {
			script, err := migrations.ReadFile(name)
			if err != nil {
				return err
			}
			version++
			if _, err := tx.ExecContext(ctx, fmt.Sprintf("%s\nPRAGMA user_version = %d", script, version)); err != nil {
				return fmt.Errorf("migrate to schema %d: %w", version, err)
			}
		}
		return clampFutureTimes(ctx, tx)
	})
}

func (s *Store) transact(ctx context.Context, work func(*sql.Tx) error) error {
	return transact(ctx, s.db, work)
}

func transact(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}

// queryJSON runs a query that yields one JSON value, and decodes that into result.
func (s *Store) queryJSON(ctx context.Context, result any, query string, args ...any) error {
	var encoded []byte
	if err := s.db.QueryRowContext(ctx, query, args...).Scan(&encoded); err != nil {
		return err
	}
	return json.Unmarshal(encoded, result)
}

// keptRows holds the last answer to a query that is slow to decode, for as long as it is still true.
type keptRows[T any] struct {
	mu    sync.Mutex
	stamp string
	rows  []T
}

// query is queryJSON for a list, which is shared and must not be changed. stampQuery yields a text that
// differs whenever the list would: for other args, and after any process has written.
func (k *keptRows[T]) query(ctx context.Context, s *Store, stampQuery, query string, args ...any) ([]T, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	var stamp string // read first, so that a write in between only has the rows read once more
	if err := s.db.QueryRowContext(ctx, stampQuery, args...).Scan(&stamp); err != nil {
		return nil, err
	}
	if stamp != k.stamp {
		var rows []T
		if err := s.queryJSON(ctx, &rows, query, args...); err != nil {
			return nil, err
		}
		k.stamp, k.rows = stamp, rows
	}
	return k.rows, nil
}

// Keys holds the home's secret keys.
type Keys struct{ store *Store }

// Keys returns the Keys of s.
func (s *Store) Keys() Keys { return Keys{s} }

// Receipt returns the home's key for signing receipts, making it at first use.
func (k Keys) Receipt(ctx context.Context) ([]byte, error) { return k.key(ctx, "receipt") }

// Server returns the seed of the key that workers know this home's server by, making it at first use.
func (k Keys) Server(ctx context.Context) ([]byte, error) { return k.key(ctx, "hub") }

// key returns the random key that is stored under a name, making it at first use.
func (k Keys) key(ctx context.Context, name string) ([]byte, error) {
	key := make([]byte, 32)
	rand.Read(key)
	if _, err := k.store.db.ExecContext(ctx, `INSERT OR IGNORE INTO secrets VALUES (?, ?)`, name, key); err != nil {
		return nil, err
	}
	err := k.store.db.QueryRowContext(ctx, `SELECT value FROM secrets WHERE name = ?`, name).Scan(&key)
	return key, err
}

// clampFutureTimes brings back to now what was dated by a clock that has since been set back. Otherwise such
// a Session would never count as idle, and would be resumed in place of a later one.
func clampFutureTimes(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `
		UPDATE sessions SET used_at = :now WHERE used_at > :now;
		UPDATE tasks SET updated_at = :now WHERE updated_at > :now;
		UPDATE kept_workspaces SET kept_at = :now WHERE kept_at > :now`, sql.Named("now", time.Now().UnixMilli()))
	return err
}

func anyRow(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// A backgroundWriter makes the writes that no turn should wait for. It has its own
// connection, so that while it waits for another process's lock, reads go on.
type backgroundWriter struct {
	db *sql.DB

	mu      sync.Mutex
	pending []backgroundWrite
	idle    chan struct{} // closes when nothing is pending; nil if that is so now
}

type backgroundWrite struct {
	work   func(context.Context, *sql.Tx) error
	failed func(error)
}

// add queues work and returns at once. If it cannot be stored, failed is called.
func (w *backgroundWriter) add(work func(context.Context, *sql.Tx) error, failed func(error)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = append(w.pending, backgroundWrite{work, failed})
	if w.idle == nil {
		w.idle = make(chan struct{})
		go w.drain()
	}
}

// drain writes all that is pending in one transaction, until nothing is.
func (w *backgroundWriter) drain() {
	ctx := context.Background()
	for batch := w.take(); len(batch) > 0; batch = w.take() {
		err := transact(ctx, w.db, func(tx *sql.Tx) error {
			for _, write := range batch {
				if err := write.work(ctx, tx); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			for _, write := range batch {
				write.failed(err)
			}
		}
	}
}

func (w *backgroundWriter) take() (batch []backgroundWrite) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if batch, w.pending = w.pending, nil; len(batch) == 0 {
		close(w.idle)
		w.idle = nil
	}
	return batch
}

// wait returns once every write that was added before it has been tried.
func (w *backgroundWriter) wait(ctx context.Context) error {
	w.mu.Lock()
	idle := w.idle
	w.mu.Unlock()
	if idle == nil {
		return nil
	}
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
