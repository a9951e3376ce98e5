package openapi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	standin "amux/testdata/standin/feishu"
)

func start(t *testing.T) (*standin.Server, *Client) {
	server := standin.Start(standin.Team)
	t.Cleanup(server.Close)
	return server, New(App{server.ID, server.Secret, server.URL}, zerolog.Nop())
}

func calls(server *standin.Server, pattern string) (found []standin.Call) {
	for _, call := range server.Calls() {
		if regexp.MustCompile(pattern).MatchString(string(call)) {
			found = append(found, call)
		}
	}
	return found
}

var (
	sending = regexp.MustCompile(`^POST /open-apis/im/v1/messages`)
	chat    = Target{Chat: "oc_1"}
)

func TestLookups(t *testing.T) {
	server, client := start(t)
	bot, botErr := client.Bot(t.Context())
	owner, ownerErr := client.Owner(t.Context())
	rivals, rivalsErr := client.Connections(t.Context())
	if err := errors.Join(botErr, ownerErr, rivalsErr, client.Bootstrap(t.Context())); err != nil {
		t.Fatal(err)
	}
	if bot.OpenID != server.Bot || owner != server.Owner || rivals != 0 {
		t.Errorf("got bot %v, owner %q and %d connections", bot, owner, rivals)
	}
	if fetched := calls(server, "tenant_access_token"); len(fetched) != 1 {
		t.Errorf("fetched %d tokens, want 1", len(fetched))
	}
}

func TestWrongSecret(t *testing.T) {
	server, _ := start(t)
	err := New(App{server.ID, "wrong", server.URL}, zerolog.Nop()).Authenticate(t.Context())
	if KindOf(err) != BadCredentials || len(server.Calls()) != 1 {
		t.Errorf("got %v after %d calls", err, len(server.Calls()))
	}
}

func TestOtherBrandNamesBaseURL(t *testing.T) {
	server, client := start(t)
	server.Fail(standin.Fault{Call: regexp.MustCompile("/callback/ws/endpoint"), Status: http.StatusOK, Code: 1000040351})
	if err := client.Bootstrap(t.Context()); err == nil || !strings.Contains(err.Error(), "base_url to "+LarkURL) {
		t.Errorf("got %v", err)
	}
}

func TestDeadTokenIsFetchedAgain(t *testing.T) {
	server, client := start(t)
	for range 2 {
		if _, err := client.Send(t.Context(), chat, Text("hello")); err != nil {
			t.Fatal(err)
		}
		server.RevokeToken()
	}
	if fetched, posts := calls(server, "tenant_access_token"), server.Posts(); len(fetched) != 2 || len(posts) != 2 {
		t.Errorf("fetched %d tokens for %d posts, want 2 of each", len(fetched), len(posts))
	}
}

func TestRetryRepeatsTheRequest(t *testing.T) {
	for name, fault := range map[string]standin.Fault{
		"chat's rate limit":    {Code: 230020},
		"gateway's rate limit": {Status: http.StatusTooManyRequests, Code: 99991400, RetryAfter: 1},
		"still in progress":    {Code: 230049, Late: true},
		"answer lost":          {Status: http.StatusBadGateway, Late: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, client := start(t)
			fault.Call, fault.Times = sending, 1
			server.Fail(fault)
			sent, err := client.Send(t.Context(), chat, Text("hello"))
			tries, posts := calls(server, sending.String()), server.Posts()
			if err != nil || len(tries) != 2 || tries[0] != tries[1] || len(posts) != 1 || !sent.At.Equal(posts[0].At) {
				t.Errorf("got %v, %v and %d posts after %q", sent, err, len(posts), tries)
			}
		})
	}
}

func TestSpentQuotaIsNotRetried(t *testing.T) {
	server, client := start(t)
	server.Fail(standin.Fault{Call: sending, Status: http.StatusTooManyRequests, Code: 99991403, Message: "echo " + server.Secret})
	_, err := client.Send(t.Context(), chat, Text("hello"))
	if KindOf(err) != ChatBlocked || !strings.Contains(err.Error(), "monthly API quota") || len(calls(server, sending.String())) != 1 {
		t.Errorf("got %v after %q", err, server.Calls())
	}
	if strings.Contains(err.Error(), server.Secret) {
		t.Errorf("%q holds the secret", err)
	}
}

func TestUndatedMessageCountsFromItsAcceptance(t *testing.T) {
	server, client := start(t)
	accepted := make(chan time.Time, 1)
	server.Mux.HandleFunc("POST /open-apis/im/v1/messages/om_1/reply", func(w http.ResponseWriter, _ *http.Request) {
		accepted <- time.Now()
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"code": 0, "data": {"message_id": "om_2"}}`)
	})
	sent, err := client.Send(t.Context(), Target{Message: "om_1"}, Text("hello"))
	if err != nil {
		t.Fatal(err)
	}
	if at := <-accepted; sent.At.Before(at) {
		t.Errorf("it is dated %v, before it was accepted at %v", sent.At, at)
	}
}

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
