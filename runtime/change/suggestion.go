package change

import (
	"context"

	"amux/gitops"
	"amux/runtime/consent"
	"amux/runtime/state"
	"amux/runtime/turn"
)

const suggesterTrailer = "Amux-Suggested-By"

// credit returns the trailer that names who suggested a change, if their suggestion is still open.
// It records the preview with the suggestion, for CloseCommitted.
func (p *Pipeline) credit(ctx context.Context, shown consent.Shown) ([]gitops.Trailer, error) {
	if shown.Suggestion == 0 {
		return nil, nil
	}
	s, err := p.Store.Suggestions().Get(ctx, shown.Suggestion)
	if s.Status != state.SuggestionOpen {
		return nil, err
	}
	err = p.Store.Suggestions().MarkPublishing(ctx, state.Publishing{Number: s.Number, Preview: shown.ID, Base: shown.Base})
	return []gitops.Trailer{{Key: suggesterTrailer, Value: s.From}}, err
}

// CloseCommitted closes each suggestion whose change was committed by an amux that ended before it could.
func (p *Pipeline) CloseCommitted(ctx context.Context) error {
	marked, err := p.Store.Suggestions().StillPublishing(ctx)
	if err != nil {
		return err
	}
	for _, one := range marked {
		revision, err := p.Committed(ctx, one.Preview, one.Base)
		if revision != "" {
			_, err = p.Store.Suggestions().Close(ctx, turn.Caller{}, one.Number, state.SuggestionPublished, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}
