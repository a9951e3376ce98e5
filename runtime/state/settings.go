package state

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"amux/skills"
)

// A Slot holds the settings that were stored for an expert while it had one name.
type Slot struct {
	Expert skills.Ref
	// Generation tells apart those that have had the name, counting from 1.
	Generation int
}

// column is what the settings table has for s: local/NAME, or after the first generation local/NAME@N.
func (s Slot) column() string {
	if s.Generation <= 1 {
		return s.Expert.String()
	}
	return fmt.Sprintf("%s@%d", s.Expert, s.Generation)
}

// Settings holds the values that owners have given to experts' settings.
type Settings struct{ store *Store }

// Settings returns the Settings of s.
func (s *Store) Settings() Settings { return Settings{s} }

// In returns the values in these Slots, by key. A later Slot overrides an earlier one.
func (ss Settings) In(ctx context.Context, slots []Slot) (map[string]skills.Value, error) {
	values := map[string]skills.Value{}
	for _, slot := range slots {
		const query = `SELECT json_group_object(key, json(value)) FROM settings WHERE expert = ?`
		if err := ss.store.queryJSON(ctx, &values, query, slot.column()); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Set stores one value in all these Slots, or removes it from them if value is nil.
func (ss Settings) Set(ctx context.Context, slots []Slot, key string, value *skills.Value) error {
	statement, rest := `DELETE FROM settings WHERE expert = ? AND key = ?`, []any{key}
	if value != nil {
		encoded, err := json.Marshal(value)
		if err != nil {
			return err
		}
		statement, rest = `REPLACE INTO settings VALUES (?, ?, ?)`, []any{key, string(encoded)}
	}
	return ss.store.transact(ctx, func(tx *sql.Tx) error {
		for _, slot := range slots {
			if _, err := tx.ExecContext(ctx, statement, append([]any{slot.column()}, rest...)...); err != nil {
				return err
			}
			_, err := tx.ExecContext(ctx, `
				INSERT INTO setting_changes VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET changed_at = max(changed_at + 1, ?3)`,
				slot.column(), key, time.Now().UnixMilli())
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// A SlotMove says where the settings of a Slot belong. The zero To is nowhere.
type SlotMove struct{ From, To Slot }

// Move makes all the moves at once. Where two lead to one Slot, the later overrides the earlier.
func (ss Settings) Move(ctx context.Context, moves []SlotMove) error {
	return ss.store.transact(ctx, func(tx *sql.Tx) error { return moveSettings(ctx, tx, moves) })
}

func moveSettings(ctx context.Context, tx *sql.Tx, moves []SlotMove) error {
	if _, err := tx.ExecContext(ctx, `CREATE TEMP TABLE moves (old TEXT, new TEXT)`); err != nil {
		return err
	}
	for _, move := range moves {
		to := sql.NullString{String: move.To.column(), Valid: move.To != Slot{}}
		if _, err := tx.ExecContext(ctx, `INSERT INTO moves VALUES (?, ?)`, move.From.column(), to); err != nil {
			return err
		}
	}
	_, err := tx.ExecContext(ctx, `
		CREATE TEMP TABLE moved_values AS
			SELECT new, key, value FROM moves JOIN settings ON expert = old WHERE new IS NOT NULL ORDER BY moves.rowid;
		CREATE TEMP TABLE moved_changes AS
			SELECT new, key, max(changed_at) FROM moves JOIN setting_changes ON expert = old
			WHERE new IS NOT NULL GROUP BY new, key;
		DELETE FROM settings WHERE expert IN (SELECT old FROM moves);
		DELETE FROM setting_changes WHERE expert IN (SELECT old FROM moves);
		REPLACE INTO settings SELECT * FROM moved_values ORDER BY rowid;
		REPLACE INTO setting_changes SELECT * FROM moved_changes;
		DROP TABLE moves; DROP TABLE moved_values; DROP TABLE moved_changes`)
	return err
}

// Upgrade moves the values that an earlier release stored to the Slots that they have now, once. It knows
// them by having no date, and gives them the earliest. It calls moves only if there are such values.
func (ss Settings) Upgrade(ctx context.Context, moves func() ([]SlotMove, error)) error {
	const query = `SELECT EXISTS (SELECT 1 FROM settings) AND NOT EXISTS (SELECT 1 FROM setting_changes)`
	var undated bool
	if err := ss.store.db.QueryRowContext(ctx, query).Scan(&undated); err != nil || !undated {
		return err
	}
	due, err := moves()
	if err != nil {
		return err
	}
	return ss.store.transact(ctx, func(tx *sql.Tx) error {
		if err := tx.QueryRowContext(ctx, query).Scan(&undated); err != nil || !undated { // another process was first
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO setting_changes SELECT expert, key, 0 FROM settings`); err != nil {
			return err
		}
		return moveSettings(ctx, tx, due)
	})
}

// mergeSettings takes a setting from the attached source if this database knows nothing of it, or if the
// source changed it later. A change that is dated in the future is not taken to be later. If both are
// from before changes were dated, and this one has lost nothing (:whole), a value that it lacks stays unset.
const mergeSettings = `
	CREATE TEMP TABLE taken AS
		SELECT expert, key, theirs.value, their_change.changed_at
		FROM (SELECT expert, key FROM source.settings UNION SELECT expert, key FROM source.setting_changes)
			LEFT JOIN source.settings theirs USING (expert, key)
			LEFT JOIN source.setting_changes their_change USING (expert, key)
			LEFT JOIN main.settings ours USING (expert, key)
			LEFT JOIN main.setting_changes our_change USING (expert, key)
		WHERE iif(ours.value IS NULL AND our_change.changed_at IS NULL,
			NOT (:whole AND (SELECT undated FROM main.self) AND (SELECT undated FROM source.self)),
			their_change.changed_at BETWEEN ifnull(our_change.changed_at, 0) + 1 AND :now);
	DELETE FROM main.settings WHERE (expert, key) IN (SELECT expert, key FROM taken);
	INSERT INTO main.settings SELECT expert, key, value FROM taken WHERE value IS NOT NULL;
	REPLACE INTO main.setting_changes SELECT expert, key, changed_at FROM taken WHERE changed_at IS NOT NULL;
	DROP TABLE taken`

// A StoredSetting is the value that one Slot has for one key.
type StoredSetting struct {
	Slot

	Key   string
	Value skills.Value
}

func (ss Settings) all(ctx context.Context) (settings []StoredSetting, _ error) {
	const query = `
		SELECT json_group_array(json_object(
			'Expert', substr(expert, 1, at - 1), 'Generation', max(1, CAST(substr(expert, at + 1) AS INTEGER)),
			'Key', key, 'Value', json(value)))
		FROM (SELECT *, instr(expert || '@', '@') AS at FROM settings)`
	err := ss.store.queryJSON(ctx, &settings, query)
	return settings, err
}
