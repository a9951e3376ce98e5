package openapi

import (
	"context"
	"net/http"
	"runtime/pprof"
	"strings"
	"testing"
)

func TestReconnectingLeaksNoGoroutine(t *testing.T) {
	server, client := start(t)
	go client.Listen(t.Context(), func(context.Context, []byte) (string, error) { return "", nil })
	// The SDK starts one goroutine for the cache of each client that it makes.
	connect := func() (caches int) {
		for changed := server.Changed(); server.Connected() == 0; changed = server.Changed() {
			<-changed
		}
		// The app's template subscribes to this event, which the bot has no use for.
		if ack, err := server.Push(server.Event("drive.notice.comment_add_v1", nil))(); err != nil || ack.Code != http.StatusOK {
			t.Fatalf("an event got %+v, %v", ack, err)
		}
		var stacks strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 2)
		return strings.Count(stacks.String(), "created by github.com/larksuite/oapi-sdk-go/v3/cache.")
	}
	first := connect()
	for range 2 {
		server.Drop()
		if now := connect(); now != first || now == 0 {
			t.Fatalf("%d goroutines after the first connection, and %d after another", first, now)
		}
	}
}
