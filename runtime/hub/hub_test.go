package hub

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"amux/runtime/state"
	"amux/runtime/turn"
)

// pass lets d go by, and then the reaper's next round.
func pass(d time.Duration) {
	time.Sleep(d + time.Minute)
	synctest.Wait()
}

// held reports whether any process has a Session's lock.
func (f *fixture) held(id turn.SessionID) bool {
	lock, err := lockSession(f.Home, id)
	if err == nil {
		_ = lock.Close()
	}
	return err != nil
}

func TestWhatIsIdleIsLetGoAndComesBack(t *testing.T) {
	f := newFixture(t)
	f.withFakeClock(t, func(t *testing.T, h *Hub) {
		talk, preview := send(h, "talk", owner, "", answer).wait(), send(h, "preview", owner, "", f.previewing).wait()
		for _, step := range []struct {
			after         time.Duration
			agents        int32
			talk, preview bool
		}{
			{0, 1, true, true},
			{idleAgent, 0, true, true},
			{idleConversation, 0, false, true},
			{idlePreview, 0, false, false},
		} {
			pass(step.after)
			if f.agents.running.Load() != step.agents || f.held(talk.session) != step.talk || f.held(preview.session) != step.preview {
				t.Errorf("want %+v, got %d agents, talk %t, preview %t", step, f.agents.running.Load(), f.held(talk.session), f.held(preview.session))
			}
		}
		if len(h.conversations) != 0 {
			t.Errorf("%d conversations are still in memory", len(h.conversations))
		}
		if again := send(h, "talk", owner, "", answer).wait(); again.session != talk.session {
			t.Error("the Session was not resumed")
		}
	})
}

func TestOnlyUnusedSessionsAreRemoved(t *testing.T) {
	const day = 24 * time.Hour
	f := newFixture(t)
	f.Retention = 2 * day
	f.withFakeClock(t, func(t *testing.T, h *Hub) {
		ctx, inbox := t.Context(), f.Store.Inbox("bot")
		if err := h.Open(ctx, turn.Conversation{Key: "chat:open"}); err != nil {
			t.Fatal(err)
		}
		sessions := map[string]turn.SessionID{}
		for _, root := range []string{"old", "busy", "open"} {
			sessions[root] = send(h, "chat:"+root, owner, "", answer).wait().session
			if err := inbox.SaveAnchor(ctx, root, state.Anchor{Root: root, At: time.Now()}); err != nil {
				t.Fatal(err)
			}
		}
		preview, _ := find[turn.Preview](send(h, "chat:old", owner, "", f.previewing))
		change := must(f.Store.Sessions().Consent(ctx, sessions["old"])).Shown.Change()
		if err := f.Store.Verdicts().Save(ctx, change, turn.Tie); err != nil || change.Tree != preview.Tree {
			t.Fatal(change, err)
		}
		for range 100 { // too often for its conversation to leave memory
			pass(idleConversation / 2)
			send(h, "chat:busy", owner, "", answer).wait()
		}

		for root, id := range sessions {
			_, noLock := os.Stat(lockPath(f.Home, id))
			_, forgotten := f.agents.forgotten.Load(id)
			gone := [4]bool{noLock != nil, forgotten, must(f.Store.Sessions().Last(ctx, "chat:"+root)).ID == "", must(inbox.Anchor(ctx, root)).Root == ""}
			if want := root == "old"; gone != [4]bool{want, want, want, want} {
				t.Errorf("%s: its lock, folder, record and anchor are gone: %v", root, gone)
			}
		}
		if verdict := must(f.Store.Verdicts().Of(ctx, change)); verdict != "" {
			t.Errorf("the verdict %s is still stored", verdict)
		}
	})
}

// If counting a turn waited for the database, or kept others from reading it, this would hang until SQLite gave up.
func TestTurnsAreCountedWithoutWaitingForTheDatabase(t *testing.T) {
	f := newFixture(t)
	h := must(New(f.Options))
	defer h.Close()
	send(h, "a", owner, "", answer).wait()

	rival := must(sql.Open("sqlite", "file:"+filepath.Join(f.Home, "state.db")+"?_txlock=immediate&_pragma=busy_timeout(30000)"))
	defer rival.Close()
	lock := must(rival.BeginTx(t.Context(), nil))
	for range 3 {
		send(h, "a", owner, "", answer).wait()
		must(f.Store.Sessions().Last(t.Context(), "a"))
	}
	_ = lock.Rollback()

	turns := 0
	for _, day := range must(f.Store.Usage().Since(t.Context(), time.Time{})) {
		turns += day.Turns
	}
	if turns != 4 {
		t.Errorf("%d turns were counted", turns)
	}
}
