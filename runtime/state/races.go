package state

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"amux/runtime/consent"
)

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
	var encoded []byte
	err = r.store.db.QueryRowContext(ctx, `SELECT result FROM races WHERE target = ? AND base = ? AND tree = ?`,
		change.Target.String(), change.Base, change.Tree).Scan(&encoded)
	if errors.Is(err, sql.ErrNoRows) {
		return race, nil
	} else if err != nil {
		return race, err
	}
	return race, json.Unmarshal(encoded, &race)
}
