package pipeline

import (
	"context"

	"amux/gitops"
	"amux/runtime/consent"
	"amux/runtime/state"
)

const suggesterTrailer = "Amux-Suggested-By"

// credit returns the trailer that names who suggested a change, if their suggestion is still open.
func (p *Pipeline) credit(ctx context.Context, shown consent.Shown) ([]gitops.Trailer, error) {
	if shown.Suggestion == 0 {
		return nil, nil
	}
	s, err := p.Store.Suggestions().Get(ctx, shown.Suggestion)
	if s.Status != state.SuggestionOpen {
		return nil, err
	}
	return []gitops.Trailer{{Key: suggesterTrailer, Value: s.From}}, nil
}
