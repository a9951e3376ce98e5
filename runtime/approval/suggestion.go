package approval

import (
	"context"
	"fmt"

	"amux/gitops"
	"amux/runtime/change"
	"amux/runtime/consent"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

// Take records that this turn's preview answers a suggestion. It also records that the
// Session's agent has read what carries these labels.
func (c *Call) Take(ctx context.Context, suggestion int, labels skills.Labels) error {
	c.turn.update(func(o *outcome) { o.suggestion = suggestion })
	if c.session.State().Read.Covers(labels) {
		return nil
	}
	return c.session.save(ctx, func(next *consent.State) { next.Read = next.Read.With(labels) })
}

// withSuggestion returns next, with the suggestion that it answers: the one that its turn
// took, or else that of the shown preview, if it refines that.
func (s *Session) withSuggestion(next consent.Shown, taken int) consent.Shown {
	shown := s.State().Shown
	next.Suggestion = taken
	if taken == 0 && next.Target == shown.Target && (next.Operation == turn.Edit || next.Operation == turn.Create) {
		next.Suggestion = shown.Suggestion
	}
	return next
}

// closeSuggestion records that the suggestion which a commit answers, if any, is published.
// The commit stands even if this fails.
func (c *Call) closeSuggestion(ctx context.Context, published consent.Shown) {
	if published.Suggestion == 0 {
		return
	}
	_, err := c.pipeline.Store.Suggestions().Close(context.WithoutCancel(ctx), c.caller,
		published.Suggestion, state.SuggestionPublished, "")
	if err != nil {
		c.turn.post(turn.Failure{Err: fmt.Errorf(
			"the change is published, but suggestion %d is still open; /dismiss closes it: %w", published.Suggestion, err)})
	}
}

const suggesterTrailer = "Amux-Suggested-By"

// commitWithCredit commits p, and names who suggested it if their suggestion is still open. It first
// records the preview with the suggestion, so that a later amux can close that if this one ends too soon.
func (c *Call) commitWithCredit(ctx context.Context, p *change.Proposal, shown consent.Shown) (gitops.Revision, error) {
	var credit []gitops.Trailer
	if shown.Suggestion != 0 {
		suggestions := c.pipeline.Store.Suggestions()
		s, err := suggestions.Get(ctx, shown.Suggestion)
		if s.Status == state.SuggestionOpen {
			credit = []gitops.Trailer{{Key: suggesterTrailer, Value: s.From}}
			err = suggestions.MarkPublishing(ctx, state.Publishing{Number: s.Number, Preview: shown.ID, Base: shown.Base})
		}
		if err != nil {
			return "", err
		}
	}
	return c.pipeline.Commit(ctx, c.caller, p, shown, credit...)
}
