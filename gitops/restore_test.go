package gitops

import (
	"errors"
	"os"
	"testing"

	"amux/gitops/refusal"
)

func TestRestoreRunsItsCheckUnderThePublishLock(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	l, first := s.open(t), s.head()
	second := reword(t, l, "second")

	refused := errors.New("refused")
	_, err := l.RestoreChecked(t.Context(), first, func(current, restored *View) error {
		if current.Revision != second || restored.Revision != first {
			t.Errorf("the check got %s and %s, want %s and %s", current.Revision, restored.Revision, second, first)
		}
		if free, _ := l.ifUnlocked(func(*os.File) error { return nil }); free {
			t.Error("the publish lock was free")
		}
		return refused
	})
	if !errors.Is(err, refused) || s.head() != second {
		t.Errorf("RestoreChecked = %v, and main is at %s", err, s.head())
	}
}

func TestResolveAmong(t *testing.T) {
	t.Parallel()
	commits := []Commit{{Revision: "abcd1111"}, {Revision: "abcd2222"}}
	if got, err := ResolveAmong("ABCD2", commits); err != nil || got != "abcd2222" {
		t.Errorf("ResolveAmong = %s, %v", got, err)
	}
	for prefix, code := range map[string]refusal.Code{
		"abcd": refusal.InvalidRequest, "abc": refusal.InvalidRequest, "main": refusal.InvalidRequest, "abcd3": refusal.NotFound,
	} {
		_, err := ResolveAmong(prefix, commits)
		wantRefusal(t, err, code)
	}
}
