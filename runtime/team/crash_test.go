package team

import (
	"context"
	"testing"
	"time"

	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

// The pipeline's commit alone is what a crash leaves: nothing has closed the suggestion.
func TestASuggestionIsClosedAfterACrashOnlyIfItsChangeWasCommitted(t *testing.T) {
	ctx, s := t.Context(), newService(t)
	p, owner := s.Pipeline, turn.Caller{Sender: turn.Sender{Role: turn.Owner, ID: "test:owner"}, Life: ctx}
	propose := func(name skills.Name) *change.Proposal {
		return must(p.ProposeNow(ctx, owner, change.Patch{Action: experts.Create, Target: name.Local()}.By(experts.Reader{})))
	}
	commit := func(proposal *change.Proposal) (number int, err error) {
		shown := proposal.Record()
		shown.Suggestion = must(s.stored().Add(ctx, Suggestion{Expert: proposal.Target, From: "bot:alice", Conversation: "bot:hall"}, maxOpen, false))
		_, err = p.Commit(ctx, owner, proposal.Edit, shown)
		return shown.Suggestion, err
	}
	first, second := propose("dba"), propose("scribe")
	committed := must(commit(first))
	conflicted, err := commit(second)
	if !refusal.Is(err, refusal.RevisionConflict) {
		t.Fatalf("the second commit ended with %v", err)
	}

	running, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	var told Suggestion
	s.Deliver(running, Courier{Prefix: "bot:", TellSender: func(_ context.Context, one Suggestion) error {
		told = one
		stop()
		return nil
	}})
	if told.Number != committed || told.Status != state.SuggestionPublished {
		t.Errorf("the sender was told of %+v", told)
	}
	if status := must(s.stored().Get(ctx, conflicted)).Status; status != state.SuggestionOpen {
		t.Errorf("the suggestion whose commit failed is %s", status)
	}
}
