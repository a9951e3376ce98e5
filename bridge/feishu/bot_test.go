package feishu

import (
	"context"
	"strings"
	"testing"

	"github.com/rs/zerolog"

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
