package feishu

import (
	"context"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"amux/bridge/feishu/openapi"
	standin "amux/testdata/standin/feishu"
)

func TestRivalInAnotherHomeIsReported(t *testing.T) {
	server := standin.Start(standin.Team)
	defer server.Close()
	rival := openapi.New(openapi.App{ID: server.ID, Secret: server.Secret, BaseURL: server.URL}, zerolog.Nop())
	go rival.Listen(t.Context(), func(context.Context, []byte) (string, error) { return "", nil })
	for changed := server.Changed(); server.Connected() == 0; changed = server.Changed() {
		<-changed
	}

	var log strings.Builder
	config := Config{AppID: server.ID, AppSecret: server.Secret, BaseURL: server.URL + "/"}
	p, err := newPlatform(config, zerolog.New(&log))
	if err != nil {
		t.Fatal(err)
	}
	if err := p.Authenticate(t.Context()); err != nil || !strings.Contains(log.String(), "another program is connected") {
		t.Errorf("got %v, and the log %s", err, &log)
	}
}
