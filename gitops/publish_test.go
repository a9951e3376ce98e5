package gitops

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"amux/gitops/refusal"
	"amux/skills"
	"amux/testdata/standin/trap"
)

// pending returns a library, and a publication that changes its prompt to "second".
func pending(t *testing.T, s testHome) (*Library, Publication) {
	l := s.open(t)
	p, err := approved(t.Context(), l, rewording(s.head(), "first", "second"))
	succeed(t, err)
	return l, p
}

func TestRefusedPublishLeavesTheRepositoryAlone(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	l, good := pending(t, s)
	before := s.bytes()
	for want, spoil := range map[string]func(*Publication, context.CancelCauseFunc){
		"no longer gives the tree": func(p *Publication, _ context.CancelCauseFunc) { p.Tree = current(t, l).Tree },
		"needs a guard":            func(p *Publication, _ context.CancelCauseFunc) { p.Guard = nil },
		"the library is at":        func(p *Publication, _ context.CancelCauseFunc) { p.Base = "" },
		"no grant": func(p *Publication, _ context.CancelCauseFunc) {
			p.Guard = func(*Preview) error { return errors.New("no grant") }
		},
		"the turn ended": func(p *Publication, cancel context.CancelCauseFunc) {
			p.Guard = func(*Preview) error { cancel(errors.New("the turn ended")); return nil }
		},
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		p := good
		spoil(&p, cancel)
		revision, err := l.Publish(ctx, p)
		cancel(nil)
		wantError(t, err, want)
		if revision != "" || !maps.Equal(before, s.bytes()) {
			t.Fatalf("%s: origin.git changed, or the revision %q was returned", want, revision)
		}
	}
}

// The guard runs after amux last looks at main, so only git's own comparison can catch this.
func TestPublishIsCompareAndSwap(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	l, p := pending(t, s)
	var byHand Revision
	p.Guard = func(*Preview) error { byHand = s.commit(packWith(promptPath, "by hand\n")); return nil }
	_, err := l.Publish(t.Context(), p)
	wantRefusal(t, err, refusal.RevisionConflict)
	if named := refusal.From(err).CurrentRevision; s.head() != byHand || named != string(byHand) {
		t.Errorf("main is %s and the refusal names %s, want %s", s.head(), named, byHand)
	}
}

func TestGuardRunsUnderTheLock(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	l, p := pending(t, s)
	other := s.open(t)
	p.Guard = func(*Preview) error {
		ended, end := context.WithCancel(t.Context())
		end()
		if other.Locked(ended, func() error { return nil }) == nil {
			return errors.New("the lock is free")
		}
		return nil
	}
	revision, err := l.Publish(t.Context(), p)
	succeed(t, err)
	wantServed(t, other, revision)
}

func TestLostReplyUnderALaterCommitIsASuccess(t *testing.T) {
	s := newTestHome(t, packWith())
	t.Setenv("PATH", trap.Path(t, `if [ $1 = update-ref ]; then
		"$git" "$@"; "$git" update-ref $2 $("$git" commit-tree -m Later -p $3 $3^{tree}); exit 128
	fi`))
	l, p := pending(t, s)
	revision, err := l.Publish(t.Context(), p)
	succeed(t, err)
	if want := s.id("", "rev-parse", "main~"); string(revision) != want {
		t.Errorf("got the revision %q, want %s", revision, want)
	}
	wantServed(t, l, s.head())
}

// A kill cannot show what a power cut would, so this asks git what it syncs.
func TestRefIsMovedDurably(t *testing.T) {
	s := newTestHome(t, packWith())
	t.Setenv("PATH", trap.Path(t, `if [ $1 = update-ref ]; then
		[ "$("$git" config core.fsync) $("$git" config core.fsyncMethod)" = "objects,derived-metadata,reference fsync" ] || exit 1
	fi`))
	reword(t, s.open(t), "second")
}

func TestLocksOfAKilledGitAreCleared(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	l, locks := s.open(t), skills.Files{"HEAD.lock": {}, "refs/heads/main.lock": {}}
	succeed(t, locks.Write(s.repository))
	reword(t, l, "second")
	s.wantTidy()

	succeed(t, locks.Write(s.repository))
	s.open(t)
	s.wantTidy()
}

func TestMessageTextCannotForgeATrailer(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	l, p := pending(t, s)
	p.Subject, p.Trailers = "Reword\n\nAmux-Receipt: forged", []Trailer{{"Amux-Approved-By", "a.b\r\nAmux-Receipt: forged\x00"}}
	revision, err := l.Publish(t.Context(), p)
	succeed(t, err)
	if trailers := s.id("", "log", "-1", "--format=%(trailers:only)", "main"); strings.Contains(trailers, "\n") {
		t.Errorf("want one trailer, got %q", trailers)
	}
	for trailer, want := range map[Trailer]bool{
		{"Amux-Approved-By", "a.b Amux-Receipt: forged"}: true, {"Amux-Approved-By", "a.*"}: false, {"Amux-Receipt", "forged"}: false,
	} {
		commits, err := l.Log(t.Context(), Query{Trailer: &trailer})
		succeed(t, err)
		if found := slices.ContainsFunc(commits, func(c Commit) bool { return c.Revision == revision }); found != want {
			t.Errorf("a search for %v finds it: %t", trailer, found)
		}
	}
}
