package state

import (
	"context"
	"database/sql"
	"time"

	"amux/runtime/turn"
)

// Retention finds and deletes the records that have not been used for a long time.
type Retention struct{ store *Store }

// Retention returns the Retention of s.
func (s *Store) Retention() Retention { return Retention{s} }

// Touch records when a Session was last used.
func (r Retention) Touch(ctx context.Context, id turn.SessionID, used time.Time) error {
	_, err := r.store.db.ExecContext(ctx, `UPDATE sessions SET used_at = max(min(used_at, ?), ?) WHERE id = ?`,
		time.Now().UnixMilli(), used.UnixMilli(), id)
	return err
}

// clampFutureTimes brings back to now what was dated by a clock that has since been set back. Otherwise such
// a Session would never count as idle, and would be resumed in place of a later one.
func clampFutureTimes(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `
		UPDATE sessions SET used_at = :now WHERE used_at > :now;
		UPDATE tasks SET updated_at = :now WHERE updated_at > :now;
		UPDATE kept_workspaces SET kept_at = :now WHERE kept_at > :now`, sql.Named("now", time.Now().UnixMilli()))
	return err
}

// KeepWorkspace records that the workspace of a Session or a run is kept from now on.
func (r Retention) KeepWorkspace(ctx context.Context, id turn.SessionID) error {
	_, err := r.store.db.ExecContext(ctx, `REPLACE INTO kept_workspaces VALUES (?, ?)`, id, time.Now().UnixMilli())
	return err
}

// KeptWorkspaces returns those that were kept at cutoff or before.
func (r Retention) KeptWorkspaces(ctx context.Context, cutoff time.Time) (ids []turn.SessionID, err error) {
	err = r.store.queryJSON(ctx, &ids, `SELECT json_group_array(session) FROM kept_workspaces WHERE kept_at <= ?`, cutoff.UnixMilli())
	return ids, err
}

// DeleteWorkspace records that a workspace is no longer kept.
func (r Retention) DeleteWorkspace(ctx context.Context, id turn.SessionID) error {
	_, err := r.store.db.ExecContext(ctx, `DELETE FROM kept_workspaces WHERE session = ?`, id)
	return err
}

// Count returns how many Sessions are stored.
func (r Retention) Count(ctx context.Context) (n int, err error) {
	err = r.store.db.QueryRowContext(ctx, `SELECT count(*) FROM sessions`).Scan(&n)
	return n, err
}

// Unused returns the Sessions that were last used before cutoff.
func (r Retention) Unused(ctx context.Context, cutoff time.Time) (ids []turn.SessionID, err error) {
	rows, err := r.store.db.QueryContext(ctx, `SELECT id FROM sessions WHERE used_at < ?`, cutoff.UnixMilli())
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var id turn.SessionID
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, rows.Err()
}

// UsedSince reports whether a Session has been used at or after cutoff.
func (r Retention) UsedSince(ctx context.Context, id turn.SessionID, cutoff time.Time) (used bool, err error) {
	err = r.store.db.QueryRowContext(ctx, `SELECT count(*) FROM sessions WHERE id = ? AND used_at >= ?`, id, cutoff.UnixMilli()).Scan(&used)
	return used, err
}

// Prune deletes the Tasks, verdicts, races and anchors from before cutoff that no stored Session needs,
// and what the suggestions that were closed before then quote.
//
// An anchor is needed while its thread has a Session; a conversation's key ends in a colon and
// the thread's root. Outside threads, where the root is empty, only a preview's anchor is needed:
// without it, a reply that quotes the old preview could confirm a newer one.
func (r Retention) Prune(ctx context.Context, cutoff time.Time) error {
	for _, statement := range []string{
		`DELETE FROM tasks WHERE updated_at < ? AND record ->> 'session' NOT IN (SELECT id FROM sessions)`,
		`DELETE FROM verdicts WHERE saved_at < ? AND tree NOT IN (SELECT ifnull(consent ->> '$.shown.tree', '') FROM sessions)`,
		`DELETE FROM races WHERE saved_at < ? AND tree NOT IN (SELECT ifnull(consent ->> '$.shown.tree', '') FROM sessions)`,
		`UPDATE suggestions SET record = json_remove(record, '$.question', '$.answer', '$.material')
			WHERE status != 'open' AND decided_at < ? AND record -> 'question' IS NOT NULL`,
		`DELETE FROM anchors WHERE sent_at < ? AND (root || preview = '' OR root NOT IN (
			SELECT substr(conversation, length(rtrim(conversation, replace(conversation, ':', ''))) + 1) FROM sessions))`,
	} {
		if _, err := r.store.db.ExecContext(ctx, statement, cutoff.UnixMilli()); err != nil {
			return err
		}
	}
	return nil
}
