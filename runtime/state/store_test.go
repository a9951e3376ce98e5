package state

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"amux/runtime/consent"
	"amux/runtime/turn"
	"amux/skills"
)

func open(t *testing.T, home string) *Store {
	t.Helper()
	store, err := Open(t.Context(), home)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func TestWhatIsStoredIsThereForTheNextProcess(t *testing.T) {
	ctx, home := t.Context(), filepath.Join(t.TempDir(), "a home? #1")
	if err := os.Mkdir(home, 0o700); err != nil {
		t.Fatal(err)
	}
	ref := skills.Ref{Namespace: skills.Local, Name: "reviewer"}
	session := Session{ID: "s", Conversation: "c", Expert: ref, Revision: "r", BeganBy: "b", AgentSession: "a", ToldOf: "d"}
	shown := consent.State{Shown: consent.Shown{ID: "p", Target: ref, At: time.Unix(1, 2).UTC()}}
	first := open(t, home)
	key, err := first.Keys().Receipt(ctx)
	if err != nil || first.Sessions().Save(ctx, session) != nil || first.Sessions().SaveConsent(ctx, "s", shown) != nil || first.Sessions().Save(ctx, session) != nil {
		t.Fatal("could not store")
	}

	second := open(t, home)
	if got, err := second.Sessions().Last(ctx, "c"); err != nil || got != session {
		t.Errorf("LastSession = %+v, %v", got, err)
	}
	if got, err := second.Sessions().Consent(ctx, "s"); err != nil || got.Shown != shown.Shown {
		t.Errorf("Consent = %+v, %v", got, err)
	}
	if got, err := second.Keys().Receipt(ctx); err != nil || !bytes.Equal(got, key) {
		t.Errorf("the receipt key changed: %v", err)
	}
	if info, err := os.Stat(filepath.Join(home, "state.db")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("state.db: %v, %v", info, err)
	}
}

func TestANewerSchemaIsRefused(t *testing.T) {
	home := t.TempDir()
	if _, err := open(t, home).db.Exec("PRAGMA user_version = 999"); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), home); err == nil || !strings.Contains(err.Error(), "upgrade amux") {
		t.Fatalf("Open = %v", err)
	}
}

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

// fill makes the database in home about this many megabytes large, in rows the size of a stored answer.
func fill(tb testing.TB, home string, megabytes int) {
	tb.Helper()
	s, err := Open(tb.Context(), home)
	if err != nil {
		tb.Fatal(err)
	}
	defer s.Close()
	if _, err := s.db.Exec(`
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO exchanges SELECT 't' || i, 's' || (i / 20), i, hex(zeroblob(900)) FROM n`, 500*megabytes); err != nil {
		tb.Fatal(err)
	}
}

func TestALargeDatabaseIsCheckedHourlyAndAfterDamageIsFound(t *testing.T) {
	home := t.TempDir()
	path := filepath.Join(home, fileName)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	refused := func(when string) {
		t.Helper()
		if _, err := Reopen(t.Context(), home); !errors.Is(err, ErrDamaged) {
			t.Fatalf("%s, Reopen gave %v", when, err)
		}
	}
	fill(t, home, 5)
	s, err := Reopen(t.Context(), home)
	must(err)
	must(s.Close())
	data, err := os.ReadFile(path)
	must(err)
	clear(data[2<<20 : 3<<20])
	must(os.WriteFile(path, data, 0o600))

	must(os.Chtimes(path+checkedSuffix, time.Time{}, time.Now().Add(-checkEvery)))
	refused("an hour after the last check")
	must(os.Chtimes(path+checkedSuffix, time.Time{}, time.Now()))
	s, err = Reopen(t.Context(), home)
	must(err)
	if err := s.Verify(t.Context()); !errors.Is(err, ErrDamaged) {
		t.Errorf("Verify gave %v", err)
	}
	must(s.Close())
	refused("after Verify")
}

func BenchmarkReopen(b *testing.B) {
	for _, megabytes := range []int{1, 4, 100} {
		b.Run(fmt.Sprint("MB=", megabytes), func(b *testing.B) {
			home := b.TempDir()
			fill(b, home, megabytes)
			for b.Loop() {
				s, err := Reopen(b.Context(), home)
				if err != nil {
					b.Fatal(err)
				}
				_ = s.Close()
			}
		})
	}
}
