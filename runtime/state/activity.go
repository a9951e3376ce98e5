package state

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
)

// An Entry is one question and its answer, from a conversation that was told that the owners can read it.
// All of its text is untrusted.
type Entry struct {
	Number   int        `json:"number"`
	Time     time.Time  `json:"time"` // of the answer
	Expert   skills.Ref `json:"expert"`
	From     string     `json:"from"` // the sender's ID
	Question string     `json:"question"`
	Answer   string     `json:"answer"`
	Vote     *Vote      `json:"vote"` // the latest, by anyone

	Turn     turn.ID         `json:"turn"`
	Revision gitops.Revision `json:"revision"`
	Labels   skills.Labels   `json:"labels,omitempty"`
	Private  bool            `json:"private"` // whether its conversation is private
}

// A Vote is 👍 or 👎.
type Vote string

// The votes.
const (
	Up   Vote = "up"
	Down Vote = "down"
)

// Emoji returns 👍 or 👎.
func (v Vote) Emoji() string { return map[Vote]string{Up: "👍", Down: "👎"}[v] }

// Activity holds every Entry, and which conversations have been told. No backup has either.
type Activity struct{ store *Store }

// Activity returns the Activity of s.
func (s *Store) Activity() Activity { return Activity{s} }

// Told returns when a conversation was told that the owners can read it, or the zero time.
func (a Activity) Told(ctx context.Context, conversation string) (time.Time, error) {
	var at int64
	err := a.store.db.QueryRowContext(ctx,
		`SELECT delivered_at FROM sharing_notices WHERE conversation = ?`, conversation).Scan(&at)
	if errors.Is(err, sql.ErrNoRows) {
		return time.Time{}, nil
	}
	return time.UnixMilli(at), err
}

// MarkTold records when a conversation was told.
func (a Activity) MarkTold(ctx context.Context, conversation string, at time.Time) error {
	_, err := a.store.db.ExecContext(ctx, `REPLACE INTO sharing_notices VALUES (?, ?)`, conversation, at.UnixMilli())
	return err
}

// MarkUntold forgets that a conversation was told, without waiting for the disk.
func (a Activity) MarkUntold(conversation string, failed func(error)) {
	a.store.background.add(func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM sharing_notices WHERE conversation = ?`, conversation)
		return err
	}, failed)
}

// Add numbers and stores an Entry, without waiting for the disk.
func (a Activity) Add(entry Entry, failed func(error)) {
	a.store.background.add(func(ctx context.Context, tx *sql.Tx) error {
		record, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO activity (turn, answered_at, record) VALUES (?, ?, ?)`,
			entry.Turn, entry.Time.UnixMilli(), string(record))
		return err
	}, failed)
}

// Vote records a vote on an answer, and reports whether that has an Entry.
func (a Activity) Vote(ctx context.Context, answer turn.ID, vote Vote) (bool, error) {
	return anyRow(a.store.db.ExecContext(ctx, `UPDATE activity SET vote = ? WHERE turn = ?`, vote, answer))
}

// Each passes visit the entries since a moment, newest first, until it returns false. visit must not use the Store.
func (a Activity) Each(ctx context.Context, since time.Time, visit func(Entry) bool) error {
	return a.each(ctx, visit, `answered_at >= ?`, since.UnixMilli())
}

// Get returns an Entry. Its Number is zero if there is none.
func (a Activity) Get(ctx context.Context, number int) (found Entry, err error) {
	err = a.each(ctx, func(entry Entry) bool { found = entry; return false }, `number = ?`, number)
	return found, err
}

func (a Activity) each(ctx context.Context, visit func(Entry) bool, condition string, args ...any) error {
	if err := a.store.background.wait(ctx); err != nil {
		return err
	}
	rows, err := a.store.db.QueryContext(ctx, `
		SELECT json_set(record, '$.number', number, '$.vote', vote) FROM activity
		WHERE `+condition+` ORDER BY answered_at DESC, number DESC`, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var (
			record []byte
			entry  Entry
		)
		if err := errors.Join(rows.Scan(&record), json.Unmarshal(record, &entry)); err != nil || !visit(entry) {
			return err
		}
	}
	return rows.Err()
}

// Prune deletes the entries from before cutoff, also where a suggestion quotes one.
// A conversation that has no Session left will be told again.
func (a Activity) Prune(ctx context.Context, cutoff time.Time) error {
	_, err := a.store.db.ExecContext(ctx, `
		DELETE FROM activity WHERE answered_at < ?;
		UPDATE suggestions SET record = json_remove(record, '$.question', '$.answer')
			WHERE record -> 'asked_by' IS NOT NULL AND record -> 'question' IS NOT NULL
				AND record ->> 'turn' NOT IN (SELECT turn FROM activity);
		DELETE FROM sharing_notices WHERE conversation NOT IN (SELECT conversation FROM sessions)`, cutoff.UnixMilli())
	return err
}
