package state

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"amux/runtime/turn"
)

// An Inbox is one bot's record of what it has been sent, so that each message
// runs once however often it is delivered. It is safe for concurrent use.
type Inbox struct {
	store *Store
	bot   string

	committing chan struct{} // holds a token while a batch is written
	mu         sync.Mutex
	batch      []*inboxWrite
}

// Inbox returns the inbox of a bot, which only one process may run at a time.
func (s *Store) Inbox(bot string) *Inbox {
	return &Inbox{store: s, bot: bot, committing: make(chan struct{}, 1)}
}

// Record stores a message durably, and reports whether it is a new one.
func (in *Inbox) Record(ctx context.Context, id string, body []byte) (bool, error) {
	return in.write(ctx, `INSERT OR IGNORE INTO inbox VALUES (?, ?, 'waiting', ?, ?)`, id, body, time.Now().UnixMilli())
}

// Begin reports whether a message may run: true once, unless it was finished first.
func (in *Inbox) Begin(ctx context.Context, id string) (bool, error) {
	return in.write(ctx, `UPDATE inbox SET stage = 'begun' WHERE bot = ? AND id = ? AND stage = 'waiting'`, id)
}

// Finish marks a message as done, and keeps only its id. If it has not arrived yet, Record will not report it as new.
func (in *Inbox) Finish(ctx context.Context, id string) error {
	_, err := in.write(ctx, `
		INSERT INTO inbox VALUES (?, ?, 'done', NULL, ?)
		ON CONFLICT DO UPDATE SET stage = 'done', body = NULL`, id, time.Now().UnixMilli())
	return err
}

// Has reports whether a message was sent to the bot, and has not been pruned.
func (in *Inbox) Has(ctx context.Context, id string) (has bool, err error) {
	err = in.store.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM inbox WHERE bot = ? AND id = ?)`, in.bot, id).Scan(&has)
	return has, err
}

// Prune forgets the finished messages that came before a time.
func (in *Inbox) Prune(ctx context.Context, before time.Time) error {
	_, err := in.write(ctx, `DELETE FROM inbox WHERE bot = ? AND stage = 'done' AND received_at < ?`, before.UnixMilli())
	return err
}

// A Leftover is a message that an earlier process did not finish.
type Leftover struct {
	ID    string
	Body  []byte
	Begun bool
}

// Leftovers returns the unfinished messages, in the order that they came.
func (in *Inbox) Leftovers(ctx context.Context) (all []Leftover, err error) {
	rows, err := in.store.db.QueryContext(ctx,
		`SELECT id, body, stage = 'begun' FROM inbox WHERE bot = ? AND stage != 'done' ORDER BY rowid`, in.bot)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var left Leftover
		if err := rows.Scan(&left.ID, &left.Body, &left.Begun); err != nil {
			return nil, err
		}
		all = append(all, left)
	}
	return all, rows.Err()
}

// An Anchor says what a reply to a message, or in a thread, is about.
type Anchor struct {
	Root    string         // the message that began its conversation, if one did
	Preview turn.PreviewID // the preview that it is part of, if any; of a thread, one that it holds
	At      time.Time
}

// SaveAnchor remembers what a message or a thread belongs to. The first anchor of an id stays.
func (in *Inbox) SaveAnchor(ctx context.Context, id string, a Anchor) error {
	_, err := in.write(ctx, `INSERT OR IGNORE INTO anchors VALUES (?, ?, ?, ?, ?)`, id, a.Root, a.Preview, a.At.UnixMilli())
	return err
}

// AdvanceAnchor is SaveAnchor, but an anchor that is there already takes the later of the two times.
func (in *Inbox) AdvanceAnchor(ctx context.Context, id string, a Anchor) error {
	_, err := in.write(ctx, `
		INSERT INTO anchors VALUES (?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET sent_at = max(sent_at, excluded.sent_at)`, id, a.Root, a.Preview, a.At.UnixMilli())
	return err
}

// Anchor returns the anchor of a message or a thread, or the zero Anchor if none was saved.
func (in *Inbox) Anchor(ctx context.Context, id string) (a Anchor, err error) {
	if id == "" {
		return a, nil
	}
	var at int64
	err = in.store.db.QueryRowContext(ctx,
		`SELECT root, preview, sent_at FROM anchors WHERE bot = ? AND id = ?`, in.bot, id,
	).Scan(&a.Root, &a.Preview, &at)
	if errors.Is(err, sql.ErrNoRows) {
		return a, nil
	}
	a.At = time.UnixMilli(at)
	return a, err
}

type inboxWrite struct {
	query string
	args  []any

	done    chan struct{} // closed once the rest is set
	changed int64
	err     error
}

// write runs a statement whose first argument is the bot, and reports whether it
// changed a row. Writes that overlap share one transaction, so that a burst of
// messages waits for the disk a few times, not once each.
func (in *Inbox) write(ctx context.Context, query string, args ...any) (bool, error) {
	w := &inboxWrite{query: query, args: append([]any{in.bot}, args...), done: make(chan struct{})}
	in.mu.Lock()
	in.batch = append(in.batch, w)
	in.mu.Unlock()
	select {
	case <-w.done:
	case in.committing <- struct{}{}:
		in.commit(context.WithoutCancel(ctx)) // the batch also holds other callers' writes
		<-in.committing
	}
	return w.err == nil && w.changed > 0, w.err
}

func (in *Inbox) commit(ctx context.Context) {
	take := sync.OnceValue(func() (batch []*inboxWrite) {
		in.mu.Lock()
		defer in.mu.Unlock()
		batch, in.batch = in.batch, nil
		return batch
	})
	err := in.store.transact(ctx, func(tx *sql.Tx) error {
		for _, w := range take() {
			result, err := tx.ExecContext(ctx, w.query, w.args...)
			if err == nil {
				w.changed, err = result.RowsAffected()
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	for _, w := range take() {
		w.err = err
		close(w.done)
	}
}

// A BusyMarker is the reaction that a bot puts on a message while it answers it.
// It is stored so that it can still be taken off after a crash.
type BusyMarker struct{ Message, Reaction string }

// SaveBusyMarker records that a marker is on.
func (in *Inbox) SaveBusyMarker(ctx context.Context, m BusyMarker) error {
	_, err := in.write(ctx, `INSERT OR IGNORE INTO busy_markers VALUES (?, ?, ?)`, m.Message, m.Reaction)
	return err
}

// DeleteBusyMarker records that a marker is off.
func (in *Inbox) DeleteBusyMarker(ctx context.Context, m BusyMarker) error {
	_, err := in.write(ctx, `DELETE FROM busy_markers WHERE bot = ? AND message = ? AND reaction = ?`, m.Message, m.Reaction)
	return err
}

// BusyMarkers returns the markers that are on.
func (in *Inbox) BusyMarkers(ctx context.Context) (all []BusyMarker, err error) {
	rows, err := in.store.db.QueryContext(ctx, `SELECT message, reaction FROM busy_markers WHERE bot = ?`, in.bot)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var m BusyMarker
		if err := rows.Scan(&m.Message, &m.Reaction); err != nil {
			return nil, err
		}
		all = append(all, m)
	}
	return all, rows.Err()
}
