package feishu

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"

	"amux/bridge"
	"amux/bridge/feishu/openapi"
	"amux/runtime/state"
	standin "amux/testdata/standin/feishu"
)

func TestRivalInAnotherHomeIsReported(t *testing.T) {
	server, home := standin.Start(standin.Team), t.TempDir()
	defer server.Close()
	rival := openapi.New(openapi.App{ID: server.ID, Secret: server.Secret, BaseURL: server.URL}, zerolog.Nop())
	go rival.Listen(t.Context(), func(context.Context, []byte) (string, error) { return "", nil })
	for changed := server.Changed(); server.Connected() == 0; changed = server.Changed() {
		<-changed
	}

	store, err := state.Open(t.Context(), home)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	var log strings.Builder
	bot, err := Claim(home, Config{AppID: server.ID, AppSecret: server.Secret, BaseURL: server.URL + "/"}, zerolog.New(&log))
	if err != nil {
		t.Fatal(err)
	}
	defer bot.Close()
	bot.inbox = store.Inbox(server.ID)
	if err := bot.start(t.Context()); err != nil || !strings.Contains(log.String(), "another program is connected") {
		t.Errorf("got %v, and the log %s", err, &log)
	}
}

func TestClaimOutwaitsACheckup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home, config := t.TempDir(), Config{AppID: "cli_1", AppSecret: "secret"}
		first, err := Claim(home, config, zerolog.Nop())
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Claim(home, config, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), "already running") {
			t.Errorf("a second claim got %v", err)
		}
		_ = first.Close()

		checkup := flock.New(claimFile(home, config))
		if held, err := checkup.TryRLock(); !held {
			t.Fatal(err)
		}
		time.AfterFunc(claimTime/2, func() { _ = checkup.Close() })
		bot, err := Claim(home, config, zerolog.Nop())
		if err != nil {
			t.Fatal(err)
		}
		_ = bot.Close()
	})
}

func TestSenderWhomAShutdownCouldNotTellIsLeftForTheNextStart(t *testing.T) {
	server, home := standin.Start(standin.Team), t.TempDir()
	defer server.Close()
	store, err := state.Open(t.Context(), home)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	bot, err := Claim(home, Config{AppID: server.ID, AppSecret: server.Secret, BaseURL: server.URL}, zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	defer bot.Close()
	turns, interrupt := context.WithCancelCause(t.Context())
	interrupt(errShutdown)
	bot.router, bot.inbox, bot.turns = bridge.NewRouter(nil, nil, bridge.English), store.Inbox(server.ID), turns
	bot.identity.Store(&identity{})

	silenced := turns
	for id, posts := range map[string]context.Context{"om_told": t.Context(), "om_untold": silenced} {
		bot.posts = posts
		if _, err := bot.inbox.Record(t.Context(), id, []byte("{}")); err != nil {
			t.Fatal(err)
		}
		x := bot.newExchange(&request{id: id}, conversationID{Chat: "oc_1"})
		if err := x.Begin(t.Context()); err != nil {
			t.Fatal(err)
		}
		x.finish()
	}
	left, err := bot.inbox.Leftovers(t.Context())
	if err != nil || len(server.Posts()) != 1 || len(left) != 1 || left[0].ID != "om_untold" || !left[0].Begun {
		t.Errorf("got %v, %v after %d posts", left, err, len(server.Posts()))
	}
}
