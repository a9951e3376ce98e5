package state

import (
	"fmt"
	"testing"
	"time"

	"amux/runtime/turn"
	"amux/skills"
)

func TestTestResultsAreBoundedAndBackedUp(t *testing.T) {
	t.Parallel()
	ctx, store, backup := t.Context(), open(t, t.TempDir()), t.TempDir()
	add := func(name skills.Name, n int) {
		report := turn.TestReport{Target: name.Local(), Cases: []turn.CaseResult{{ID: "a", Runs: turn.CaseRuns{{Answer: fmt.Sprint(n)}}}}}
		result := TestResult{ID: fmt.Sprint(name, "-", n), Expert: name.Local(), Time: time.Unix(int64(n), 0)}
		if err := store.TestResults().Add(ctx, result, report); err != nil {
			t.Fatal(err)
		}
	}
	add("rare", 0)
	for n := 1; n <= 201; n++ {
		add("busy", n)
		if n < 200 {
			continue
		}
		// The last takes the place of another, so their number stays.
		if all, err := store.TestResults().All(ctx); err != nil || len(all) != 201 || all[200].ID != fmt.Sprint("busy-", n) {
			t.Fatalf("got %d results, %v, and want busy-%d last", len(all), err, n)
		}
	}
	recovered := open(t, t.TempDir())
	for _, err := range []error{store.Backup(ctx, backup), recovered.Recover(ctx, backup), recovered.Recover(ctx, backup)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	all, err := recovered.TestResults().All(ctx)
	if err != nil || len(all) != 201 {
		t.Fatalf("got %d results, %v", len(all), err)
	}
	if !all[0].HasReport || all[1].ID != "busy-2" || all[180].HasReport || !all[181].HasReport {
		t.Errorf("kept %+v, %+v and %+v", all[:2], all[180], all[181])
	}
	if report, err := recovered.TestResults().Report(ctx, "busy-201"); err != nil || report.Cases[0].Runs[0].Answer != "201" {
		t.Errorf("got %+v, %v", report, err)
	}
}
