package gitops

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"amux/gitops/refusal"
	"amux/skills"
)

func TestLastKnownGood(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	running, idle := s.open(t), s.open(t)
	good := reword(t, running, "second")
	orphan := s.id("", "commit-tree", "-m", "Nothing", s.id("", "mktree"))

	for _, spoil := range []func(){
		func() { s.commit(brokenPack()) },
		func() { s.git("", "update-ref", mainRef, orphan) },
		func() { s.git("", "update-ref", "-d", mainRef) },
	} {
		spoil()
		for _, l := range []*Library{running, idle, s.open(t)} {
			wantServed(t, l, good)
			wantRefusal(t, l.Valid(t.Context()), refusal.LibraryInvalid)
		}
	}
	mended := s.commit(packWith())
	wantServed(t, running, mended)
	succeed(t, running.Valid(t.Context()))
}

func TestLastKnownGoodIsFoundInHistory(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	good := s.commit(packWith(promptPath, "second\n"))
	s.commit(brokenPack())
	s.commit(packWith("pack.yaml", "format: 99\n"))
	wantServed(t, s.open(t), good)
}

func TestSlowProcessKeepsTheNewerLastKnownGood(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	slow, first := s.open(t), s.head()
	second := reword(t, s.open(t), "second")
	succeed(t, slow.local.storeGood(first))
	s.commit(brokenPack())
	wantServed(t, s.open(t), second)
}

func TestBadHintsArePassedOver(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	for _, text := range []string{"", "{", `{"version":2,"revision":"x","pack":{}}`, `{"version":1,"revision":"--all"}`} {
		succeed(t, skills.Files{goodFile: {Data: []byte(text)}, indexFile: {Data: []byte(text)}}.Write(filepath.Dir(s.repository)))
		if _, ok := current(t, s.open(t)).Pack.Profile("dba"); !ok {
			t.Errorf("with the hints %q, the expert is not served", text)
		}
	}
}

// An object that is gone shows what a start reads, and that Verify reads everything.
func TestSecondStartReadsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	succeed(t, s.open(t).Close())
	second := s.commit(packWith(promptPath, "second\n"))
	skill := s.id("", "rev-parse", "main:skills/indexes/SKILL.md")
	succeed(t, os.Remove(filepath.Join(s.repository, "objects", skill[:2], skill[2:])))

	l := s.open(t)
	wantServed(t, l, second)
	problems, err := l.Admin().Verify(t.Context())
	succeed(t, err)
	if len(problems) == 0 {
		t.Error("Verify missed an object that is gone")
	}
}

func TestRestore(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	l, first := s.open(t), s.head()
	broken := s.commit(brokenPack())
	_, err := l.Restore(t.Context(), broken, anyRestore)
	wantRefusal(t, err, refusal.ContractViolation)

	for _, parent := range []Revision{broken, first} {
		revision, err := l.Restore(t.Context(), first, anyRestore)
		succeed(t, err)
		wantServed(t, l, revision)
		if got, want := s.id("", "log", "-1", "--format=%P %T",
			"main"), string(parent)+" "+s.id("", "rev-parse", string(first)+"^{tree}"); got != want {
			t.Errorf("main's parent and tree are %s, want %s", got, want)
		}
		_, err = l.Restore(t.Context(), first, anyRestore)
		wantRefusal(t, err, refusal.NoChange)
		s.git("", "update-ref", "-d", mainRef)
	}
}

func TestRestoreRunsItsCheckUnderThePublishLock(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	l, first := s.open(t), s.head()
	second := reword(t, l, "second")

	refused := errors.New("refused")
	_, err := l.Restore(t.Context(), first, func(current, restored *View) error {
		if current.Revision != second || restored.Revision != first {
			t.Errorf("the check got %s and %s, want %s and %s", current.Revision, restored.Revision, second, first)
		}
		if free, _ := l.home.ifUnlocked(func(*os.File) error { return nil }); free {
			t.Error("the publish lock was free")
		}
		return refused
	})
	if !errors.Is(err, refused) || s.head() != second {
		t.Errorf("Restore = %v, and main is at %s", err, s.head())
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

func anyRestore(_, _ *View) error { return nil }
