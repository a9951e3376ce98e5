package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// backedUp names the tables that a backup holds. The others belong to one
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
	if _, err := os.Stat(filepath.Join(dir, fileName)); err != nil {
		return fmt.Errorf("the backup has no %s; use another", fileName)
	}
	backup, err := Open(ctx, dir)
	if err != nil {
		return fmt.Errorf("read the backup: %w", err)
	}
	return errors.Join(backup.Verify(ctx), backup.Close())
}

// Recover stores what the backup in dir holds, in one transaction. Other rows stay.
func (s *Store) Recover(ctx context.Context, dir string) error {
	if err := CheckBackup(ctx, dir); err != nil {
		return err
	}
	return s.copyFrom(ctx, filepath.Join(dir, fileName))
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
	return tx.Commit()
}

// Verify has SQLite read the whole database, and returns the first damage that it finds.
func (s *Store) Verify(ctx context.Context) error {
	var verdict string
	if err := s.db.QueryRowContext(ctx, `PRAGMA integrity_check(1)`).Scan(&verdict); err != nil {
		return fmt.Errorf("%s: %w", fileName, err)
	} else if verdict != "ok" {
		return fmt.Errorf("%s: %s", fileName, verdict)
	}
	return nil
}
