package state

import (
	"fmt"
	"slices"
	"testing"

	"amux/gitops/refusal"
	"amux/runtime/turn"
)

func suggest(t *testing.T, store *Store, from, text string) error {
	_, err := store.Suggestions().Add(t.Context(), Suggestion{Expert: reviewer, From: from, Text: text}, 2, true)
	return err
}

func TestOnlyASendersOpenSuggestionsCountTowardsTheirLimit(t *testing.T) {
	store := open(t, t.TempDir())
	for i, from := range []string{"a", "a", "b", "a"} {
		if err := suggest(t, store, from, ""); refusal.Is(err, refusal.TooLarge) != (i == 3) {
			t.Errorf("suggestion %d: %v", i+1, err)
		}
	}
	for _, want := range []bool{true, false} {
		if closed, err := store.Suggestions().Close(t.Context(), turn.Caller{}, 1, SuggestionDismissed, ""); closed != want || err != nil {
			t.Errorf("Close = %v, %v", closed, err)
		}
	}
	if err := suggest(t, store, "a", ""); err != nil {
		t.Error(err)
	}
}

func TestRecoveryNeitherLosesNorRepeatsNorReopensASuggestion(t *testing.T) {
	ctx, backup, old, fresh := t.Context(), t.TempDir(), open(t, t.TempDir()), open(t, t.TempDir())
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(suggest(t, old, "a", "first"))
	check(suggest(t, old, "a", "second"))
	check(old.Backup(ctx, backup))
	check(suggest(t, fresh, "b", "after the loss"))
	check(fresh.Recover(ctx, backup))
	_, err := fresh.Suggestions().Close(ctx, turn.Caller{}, 2, SuggestionDismissed, "")
	check(err)
	check(fresh.Recover(ctx, backup))

	all, err := fresh.Suggestions().All(ctx)
	check(err)
	var got []string
	for _, one := range all {
		got = append(got, fmt.Sprint(one.Number, " ", one.Text, " ", one.Status))
	}
	if want := []string{"1 after the loss open", "2 second dismissed", "3 first open"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
