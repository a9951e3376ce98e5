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

// EditBackup checks and migrates the backup in dir, and calls edit with its Settings.
func EditBackup(ctx context.Context, dir string, edit func(Settings) error) error {
	if err := CheckBackup(ctx, dir); err != nil {
		return err
	}
	backup, err := Open(ctx, dir)
	if err != nil {
		return err
	}
	return errors.Join(edit(backup.Settings()), backup.Close())
}
