package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// backedUp names the tables that a backup holds, besides the suggestions. The others belong to one
// installation: its Sessions, its Tasks, its messages and its keys.
var backedUp = []string{"settings"}

// Backup makes a database in the folder dir that holds what is backed up, as of one moment.
func (s *Store) Backup(ctx context.Context, dir string) error {
	backup, err := Open(ctx, dir)
	if err != nil {
		return err
	}
	return errors.Join(backup.copyFrom(ctx, s.path), backup.Close(), os.Remove(backup.path+".lock"))
}

// CheckBackup checks the database that Backup made in dir, and brings its schema up to date.
func CheckBackup(ctx context.Context, dir string) error {
	_, err := BackupSettings(ctx, dir)
	return err
}

// BackupSettings is CheckBackup, and also returns the settings that the backup holds.
func BackupSettings(ctx context.Context, dir string) ([]StoredSetting, error) {
	backup, err := openFile(ctx, filepath.Join(dir, fileName), func(string) error { return errors.New("it is missing or empty") })
	if err != nil {
		return nil, fmt.Errorf("the backup's %s cannot be read (%s); use another backup", fileName, err.Error())
	}
	defer backup.Close()
	if err := backup.Verify(ctx); err != nil {
		return nil, fmt.Errorf("the backup's %s cannot be read (%s); use another backup", fileName, err.Error())
	}
	return backup.allSettings(ctx)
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
	suggestions, err := backup.Suggestions().All(ctx)
	return len(suggestions) == 0, err
}

// Recover stores what the backup in dir holds, in one transaction, and then
// removes any record of a loss. Other rows stay.
func (s *Store) Recover(ctx context.Context, dir string) error {
	if err := CheckBackup(ctx, dir); err != nil {
		return err
	}
	if err := s.copyFrom(ctx, filepath.Join(dir, fileName)); err != nil {
		return err
	}
	return s.AcceptLoss()
}

// copyFrom copies the tables that are backed up from a database with the same schema.
func (s *Store) copyFrom(ctx context.Context, path string) error {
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
	for _, table := range backedUp {
		if _, err := tx.ExecContext(ctx, fmt.Sprintf(`INSERT OR REPLACE INTO main.%[1]s SELECT * FROM source.%[1]s`, table)); err != nil {
			return err
		}
	}
	if _, err := tx.ExecContext(ctx, mergeSuggestions); err != nil {
		return err
	}
	return tx.Commit()
}
