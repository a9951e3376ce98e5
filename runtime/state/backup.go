package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// merges copy what a backup holds from the attached source. The other tables belong to one
// installation: its Sessions, its Tasks, its messages and its keys.
var merges = []string{mergeSettings, mergeSuggestions, mergeUsage, mergeTestResults}

// Backup makes a database in the folder dir that holds what is backed up, as of one moment.
func (s *Store) Backup(ctx context.Context, dir string) error {
	backup, err := Open(ctx, dir)
	if err != nil {
		return err
	}
	return errors.Join(backup.copyFrom(ctx, s.path, false), backup.Close(), os.Remove(backup.path+".lock"))
}

// CheckBackup checks the database that Backup made in dir, and brings its schema up to date.
func CheckBackup(ctx context.Context, dir string) error {
	_, err := BackupSettings(ctx, dir)
	return err
}

// BackupSettings checks and migrates the backup in dir, and returns the settings that it holds.
func BackupSettings(ctx context.Context, dir string) ([]StoredSetting, error) {
	backup, err := openFile(ctx, filepath.Join(dir, fileName), func(string) error { return errors.New("it is missing or empty") })
	if err != nil {
		return nil, fmt.Errorf("the backup's %s cannot be read (%s); use another backup", fileName, err.Error())
	}
	defer backup.Close()
	if err := backup.Verify(ctx); err != nil {
		return nil, fmt.Errorf("the backup's %s cannot be read (%s); use another backup", fileName, err.Error())
	}
	return backup.Settings().all(ctx)
}

// BackupIsEmpty reports whether the backup in dir holds nothing that a lost database would have held.
func BackupIsEmpty(ctx context.Context, dir string) (bool, error) {
	if settings, err := BackupSettings(ctx, dir); err != nil || len(settings) > 0 {
		return false, err
	}
	backup, err := Open(ctx, dir)
	if err != nil {
		return false, err
	}
	defer backup.Close()
	var empty bool
	err = backup.db.QueryRowContext(ctx,
		`SELECT NOT EXISTS (SELECT 1 FROM suggestions UNION ALL SELECT 1 FROM usage UNION ALL SELECT 1 FROM test_results)`).Scan(&empty)
	return empty, err
}

// Recover adds what the backup in dir holds to what is stored, in one transaction, and then
// removes any record of a loss. A setting that has been set or unset since stays so.
func (s *Store) Recover(ctx context.Context, dir string) error {
	if err := CheckBackup(ctx, dir); err != nil {
		return err
	}
	if err := s.copyFrom(ctx, filepath.Join(dir, fileName), Loss(filepath.Dir(s.path)) == nil); err != nil {
		return err
	}
	return s.AcceptLoss()
}

// NotRecovered returns the settings of the backup in dir that s lacks, or has another value for.
func (s *Store) NotRecovered(ctx context.Context, dir string) ([]StoredSetting, error) {
	backedUp, err := BackupSettings(ctx, dir)
	if err != nil {
		return nil, err
	}
	stored, err := s.Settings().all(ctx)
	return slices.DeleteFunc(backedUp, func(one StoredSetting) bool { return slices.Contains(stored, one) }), err
}

// copyFrom runs the merges on a database with the same schema. whole says that s has lost nothing.
func (s *Store) copyFrom(ctx context.Context, path string, whole bool) error {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, `ATTACH ? AS source`, path); err != nil {
		return err
	}
	defer func() { _, _ = conn.ExecContext(context.WithoutCancel(ctx), `DETACH source`) }()
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	for _, merge := range merges {
		if _, err := tx.ExecContext(ctx, merge, sql.Named("now", time.Now().UnixMilli()), sql.Named("whole", whole)); err != nil {
			return err
		}
	}
	return tx.Commit()
}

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
				SELECT new, key, max(changed_at) FROM moves JOIN setting_changes ON expert = old
				WHERE new IS NOT NULL GROUP BY new, key;
			DELETE FROM settings WHERE expert IN (SELECT old FROM moves);
			DELETE FROM setting_changes WHERE expert IN (SELECT old FROM moves);
			REPLACE INTO settings SELECT * FROM moved_values ORDER BY rowid;
			REPLACE INTO setting_changes SELECT * FROM moved_changes`)
		return err
	})
	return errors.Join(err, backup.Close())
}
