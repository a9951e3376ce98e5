package state

import (
	"context"
	"database/sql"
	"errors"
)

// A SlotMove says where the settings of a Slot belong. The zero To is nowhere.
type SlotMove struct{ From, To Slot }

// MoveBackupSettings makes all the moves at once in the backup in dir, which CheckBackup has passed.
// Where two lead to one Slot, the later overrides the earlier.
func MoveBackupSettings(ctx context.Context, dir string, moves []SlotMove) error {
	backup, err := Open(ctx, dir)
	if err != nil {
		return err
	}
	err = backup.transact(ctx, func(tx *sql.Tx) error {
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
				SELECT new, key, max(changed_at) FROM moves JOIN setting_changes ON expert = old WHERE new IS NOT NULL GROUP BY new, key;
			DELETE FROM settings WHERE expert IN (SELECT old FROM moves);
			DELETE FROM setting_changes WHERE expert IN (SELECT old FROM moves);
			REPLACE INTO settings SELECT * FROM moved_values ORDER BY rowid;
			REPLACE INTO setting_changes SELECT * FROM moved_changes`)
		return err
	})
	return errors.Join(err, backup.Close())
}
