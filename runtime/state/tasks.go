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

// SaveTask stores a Task's record as JSON, and forgets old ones.
func (s *Store) SaveTask(ctx context.Context, id turn.TaskID, record any) error {
	encoded, err := json.Marshal(record)
	if err != nil {
		return err
	}
	now := time.Now()
	return s.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM tasks WHERE updated_at < ?`, now.Add(-taskMemory).UnixMilli()); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `REPLACE INTO tasks VALUES (?, ?, ?)`, id, string(encoded), now.UnixMilli())
		return err
	})
}

// LoadTask reads a Task's record into record, and reports whether there is one.
func (s *Store) LoadTask(ctx context.Context, id turn.TaskID, record any) (bool, error) {
	var encoded []byte
	if err := s.db.QueryRowContext(ctx, `SELECT record FROM tasks WHERE id = ?`, id).Scan(&encoded); errors.Is(err, sql.ErrNoRows) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, json.Unmarshal(encoded, record)
}

// SaveVerdict records how a change fared in a comparison.
func (s *Store) SaveVerdict(ctx context.Context, change consent.Change, verdict turn.Verdict) error {
	_, err := s.db.ExecContext(ctx, `REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)`,
		change.Target.String(), change.Base, change.Tree, verdict, time.Now().UnixMilli())
	return err
}

// Verdict returns how a change fared, or nothing if it was never compared.
func (s *Store) Verdict(ctx context.Context, change consent.Change) (verdict turn.Verdict, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT verdict FROM verdicts WHERE target = ? AND base = ? AND tree = ?`,
		change.Target.String(), change.Base, change.Tree).Scan(&verdict)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return verdict, err
}
