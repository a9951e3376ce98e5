package eval

import (
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestResultsFollowARenameAndKeepTheirLabels(t *testing.T) {
	ctx, home := t.Context(), t.TempDir()
	r := Results{must(gitops.Open(ctx, home, zerolog.Nop())), must(state.Open(ctx, home))}
	t.Cleanup(func() { _, _ = r.Library.Close(), r.Store.Close() })
	pipeline := must(change.NewPipeline(ctx, r.Library, r.Store, change.Policy{ReceiptTTL: time.Hour}, change.Deployment{}))
	group := turn.Caller{Sender: turn.Sender{Role: turn.Owner, ID: "owner"}, Turn: "turn", Life: ctx}
	private, member := group, group
	private.Conversation.Private, member.Sender = true, turn.Sender{ID: "member"}
	publish := func(write change.Writer) gitops.Revision {
		return must(pipeline.Offer(ctx, pipeline.AtTerminal(private, func(turn.Preview) (bool, error) { return true, nil }), write))
	}
	old, renamed := skills.Name("dba").Local(), skills.Name("sql").Local()
	create := change.Patch{Action: experts.Create, Target: old}.By(experts.Reader{})
	runs := turn.CaseRuns{{Status: turn.CasePassed, Answer: strings.Repeat("a", keptText)}, {Status: turn.CaseError}}
	report := turn.TestReport{Target: old, Revision: publish(create), Time: time.Now(), Runs: 2, Cases: []turn.CaseResult{{Runs: runs}}}
	for _, labels := range []skills.Labels{nil, {"hr"}} {
		if err := r.keep(ctx, report, &gitops.Snapshot{Labels: labels}); err != nil {
			t.Fatal(err)
		}
	}
	publish(change.Rename(old, renamed))
	publish(create)

	all := must(r.List(ctx, private, renamed))
	if len(all) != 2 || *all[0].PassRate != 1 || all[0].Expert != renamed {
		t.Fatalf("got %+v", all)
	}
	if others, shown := must(r.List(ctx, private, old)), must(r.List(ctx, group, renamed)); len(others) != 0 || len(shown) != 1 {
		t.Errorf("the name's next expert has %d, and a group sees %d", len(others), len(shown))
	}
	if _, err := r.Report(ctx, group, renamed, all[1].ID); !refusal.Is(err, refusal.NotFound) {
		t.Errorf("a labelled report in a group: %v", err)
	}
	if _, err := r.List(ctx, member, renamed); !refusal.Is(err, refusal.NotAuthorized) {
		t.Errorf("a member: %v", err)
	}
	kept := must(r.Report(ctx, private, renamed, all[1].ID)).Cases[0].Runs[0].Answer
	if len(kept) > keptText/2 || !strings.HasSuffix(kept, "too long to show]") || len(runs[0].Answer) != keptText {
		t.Errorf("kept %d bytes of %d", len(kept), len(runs[0].Answer))
	}
}
