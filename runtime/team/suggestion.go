// Package team is what owners learn from the people who use their experts: suggestions, votes and usage.
package team

import (
	"context"
	"slices"
	"sync"

	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/task"
	"amux/runtime/turn"
)

// A Suggestion is what someone found wrong with an expert. All of its text is untrusted.
type Suggestion = state.Suggestion

// A Suggestions handles the suggestions of one home.
type Suggestions struct {
	Pipeline *change.Pipeline
	// Tasks is needed only by Take.
	Tasks *task.Runner
	Log   zerolog.Logger

	couriers sync.Map // the channel that wakes each running Deliver
}

func (s *Suggestions) stored() state.Suggestions { return s.Pipeline.Store.Suggestions() }

// All lists every suggestion for an owner, in private.
func (s *Suggestions) All(ctx context.Context, caller turn.Caller) ([]Suggestion, error) {
	all, _, err := s.list(ctx, caller, s.stored().All)
	return all, err
}

// Open lists the open suggestions for an owner, and counts those that their chat may not see.
func (s *Suggestions) Open(ctx context.Context, caller turn.Caller) (open []Suggestion, hidden int, err error) {
	return s.list(ctx, caller, s.stored().Open)
}

func (s *Suggestions) list(ctx context.Context, caller turn.Caller, load func(context.Context) ([]Suggestion, error)) (_ []Suggestion, hidden int, err error) {
	if err := caller.Authorize(); err != nil {
		return nil, 0, err
	}
	s.closeCommitted(ctx)
	all, err := load(ctx)
	if err == nil {
		err = s.update(ctx, all)
	}
	if err != nil {
		return nil, 0, err
	}
	visible := slices.DeleteFunc(all, func(one Suggestion) bool { return maySee(caller, one) != nil })
	return visible, len(all) - len(visible), nil
}

// closeCommitted makes up for a crash just after a commit. If it fails, the suggestion only stays open for longer.
func (s *Suggestions) closeCommitted(ctx context.Context) {
	if err := s.Pipeline.CloseCommitted(ctx); err != nil && ctx.Err() == nil {
		s.Log.Warn().Err(err).Msg("could not check whether a suggestion's change was published")
	}
}

// update gives each suggestion the name and the labels that its expert has today.
func (s *Suggestions) update(ctx context.Context, all []Suggestion) (err error) {
	for i := range all {
		if all[i], err = s.updated(ctx, all[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Suggestions) updated(ctx context.Context, one Suggestion) (Suggestion, error) {
	library := s.Pipeline.Library
	now, err := experts.Successor(ctx, library, one.Expert, one.Revision)
	if err == nil {
		one.Expert, one.Labels = now.Ref, one.Labels.With(now.Labels)
	}
	if !refusal.Is(err, refusal.NotFound) {
		return one, err
	}
	// The expert is gone, so the labels that it was retired with count.
	then, err := experts.ViewAt(ctx, library, one.Expert.Namespace, one.Revision)
	if err == nil {
		one.Labels = one.Labels.With(then.Labels(experts.UnitsOf(then.View, one.Expert.Name)...))
	} else if refusal.Is(err, refusal.NotFound) { // so is its history
		err = nil
	}
	return one, err
}

// maySee keeps from a group what is confidential, and what was said in private.
func maySee(caller turn.Caller, one Suggestion) error {
	if one.Private && !caller.Conversation.Private {
		return refusal.New(refusal.NotAuthorized, "Suggestion %d was made in private, so it is not shown here. Ask for it in your private chat.", one.Number)
	}
	return caller.MaySee(one.Labels)
}

// find returns an open suggestion for an owner.
func (s *Suggestions) find(ctx context.Context, caller turn.Caller, number int) (Suggestion, error) {
	if err := caller.Authorize(); err != nil {
		return Suggestion{}, err
	}
	s.closeCommitted(ctx)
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
func (s *Suggestions) Dismiss(ctx context.Context, caller turn.Caller, number int, reason string) error {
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
