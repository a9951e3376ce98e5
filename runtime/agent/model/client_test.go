package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/goleak"

	standin "amux/testdata/standin/model"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func clientAt(url string) *Client {
	client := NewClient(Endpoint{BaseURL: url}, "m1")
	client.Pauses = &backoff.ZeroBackOff{}
	return client
}

func scripted(t *testing.T, script func(standin.Request) standin.Move) (*Client, *standin.Server) {
	m := standin.Start(script)
	t.Cleanup(m.Close)
	return clientAt(m.URL), m
}

func served(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return clientAt(server.URL + "/v1")
}

type ignoring struct{}

func (ignoring) BeforeTry() error { return nil }
func (ignoring) Rewind()          {}
func (ignoring) Say(string)       {}
func (ignoring) Used(Usage)       {}

func ask(ctx context.Context, client *Client) error {
	_, err := client.Ask(ctx, Request{Messages: []Message{{Role: UserRole, Content: "go"}}, TokensPerByte: new(0.0)}, ignoring{})
	return err
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func TestOnlyPassingFailuresAreRetried(t *testing.T) {
	for _, c := range []struct {
		move  standin.Move
		tries int
		want  string
	}{
		{standin.Status(429, "too many tokens a minute"), maxThrottledTries, "keeps answering 429"},
		{standin.Status(429, "Request too large for m1 on tokens per min (TPM)"), 1, "too long for the account"},
		{standin.Status(503, "overloaded"), maxTries, "keeps answering 503"},
		{standin.Cut(standin.Text("half an answer")), maxTries, "no complete answer"},
		{standin.Status(429, "insufficient_quota"), 1, "out of credit"},
		{standin.Status(429, "insufficient_quota: Allocated quota exceeded"), maxThrottledTries, "keeps answering 429"},
		{standin.Status(400, "Arrearage"), 1, "out of credit"},
		{standin.Status(504, "The upstream took too long"), maxTries, "keeps answering 504"},
		{standin.Status(400, "Total tokens of image and text exceed max message tokens."), 1, "too long"},
		{standin.Move{Text: "Half", Finish: "insufficient_system_resource"}, maxTries, "broke off"},
		{standin.Move{Text: "Half", Finish: "model_context_window_exceeded"}, 1, "too long"},
		{standin.Move{Reasoning: strings.Repeat("x", maxAnswerBytes+1)}, 1, "over 8 MiB"},
		{standin.Status(401, ""), 1, "api_key_env"},
		{standin.Status(400, "API key not valid. Please pass a valid API key."), 1, "needs a key (400)"},
		{standin.Status(429, "余额不足或无可用资源包,请充值。"), 1, "out of credit"},
		{standin.Status(404, "page not found"), 1, "/v1"},
	} {
		client, m := scripted(t, func(standin.Request) standin.Move { return c.move })
		err := ask(t.Context(), client)
		wantError(t, err, c.want)
		if got := len(m.Requests()); got != c.tries {
			t.Errorf("%s: %d tries, want %d", c.want, got, c.tries)
		}
	}
}

func TestRetryAfterReplacesTheUsualPause(t *testing.T) {
	client, _ := scripted(t, func(r standin.Request) standin.Move {
		return []standin.Move{{Status: 429, RetryAfter: "0.01"}, standin.Text("Done.")}[r.Number]
	})
	client.Pauses = backoff.NewConstantBackOff(time.Hour)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := ask(ctx, client); err != nil {
		t.Error(err)
	}
}

func TestSilentAndUnreachableEndpoints(t *testing.T) {
	client, _ := scripted(t, func(standin.Request) standin.Move { return standin.Hang() })
	client.silence = 20 * time.Millisecond
	err := ask(t.Context(), client)
	wantError(t, err, "sent nothing")

	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	err = ask(t.Context(), clientAt(closed.URL))
	wantError(t, err, closed.URL+" cannot be reached")
}

func TestErrorsKeepTheirWords(t *testing.T) {
	const failure = `{"code": 400, "message": "No such region."}`
	for _, body := range []string{
		": PROCESSING\n\ndata: {\"error\": " + failure + "}\n\n",
		`data: {"choices": [{"delta": {}, "finish_reason": "stop"}], "error": ` + failure + "}\n\n",
		`data: {"error": {"code": 400, "message": "Provider returned error", "metadata": {"raw": "No such region."}}}` + "\n\n",
		`data: {"error": "No such region."}` + "\n\n",
		"event: error\ndata: " + failure + "\n\n",
		`data: {"choices": null, "base_resp": {"status_code": 1004, "status_msg": "No such region."}}` + "\n\ndata: [DONE]\n\n",
		`[{"error": ` + failure + "}]",
		`{"code": 400, "msg": "No such region.", "success": false}`,
		"<html>\n<h1>No such region.</h1>\n</html>\n",
	} {
		err := ask(t.Context(), served(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }))
		wantError(t, err, "No such region.")
	}
}

func TestEndlessResponsesAreReadOnlyUpToABound(t *testing.T) {
	for status, want := range map[int]string{200: "over 8 MiB", 400: "rejected the request"} {
		err := ask(t.Context(), served(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			for err := error(nil); err == nil; {
				_, err = fmt.Fprint(w, "data: ", strings.Repeat("x", 1<<16))
			}
		}))
		wantError(t, err, want)
	}
}

func TestTheResponsesAPIGetsPictures(t *testing.T) {
	items := encode(inputItems(Message{Role: UserRole, Content: "Look.", ImageCount: 1, Images: []string{"data:three"}}))
	if !strings.Contains(string(items), `"image_url":"data:three","type":"input_image"`) {
		t.Errorf("it would get %s", items)
	}
}

func TestAThrottleInsideAStreamIsWaitedOut(t *testing.T) {
	for message, want := range map[string]time.Duration{
		"Please try again in 11.054s.": 11054 * time.Millisecond, "Please try again in 1m30s. Visit": 90 * time.Second,
		"Please retry after 20 seconds.": 20 * time.Second, "Please try again in 20ms.": 0, "Slow down.": 0,
	} {
		client := speaking(ResponsesAPI, served(t, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, events(`{"type": "response.failed", "response": {"error": {"code": "rate_limit_exceeded", "message": %q}}}`), message)
		}))
		_, err := client.try(t.Context(), Request{}, nil)
		if f, ok := errors.AsType[*Fault](err); !ok || !f.passing || f.wait != want || !f.throttled && want <= 15*time.Second {
			t.Errorf("%s: got %#v", message, err)
		}
	}
}

func TestEachAPIGetsTheLimitOnOutputAndIsAskedToCache(t *testing.T) {
	for api, want := range map[API][]string{
		ChatAPI:      {`"max_tokens":123`, `"cache_control":`},
		ResponsesAPI: {`"max_output_tokens":123`, `"prompt_cache_key":`},
		AnthropicAPI: {`"max_tokens":123`, `"cache_control":`},
	} {
		client := NewClient(Endpoint{API: api, MaxOutputTokens: 123}, "anthropic/claude-opus-5")
		r := Request{Messages: []Message{{Role: UserRole, Content: "go"}}}
		if body := string(client.body(r)); !strings.Contains(body, want[0]) || !strings.Contains(body, want[1]) {
			t.Errorf("%s would get %s", api, body)
		}
		if !client.format.adapt("Unknown parameter "+want[1]) || strings.Contains(string(client.body(r)), want[1]) {
			t.Errorf("%s would get %s again", api, want[1])
		}
	}
}
