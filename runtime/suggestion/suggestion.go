// Package suggestion carries what people find wrong with an answer to the owners, and
// from there to a change. It also counts their votes.
package suggestion

import (
	"context"
	"slices"
	"sync"

	"amux/gitops/refusal"
	"amux/runtime/authoring"
	"amux/runtime/hub"
	"amux/runtime/internal/access"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

// A Suggestion is what someone found wrong with an expert. All of its text is untrusted.
type Suggestion = state.Suggestion

// A Service handles the suggestions of one home.
type Service struct {
	editor *authoring.Editor
	hub    *hub.Hub

	couriers sync.Map // the channel that wakes each running Deliver
}

// New returns a Service. Only Take needs h.
func New(editor *authoring.Editor, h *hub.Hub) *Service { return &Service{editor: editor, hub: h} }

func (s *Service) stored() state.Suggestions { return s.editor.Core().Store.Suggestions() }

// All lists every suggestion for an owner, in private.
func (s *Service) All(ctx context.Context, caller turn.Caller) ([]Suggestion, error) {
	all, _, err := s.list(ctx, caller, s.stored().All)
	return all, err
}

// Open lists the open suggestions for an owner, and counts those that their chat may not see.
func (s *Service) Open(ctx context.Context, caller turn.Caller) (open []Suggestion, hidden int, err error) {
	return s.list(ctx, caller, s.stored().Open)
}

func (s *Service) list(ctx context.Context, caller turn.Caller, load func(context.Context) ([]Suggestion, error)) (_ []Suggestion, hidden int, err error) {
	if err := caller.Authorize(); err != nil {
		return nil, 0, err
	}
	all, err := load(ctx)
	if err == nil {
		err = s.relabel(ctx, all)
	}
	if err != nil {
		return nil, 0, err
	}
	visible := slices.DeleteFunc(all, func(one Suggestion) bool { return maySee(caller, one) != nil })
	return visible, len(all) - len(visible), nil
}

// relabel adds to each suggestion the labels that its expert has today.
func (s *Service) relabel(ctx context.Context, all []Suggestion) error {
	for i, one := range all {
		labels, err := s.labels(ctx, one.Expert)
		if err != nil {
			return err
		}
		all[i].Labels = one.Labels.With(labels)
	}
	return nil
}

// labels returns those that an expert has today. One that is gone has none.
func (s *Service) labels(ctx context.Context, expert skills.Ref) (skills.Labels, error) {
	now, err := access.At(ctx, s.editor.Core().Library, expert.Namespace, "")
	if err != nil {
		return nil, err
	}
	return now.Labels(access.UnitsOf(now.View, expert.Name)...), nil
}

// maySee keeps from a group what is confidential, and what was said in private.
func maySee(caller turn.Caller, one Suggestion) error {
	if one.Private && !caller.Conversation.Private {
		return refusal.New(refusal.NotAuthorized, "Suggestion %d was made in private, so it is not shown here. Ask for it in your private chat.", one.Number)
	}
	return caller.MaySee(one.Labels)
}

// find returns an open suggestion for an owner.
func (s *Service) find(ctx context.Context, caller turn.Caller, number int) (Suggestion, error) {
	if err := caller.Authorize(); err != nil {
		return Suggestion{}, err
	}
	one, err := s.stored().Get(ctx, number)
	switch {
	case err != nil:
		return one, err
	case one.Number == 0:
		return one, refusal.New(refusal.NotFound, "There is no suggestion %d. Send /suggestions to see which there are.", number)
	case one.Status != state.SuggestionOpen:
		return one, refusal.New(refusal.InvalidRequest, "Suggestion %d is already %s. Send /suggestions to see the open ones.", number, one.Status)
	}
	return one, nil
}

// Dismiss closes a suggestion with no change. Its sender will be told, with the reason.
func (s *Service) Dismiss(ctx context.Context, caller turn.Caller, number int, reason string) error {
	if _, err := s.find(ctx, caller, number); err != nil {
		return err
	}
	if err := checkLength(reason); err != nil {
		return err
	}
	closed, err := s.stored().Close(ctx, caller, number, state.SuggestionDismissed, reason)
	if err == nil && !closed { // another owner was quicker
		_, err = s.find(ctx, caller, number)
	}
	return err
}
