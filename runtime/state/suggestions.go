package state

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// A Suggestion is what someone found wrong with an expert. All of its text is untrusted.
type Suggestion struct {
	Number int              `json:"number"`
	Expert skills.Ref       `json:"expert"`
	From   string           `json:"from"` // the sender's ID
	Text   string           `json:"text"`
	Status SuggestionStatus `json:"status"`
	Reason string           `json:"reason,omitempty"` // the owner's, for dismissing it

	// It is about this exchange, if the Session had one.
	Question string          `json:"question"`
	AskedBy  string          `json:"asked_by,omitempty"` // set if an owner took the exchange from the Activity
	Answer   string          `json:"answer"`
	Turn     turn.ID         `json:"turn,omitempty"`
	Revision gitops.Revision `json:"revision"`
	Labels   skills.Labels   `json:"labels,omitempty"`

	Material     string    `json:"material,omitempty"` // what its message quoted or attached
	Conversation string    `json:"conversation"`       // the Key of the one that it was made in
	Private      bool      `json:"private"`            // whether the exchange's conversation is private
	Made         time.Time `json:"made"`
}

// A SuggestionStatus says what has become of a Suggestion.
type SuggestionStatus string

// The statuses.
const (
	SuggestionOpen      SuggestionStatus = "open"
	SuggestionPublished SuggestionStatus = "published"
	SuggestionDismissed SuggestionStatus = "dismissed"
	// SuggestionWithdrawn is an emptied one. Its row stays, so that neither its number nor, from a backup, its words come back.
	SuggestionWithdrawn SuggestionStatus = "withdrawn"
)

// Suggestions holds every Suggestion, and who has been told of it.
type Suggestions struct{ store *Store }

// Suggestions returns the Suggestions of s.
func (s *Store) Suggestions() Suggestions { return Suggestions{s} }

// Add stores an open suggestion and returns its number, unless its sender has maxOpen open.
// If tellOwners is set, Unannounced returns it until they have been told.
func (ss Suggestions) Add(ctx context.Context, s Suggestion, maxOpen int, tellOwners bool) (number int, err error) {
	record, err := json.Marshal(s)
	if err != nil {
		return 0, err
	}
	err = ss.store.transact(ctx, func(tx *sql.Tx) error {
		var open int
		const count = `SELECT count(*) FROM suggestions WHERE sender = ? AND status = 'open'`
		if err := tx.QueryRowContext(ctx, count, s.From).Scan(&open); err != nil {
			return err
		} else if open >= maxOpen {
			return refusal.New(refusal.TooLarge, "You have %d open suggestions, so this one was not stored. "+
				"Send it again once an owner has answered some.", open)
		}
		return tx.QueryRowContext(ctx, `
			INSERT INTO suggestions (id, sender, conversation, record, owners_told_at)
			VALUES (?, ?, ?, ?, iif(?, 0, -1)) RETURNING number`,
			rand.Text(), s.From, s.Conversation, string(record), tellOwners).Scan(&number)
	})
	return number, err
}

func (ss Suggestions) where(ctx context.Context, condition string, args ...any) (found []Suggestion, err error) {
	err = ss.store.queryJSON(ctx, &found, `
		SELECT json_group_array(json_set(record, '$.number', number, '$.status', status, '$.reason', reason) ORDER BY number)
		FROM suggestions WHERE `+condition, args...)
	return found, err
}

// All returns every suggestion that was not withdrawn, oldest first.
func (ss Suggestions) All(ctx context.Context) ([]Suggestion, error) {
	return ss.where(ctx, `status != 'withdrawn'`)
}

// PrivateQuestions returns the questions of the suggestions, by number, that anyone but one sender asked in private.
func (ss Suggestions) PrivateQuestions(ctx context.Context, except string) (questions map[int]string, err error) {
	err = ss.store.queryJSON(ctx, &questions, `
		SELECT json_group_object(CAST(number AS TEXT), record ->> 'question') FROM suggestions
		WHERE ifnull(record ->> 'asked_by', sender) != ? AND record ->> 'private' AND record ->> 'question' != ''`, except)
	return questions, err
}

// Reword gives an open suggestion the text and material of s, and reports whether it was open.
// If tellOwners is set, Unannounced returns it again.
func (ss Suggestions) Reword(ctx context.Context, s Suggestion, tellOwners bool) (bool, error) {
	return anyRow(ss.store.db.ExecContext(ctx, `
		UPDATE suggestions SET record = json_set(record, '$.text', ?, '$.material', ?), owners_told_at = iif(?, 0, -1)
		WHERE number = ? AND status = 'open'`, s.Text, s.Material, tellOwners, s.Number))
}

// Withdraw empties an open suggestion, and reports whether it was open. Nobody is told.
func (ss Suggestions) Withdraw(ctx context.Context, number int) (bool, error) {
	return anyRow(ss.store.db.ExecContext(ctx, `
		UPDATE suggestions SET status = 'withdrawn', record = '{}', sender = '', sender_told = 1
		WHERE number = ? AND status = 'open'`, number))
}

// Open returns the open suggestions, oldest first.
func (ss Suggestions) Open(ctx context.Context) ([]Suggestion, error) {
	return ss.where(ctx, `status = 'open'`)
}

// About returns the suggestions that a sender has made about one exchange.
func (ss Suggestions) About(ctx context.Context, exchange turn.ID, sender string) ([]Suggestion, error) {
	return ss.where(ctx, `sender = ? AND record ->> 'turn' = ?`, sender, exchange)
}

// Get returns a suggestion. Its Number is zero if there is none.
func (ss Suggestions) Get(ctx context.Context, number int) (Suggestion, error) {
	found, err := ss.where(ctx, `number = ?`, number)
	if len(found) == 0 {
		return Suggestion{}, err
	}
	return found[0], err
}

// A Publishing marks a suggestion whose change is about to be committed, so that it can be closed after a crash.
type Publishing struct {
	Number  int             `json:"number"`
	Preview turn.PreviewID  `json:"preview"`
	Base    gitops.Revision `json:"base"`
}

// MarkPublishing records p, in place of any earlier one for its suggestion.
func (ss Suggestions) MarkPublishing(ctx context.Context, p Publishing) error {
	_, err := ss.store.db.ExecContext(ctx, `
		UPDATE suggestions SET record = json_set(record, '$.publishing', json_object('preview', ?, 'base', ?))
		WHERE number = ?`, p.Preview, p.Base, p.Number)
	return err
}

// StillPublishing returns the marks of the suggestions that are still open.
func (ss Suggestions) StillPublishing(ctx context.Context) (found []Publishing, err error) {
	err = ss.store.queryJSON(ctx, &found, `
		SELECT json_group_array(json_set(record -> 'publishing', '$.number', number))
		FROM suggestions WHERE status = 'open' AND record -> 'publishing' IS NOT NULL`)
	return found, err
}

// Close gives a suggestion its last status, and reports whether it was open. Its sender is
// then to be told, unless they closed it themselves in the conversation where they made it.
func (ss Suggestions) Close(
	ctx context.Context, caller turn.Caller, number int, status SuggestionStatus, reason string,
) (bool, error) {
	return anyRow(ss.store.db.ExecContext(ctx, `
		UPDATE suggestions SET status = ?, reason = ?, decided_at = ?, sender_told = (sender = ? AND conversation = ?)
		WHERE number = ? AND status = 'open'`,
		status, reason, time.Now().UnixMilli(), caller.Sender.ID, caller.Conversation.Key, number))
}

// Unannounced returns the open suggestions that the owners have not been told of, from the
// conversations whose keys have this prefix. It returns none if they have been told of any
// between quiet and now. A later time is from a clock that has been set back.
func (ss Suggestions) Unannounced(ctx context.Context, prefix string, quiet time.Time) ([]Suggestion, error) {
	return ss.where(ctx, `owners_told_at = 0 AND status = 'open' AND instr(conversation, ?1) = 1
		AND NOT EXISTS (SELECT 1 FROM suggestions WHERE owners_told_at BETWEEN ?2 AND ?3 AND instr(conversation, ?1) = 1)`,
		prefix, quiet.UnixMilli(), time.Now().UnixMilli())
}

// MarkAnnounced records that the owners have just been told of those suggestions, up to a number.
func (ss Suggestions) MarkAnnounced(ctx context.Context, prefix string, upTo int) error {
	_, err := ss.store.db.ExecContext(ctx, `
		UPDATE suggestions SET owners_told_at = ? WHERE owners_told_at = 0 AND number <= ? AND instr(conversation, ?) = 1`,
		time.Now().UnixMilli(), upTo, prefix)
	return err
}

// Unanswered returns the suggestions that were closed since then and whose senders have not
// been told, from the conversations whose keys have this prefix.
func (ss Suggestions) Unanswered(ctx context.Context, prefix string, since time.Time) ([]Suggestion, error) {
	return ss.where(ctx, `NOT sender_told AND decided_at > ? AND instr(conversation, ?) = 1`, since.UnixMilli(), prefix)
}

// MarkAnswered records that a suggestion's sender has been told what became of it.
func (ss Suggestions) MarkAnswered(ctx context.Context, number int) error {
	_, err := ss.store.db.ExecContext(ctx, `UPDATE suggestions SET sender_told = 1 WHERE number = ?`, number)
	return err
}

// mergeSuggestions copies the suggestions that only the attached source has. Each keeps
// its number, unless another has that here.
const mergeSuggestions = `
	INSERT OR IGNORE INTO main.suggestions SELECT * FROM source.suggestions;
	INSERT OR IGNORE INTO main.suggestions
		SELECT NULL, id, sender, conversation, record, status, reason, decided_at, owners_told_at, sender_told
		FROM source.suggestions ORDER BY number`
