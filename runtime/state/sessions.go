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
	AgentSession string          // the agent's own id for it, to resume by
	ToldOf       string          // the digest of the newer expert that it was last told of
}

// LastSession returns the conversation's most recently used Session. Its ID is
// empty if there is none.
func (s *Store) LastSession(ctx context.Context, conversation string) (Session, error) {
	last := Session{Conversation: conversation}
	var expert []byte
	err := s.db.QueryRowContext(ctx, `
		SELECT id, expert, revision, began_by, agent_session, told_of FROM sessions
		WHERE conversation = ? ORDER BY used_at DESC, rowid DESC LIMIT 1`, conversation,
	).Scan(&last.ID, &expert, &last.Revision, &last.BeganBy, &last.AgentSession, &last.ToldOf)
	if errors.Is(err, sql.ErrNoRows) {
		return Session{}, nil
	} else if err != nil {
		return Session{}, err
	}
	err = last.Expert.UnmarshalText(expert)
	return last, err
}

// SaveSession stores session, as used just now.
func (s *Store) SaveSession(ctx context.Context, session Session) error {
	_, err := s.db.ExecContext(ctx, `
		INSERT INTO sessions (id, conversation, expert, revision, began_by, agent_session, told_of, used_at)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
		ON CONFLICT (id) DO UPDATE SET expert = ?3, revision = ?4, began_by = ?5, agent_session = ?6, told_of = ?7, used_at = ?8`,
		session.ID, session.Conversation, session.Expert.String(), session.Revision,
		session.BeganBy, session.AgentSession, session.ToldOf, time.Now().UnixMilli())
	return err
}

// DeleteSession forgets a Session, and what it was shown.
func (s *Store) DeleteSession(ctx context.Context, id turn.SessionID) error {
	_, err := s.db.ExecContext(ctx, `DELETE FROM sessions WHERE id = ?`, id)
	return err
}

// Consent returns what a stored Session has been shown.
func (s *Store) Consent(ctx context.Context, id turn.SessionID) (consent.State, error) {
	var (
		encoded []byte
		shown   consent.State
	)
	if err := s.db.QueryRowContext(ctx, `SELECT consent FROM sessions WHERE id = ?`, id).Scan(&encoded); err != nil {
		return shown, err
	}
	err := json.Unmarshal(encoded, &shown)
	return shown, err
}

// SaveConsent records what a stored Session has been shown.
func (s *Store) SaveConsent(ctx context.Context, id turn.SessionID, shown consent.State) error {
	encoded, err := json.Marshal(shown)
	if err != nil {
		return err
	}
	_, err = s.db.ExecContext(ctx, `UPDATE sessions SET consent = ? WHERE id = ?`, string(encoded), id)
	return err
}
