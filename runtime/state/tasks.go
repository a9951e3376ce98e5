package state

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"amux/runtime/consent"
	"amux/runtime/turn"
)

// taskMemory is how long a Task's record is kept.
const taskMemory = 7 * 24 * time.Hour

// Tasks holds the record of each recent Task.
type Tasks struct{ store *Store }

// Tasks returns the Tasks of s.
func (s *Store) Tasks() Tasks { return Tasks{s} }

// Save stores a Task's record as JSON, and forgets old ones.
func (t Tasks) Save(ctx context.Context, id turn.TaskID, record any) error {
	encoded, err := json.Marshal(record)
	if err != nil {
		return err
	}
	now := time.Now()
	return t.store.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM tasks WHERE updated_at < ?`, now.Add(-taskMemory).UnixMilli()); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `REPLACE INTO tasks VALUES (?, ?, ?)`, id, string(encoded), now.UnixMilli())
		return err
	})
}

// Load reads a Task's record into record, and reports whether there is one.
func (t Tasks) Load(ctx context.Context, id turn.TaskID, record any) (bool, error) {
	var encoded []byte
	if err := t.store.db.QueryRowContext(ctx, `SELECT record FROM tasks WHERE id = ?`, id).Scan(&encoded); errors.Is(err, sql.ErrNoRows) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, json.Unmarshal(encoded, record)
}

// Verdicts holds how each change fared in a comparison.
type Verdicts struct{ store *Store }

// Verdicts returns the Verdicts of s.
func (s *Store) Verdicts() Verdicts { return Verdicts{s} }

// Save records how a change fared in a comparison.
func (v Verdicts) Save(ctx context.Context, change consent.Change, verdict turn.Verdict) error {
	_, err := v.store.db.ExecContext(ctx, `REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)`,
		change.Target.String(), change.Base, change.Tree, verdict, time.Now().UnixMilli())
	return err
}

// Of returns how a change fared, or nothing if it was never compared.
func (v Verdicts) Of(ctx context.Context, change consent.Change) (verdict turn.Verdict, err error) {
	err = v.store.db.QueryRowContext(ctx, `SELECT verdict FROM verdicts WHERE target = ? AND base = ? AND tree = ?`,
		change.Target.String(), change.Base, change.Tree).Scan(&verdict)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return verdict, err
}
