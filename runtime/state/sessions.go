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

// A Session is what amux remembers of one, apart from its agent's own history.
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
	// MembersLast says which thread gave the last answer. The other has heard the exchanges up to number Heard.
	MembersLast bool `json:"members_last,omitempty"`
	Heard       int  `json:"heard,omitempty"`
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
	var (
		encoded []byte
		shown   consent.State
	)
	if err := ss.store.db.QueryRowContext(ctx, `SELECT consent FROM sessions WHERE id = ?`, id).Scan(&encoded); err != nil {
		return shown, err
	}
	err := json.Unmarshal(encoded, &shown)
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
