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
	err := t.store.queryJSON(ctx, record, `SELECT record FROM tasks WHERE id = ?`, id)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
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

// A Race is how one change fared in its expert's saved tests. The zero Race was never run.
type Race struct {
	Counts    string   `json:"counts"` // as the commit will state them
	Regressed []string `json:"regressed,omitempty"`
	// Complete says that every case which can run was decided.
	Complete bool `json:"complete"`
}

// Races holds the Race of each change.
type Races struct{ store *Store }

// Races returns the Races of s.
func (s *Store) Races() Races { return Races{s} }

// Save records the Race of a change.
func (r Races) Save(ctx context.Context, change consent.Change, race Race) error {
	encoded, err := json.Marshal(race)
	if err != nil {
		return err
	}
	_, err = r.store.db.ExecContext(ctx, `REPLACE INTO races VALUES (?, ?, ?, ?, ?)`,
		change.Target.String(), change.Base, change.Tree, string(encoded), time.Now().UnixMilli())
	return err
}

// Of returns the Race of a change.
func (r Races) Of(ctx context.Context, change consent.Change) (race Race, err error) {
	err = r.store.queryJSON(ctx, &race, `SELECT result FROM races WHERE target = ? AND base = ? AND tree = ?`,
		change.Target.String(), change.Base, change.Tree)
	if errors.Is(err, sql.ErrNoRows) {
		return race, nil
	}
	return race, err
}
