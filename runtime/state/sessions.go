package state

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"amux/gitops"
	"amux/runtime/consent"
	"amux/runtime/turn"
	"amux/skills"
)

// A Session is the record from which the hub resumes one. The agent keeps its own history.
type Session struct {
	ID           turn.SessionID
	Conversation string
	Expert       skills.Ref
	Revision     gitops.Revision // empty until its first launch
	BeganBy      string          // the sender who began its conversation
	AgentSession string          // the agent's own id for its thread with owners, to resume by
	ToldOf       string          // the digest of the newer expert that it was last told of
	Chosen       bool            // an owner chose Expert, so members may talk to it here
	Threads      Threads
}

// Answered reports whether the Session's agent has been prompted before.
func (s Session) Answered() bool { return s.AgentSession != "" || s.Threads.Members.AgentSession != "" }

// Threads records a Session's two conversations with its agent: one for owners' turns, and one for
// everybody else's, which holds nothing that an owner's tools fetched. It is stored as JSON.
type Threads struct {
	// Owners names the folder of the owners' thread. It is empty for their first.
	Owners  string        `json:"owners,omitempty"`
	Members MembersThread `json:"members,omitzero"`
	// MembersLast says that the members' thread gave the last answer. Whichever thread
	// did not has been told of the exchanges up to number Heard.
	MembersLast bool `json:"members_last,omitempty"`
	Heard       int  `json:"heard,omitempty"`
	// Writers passes to the conversation's next Session. It is recorded only where the readers are unknown.
	Writers Writers `json:"writers,omitzero"`
}

// Writers says who has written in a conversation.
type Writers struct {
	Owner  bool `json:"owner,omitempty"`
	Member bool `json:"member,omitempty"`
	Bot    bool `json:"bot,omitempty"`
}

// With adds a role.
func (w Writers) With(role turn.Role) Writers {
	return Writers{w.Owner || role == turn.Owner, w.Member || role == turn.Member, w.Bot || role == turn.Bot}
}

// PrivateTo reports whether what is posted for this role reaches nobody else. Automatic input
// does not make an owner's chat a group, but only a chat that a member has to themselves is private to them.
func (w Writers) PrivateTo(role turn.Role) bool {
	return role == turn.Owner && !w.Member || role == turn.Member && !w.Owner && !w.Bot
}

// A MembersThread is the thread of everybody but owners.
type MembersThread struct {
	AgentSession string `json:"agent_session,omitempty"`
	// Expert and Revision take the place of the Session's, once those have been withdrawn from members.
	// The thread then has none of the exchanges up to number Since.
	Expert   skills.Ref      `json:"expert,omitzero"`
	Revision gitops.Revision `json:"revision,omitempty"`
	Since    int             `json:"since,omitempty"`
}

// Sessions holds each Session, and what it has been shown.
type Sessions struct{ store *Store }

// Sessions returns the Sessions of s.
func (s *Store) Sessions() Sessions { return Sessions{s} }

// Last returns the conversation's most recently used Session. Its ID is
// empty if there is none.
func (ss Sessions) Last(ctx context.Context, conversation string) (Session, error) {
	last := Session{Conversation: conversation}
	var expert, threads []byte
	err := ss.store.db.QueryRowContext(ctx, `
		SELECT id, expert, revision, began_by, agent_session, told_of, chosen, threads FROM sessions
		WHERE conversation = ? ORDER BY used_at DESC, rowid DESC LIMIT 1`, conversation,
	).Scan(&last.ID, &expert, &last.Revision, &last.BeganBy, &last.AgentSession, &last.ToldOf, &last.Chosen, &threads)
	if errors.Is(err, sql.ErrNoRows) {
		return Session{}, nil
	} else if err != nil {
		return Session{}, err
	}
	err = errors.Join(last.Expert.UnmarshalText(expert), json.Unmarshal(threads, &last.Threads))
	return last, err
}

// LastUsed returns when a conversation's Sessions were last used, or the zero time if it has none.
func (ss Sessions) LastUsed(ctx context.Context, conversation string) (time.Time, error) {
	var used sql.NullInt64
	err := ss.store.db.QueryRowContext(ctx, `SELECT max(used_at) FROM sessions WHERE conversation = ?`, conversation).Scan(&used)
	if err != nil || !used.Valid {
		return time.Time{}, err
	}
	return time.UnixMilli(used.Int64), nil
}

// Save stores session, as used just now.
func (ss Sessions) Save(ctx context.Context, session Session) error {
	threads, err := json.Marshal(session.Threads)
	if err != nil {
		return err
	}
	_, err = ss.store.db.ExecContext(ctx, `
		INSERT INTO sessions (id, conversation, expert, revision, began_by, agent_session, told_of, used_at, chosen, threads)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
		ON CONFLICT (id) DO UPDATE SET expert = ?3, revision = ?4, began_by = ?5, agent_session = ?6, told_of = ?7, used_at = ?8,
			chosen = ?9, threads = ?10`,
		session.ID, session.Conversation, session.Expert.String(), session.Revision,
		session.BeganBy, session.AgentSession, session.ToldOf, time.Now().UnixMilli(), session.Chosen, string(threads))
	return err
}

// Delete forgets a Session, and what it was shown.
func (ss Sessions) Delete(ctx context.Context, id turn.SessionID) error {
	_, err := ss.store.db.ExecContext(ctx, `DELETE FROM sessions WHERE id = ?`, id)
	return err
}

// Consent returns what a stored Session has been shown.
func (ss Sessions) Consent(ctx context.Context, id turn.SessionID) (consent.State, error) {
	var shown consent.State
	err := ss.store.queryJSON(ctx, &shown, `SELECT consent FROM sessions WHERE id = ?`, id)
	return shown, err
}

// SaveConsent records what a stored Session has been shown.
func (ss Sessions) SaveConsent(ctx context.Context, id turn.SessionID, shown consent.State) error {
	encoded, err := json.Marshal(shown)
	if err != nil {
		return err
	}
	_, err = ss.store.db.ExecContext(ctx, `UPDATE sessions SET consent = ? WHERE id = ?`, string(encoded), id)
	return err
}

// Touch records when a Session was last used.
func (ss Sessions) Touch(ctx context.Context, id turn.SessionID, used time.Time) error {
	_, err := ss.store.db.ExecContext(ctx, `UPDATE sessions SET used_at = max(min(used_at, ?), ?) WHERE id = ?`,
		time.Now().UnixMilli(), used.UnixMilli(), id)
	return err
}

// Count returns how many Sessions are stored.
func (ss Sessions) Count(ctx context.Context) (n int, err error) {
	err = ss.store.db.QueryRowContext(ctx, `SELECT count(*) FROM sessions`).Scan(&n)
	return n, err
}

// Unused returns the Sessions that were last used before cutoff.
func (ss Sessions) Unused(ctx context.Context, cutoff time.Time) (ids []turn.SessionID, err error) {
	err = ss.store.queryJSON(ctx, &ids, `SELECT json_group_array(id) FROM sessions WHERE used_at < ?`, cutoff.UnixMilli())
	return ids, err
}

// UsedSince reports whether a Session has been used at or after cutoff.
func (ss Sessions) UsedSince(ctx context.Context, id turn.SessionID, cutoff time.Time) (used bool, err error) {
	err = ss.store.db.QueryRowContext(ctx,
		`SELECT count(*) FROM sessions WHERE id = ? AND used_at >= ?`, id, cutoff.UnixMilli()).Scan(&used)
	return used, err
}

// PruneOrphans deletes the Tasks, verdicts, races and anchors from before cutoff that no stored Session needs,
// and what the suggestions that were closed before then quote.
//
// An anchor is needed while its thread has a Session; a conversation's key ends in a colon and
// the thread's root. Outside threads, where the root is empty, only a preview's anchor is needed:
// without it, a reply that quotes the old preview could confirm a newer one.
func (ss Sessions) PruneOrphans(ctx context.Context, cutoff time.Time) error {
	for _, statement := range []string{
		`DELETE FROM tasks WHERE updated_at < ? AND record ->> 'session' NOT IN (SELECT id FROM sessions)`,
		`DELETE FROM verdicts WHERE saved_at < ? AND tree NOT IN (SELECT ifnull(consent ->> '$.shown.tree', '') FROM sessions)`,
		`DELETE FROM races WHERE saved_at < ? AND tree NOT IN (SELECT ifnull(consent ->> '$.shown.tree', '') FROM sessions)`,
		`UPDATE suggestions SET record = json_remove(record, '$.question', '$.answer', '$.material')
			WHERE status != 'open' AND decided_at < ? AND record -> 'question' IS NOT NULL`,
		`DELETE FROM anchors WHERE sent_at < ? AND (root || preview = '' OR root NOT IN (
			SELECT substr(conversation, length(rtrim(conversation, replace(conversation, ':', ''))) + 1) FROM sessions))`,
	} {
		if _, err := ss.store.db.ExecContext(ctx, statement, cutoff.UnixMilli()); err != nil {
			return err
		}
	}
	return nil
}

// keptExchanges is how many of its latest exchanges a Session keeps.
const keptExchanges = 20

// Exchanges holds the latest questions and answers of each stored Session.
type Exchanges struct{ store *Store }

// Exchanges returns the Exchanges of s.
func (s *Store) Exchanges() Exchanges { return Exchanges{s} }

// Add numbers and stores a Session's next exchange, without waiting for the disk.
func (x Exchanges) Add(session turn.SessionID, exchange turn.Exchange, failed func(error)) {
	x.store.background.add(func(ctx context.Context, tx *sql.Tx) error {
		record, err := json.Marshal(exchange)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `
			INSERT INTO exchanges SELECT ?1, id, (SELECT ifnull(max(number), 0) + 1 FROM exchanges WHERE session = ?2), ?3
			FROM sessions WHERE id = ?2`, exchange.Turn, session, string(record))
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `
			DELETE FROM exchanges WHERE session = ?1 AND number <= (SELECT max(number) FROM exchanges WHERE session = ?1) - ?2`,
			session, keptExchanges)
		return err
	}, failed)
}

// Of returns the exchanges that a Session keeps, oldest first.
func (x Exchanges) Of(ctx context.Context, session turn.SessionID) (exchanges []turn.Exchange, err error) {
	if err := x.store.background.wait(ctx); err != nil {
		return nil, err
	}
	err = x.store.queryJSON(ctx, &exchanges, `
		SELECT json_group_array(json_set(record, '$.number', number) ORDER BY number) FROM exchanges WHERE session = ?`, session)
	return exchanges, err
}

// KeptWorkspaces records the workspaces that outlive their Session or run.
type KeptWorkspaces struct{ store *Store }

// KeptWorkspaces returns the KeptWorkspaces of s.
func (s *Store) KeptWorkspaces() KeptWorkspaces { return KeptWorkspaces{s} }

// Add records that the workspace of a Session or a run is kept from now on.
func (k KeptWorkspaces) Add(ctx context.Context, id turn.SessionID) error {
	_, err := k.store.db.ExecContext(ctx, `REPLACE INTO kept_workspaces VALUES (?, ?)`, id, time.Now().UnixMilli())
	return err
}

// Before returns those that were kept at cutoff or before.
func (k KeptWorkspaces) Before(ctx context.Context, cutoff time.Time) (ids []turn.SessionID, err error) {
	err = k.store.queryJSON(ctx, &ids,
		`SELECT json_group_array(session) FROM kept_workspaces WHERE kept_at <= ?`, cutoff.UnixMilli())
	return ids, err
}

// Delete records that a workspace is no longer kept.
func (k KeptWorkspaces) Delete(ctx context.Context, id turn.SessionID) error {
	_, err := k.store.db.ExecContext(ctx, `DELETE FROM kept_workspaces WHERE session = ?`, id)
	return err
}
