package state

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"amux/runtime/consent"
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
