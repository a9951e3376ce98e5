package state

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
)

// A Worker is a machine that may join this home's server.
type Worker struct {
	Name   string
	Digest string // of its credential, which is not kept
	Online bool   // as the server last saw it
}

// Workers holds every enrolled Worker.
type Workers struct{ store *Store }

// Workers returns the Workers of s.
func (s *Store) Workers() Workers { return Workers{s} }

// Add enrols a worker. It reports false if the name is taken.
func (ws Workers) Add(ctx context.Context, name, digest string) (bool, error) {
	return anyRow(ws.store.db.ExecContext(ctx, `INSERT OR IGNORE INTO workers (name, digest) VALUES (?, ?)`, name, digest))
}

// Delete removes a worker, and reports false if there is none. Its Stays remain on
// record, since a new token for the same machine finds them there.
func (ws Workers) Delete(ctx context.Context, name string) (bool, error) {
	return anyRow(ws.store.db.ExecContext(ctx, `DELETE FROM workers WHERE name = ?`, name))
}

// All returns every worker, by name.
func (ws Workers) All(ctx context.Context) ([]Worker, error) {
	rows, err := ws.store.db.QueryContext(ctx, `SELECT name, digest, online FROM workers ORDER BY name`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var workers []Worker
	for rows.Next() {
		var w Worker
		if err := rows.Scan(&w.Name, &w.Digest, &w.Online); err != nil {
			return nil, err
		}
		workers = append(workers, w)
	}
	return workers, rows.Err()
}

// SetOnline records that the workers with these digests are online, and no others.
func (ws Workers) SetOnline(ctx context.Context, digests []string) error {
	list, err := json.Marshal(append([]string{}, digests...))
	if err != nil {
		return err
	}
	_, err = ws.store.db.ExecContext(ctx, `UPDATE workers SET online = digest IN (SELECT value FROM json_each(?))`, string(list))
	return err
}

// A Stay says that a Session has been launched on a worker, which therefore holds its files.
type Stay struct{ Session, Worker string }

// Stays records which workers hold something of each Session.
type Stays struct{ store *Store }

// Stays returns the Stays of s.
func (s *Store) Stays() Stays { return Stays{s} }

// Begin records that a Session is about to be launched on a worker.
func (ss Stays) Begin(ctx context.Context, stay Stay) error {
	// Replacing gives the row the highest rowid.
	_, err := ss.store.db.ExecContext(ctx, `INSERT OR REPLACE INTO worker_sessions (session, worker) VALUES (?, ?)`,
		stay.Session, stay.Worker)
	return err
}

// LastWorker returns the worker that a Session was last launched on, if any.
func (ss Stays) LastWorker(ctx context.Context, session string) (worker string, err error) {
	err = ss.store.db.QueryRowContext(ctx,
		`SELECT worker FROM worker_sessions WHERE session = ? ORDER BY rowid DESC LIMIT 1`, session).Scan(&worker)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return worker, err
}

// WorkersOf returns the workers that hold something of a Session.
func (ss Stays) WorkersOf(ctx context.Context, session string) (workers []string, err error) {
	err = ss.store.queryJSON(ctx, &workers, `SELECT json_group_array(worker) FROM worker_sessions WHERE session = ?`, session)
	return workers, err
}

// End records that the workers of a Session are to forget it.
func (ss Stays) End(ctx context.Context, session string) error {
	_, err := ss.store.db.ExecContext(ctx, `UPDATE worker_sessions SET ended = 1 WHERE session = ?`, session)
	return err
}

// Ended returns the Sessions that a worker has yet to forget.
func (ss Stays) Ended(ctx context.Context, worker string) ([]Stay, error) {
	rows, err := ss.store.db.QueryContext(ctx, `SELECT session FROM worker_sessions WHERE ended AND worker = ?`, worker)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var stays []Stay
	for rows.Next() {
		stay := Stay{Worker: worker}
		if err := rows.Scan(&stay.Session); err != nil {
			return nil, err
		}
		stays = append(stays, stay)
	}
	return stays, rows.Err()
}

// Delete records that a worker has forgotten a Session.
func (ss Stays) Delete(ctx context.Context, stay Stay) error {
	_, err := ss.store.db.ExecContext(ctx,
		`DELETE FROM worker_sessions WHERE session = ? AND worker = ?`, stay.Session, stay.Worker)
	return err
}
