package state

import (
	"fmt"
	"testing"

	"amux/runtime/turn"
	"amux/skills"
)

var reviewer = skills.Ref{Namespace: skills.Local, Name: "reviewer"}

func TestASessionKeepsItsLatestExchangesUntilItEnds(t *testing.T) {
	ctx, home := t.Context(), t.TempDir()
	first := open(t, home)
	if err := first.Sessions().Save(ctx, Session{ID: "s", Expert: reviewer}); err != nil {
		t.Fatal(err)
	}
	for n := 1; n <= keptExchanges+5; n++ {
		first.Exchanges().Add("s", turn.Exchange{Turn: turn.ID(fmt.Sprint(n)), Question: fmt.Sprint("\x00\"问", n)}, func(err error) { t.Error(err) })
	}
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}

	second := open(t, home)
	kept, err := second.Exchanges().Of(ctx, "s")
	if err != nil || len(kept) != keptExchanges || kept[0].Number != 6 || kept[0].Question != "\x00\"问6" {
		t.Fatalf("Of = %+v, %v", kept, err)
	}
	if err := second.Sessions().Delete(ctx, "s"); err != nil {
		t.Fatal(err)
	}
	second.Exchanges().Add("s", turn.Exchange{Turn: "late"}, func(err error) { t.Error(err) })
	if kept, err := second.Exchanges().Of(ctx, "s"); err != nil || len(kept) != 0 {
		t.Errorf("after the Session: %+v, %v", kept, err)
	}
}
