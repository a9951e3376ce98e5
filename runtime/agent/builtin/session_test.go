package builtin

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/coder/acp-go-sdk"
	"go.uber.org/goleak"

	"amux/testdata/standin/model"
)

// The agent as a process is tested through its driver, in the package above.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func sessionAt(t *testing.T, url string) *session {
	s := newSession("id", Setup{BaseURL: url, Models: []string{"m1"}}, t.TempDir(), nil)
	s.notify, s.endpoint.pauses = func(context.Context, acp.SessionUpdate) {}, &backoff.ZeroBackOff{}
	return s
}

func scripted(t *testing.T, script func(model.Request) model.Move) (*session, *model.Server) {
	m := model.Start(script)
	t.Cleanup(m.Close)
	return sessionAt(t, m.URL), m
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func TestOnlyPassingFailuresAreRetried(t *testing.T) {
	for _, c := range []struct {
		move  model.Move
		tries int
		want  string
	}{
		{model.Status(429, "too many tokens a minute"), maxThrottledTries, "keeps answering 429"},
		{model.Status(503, "overloaded"), maxTries, "keeps answering 503"},
		{model.Cut(model.Text("half an answer")), maxTries, "no complete answer"},
		{model.Status(429, "insufficient_quota"), 1, "out of credit"},
		{model.Status(429, "insufficient_quota: Allocated quota exceeded"), maxThrottledTries, "keeps answering 429"},
		{model.Status(400, "Arrearage"), 1, "out of credit"},
		{model.Status(504, "The upstream took too long"), maxTries, "keeps answering 504"},
		{model.Status(400, "Total tokens of image and text exceed max message tokens."), 1, "too long"},
		{model.Move{Text: "Half", Finish: "insufficient_system_resource"}, maxTries, "broke off"},
		{model.Move{Text: "Half", Finish: "model_context_window_exceeded"}, 1, "too long"},
		{model.Move{Reasoning: strings.Repeat("x", maxAnswerBytes+1)}, 1, "over 8 MiB"},
		{model.Status(401, ""), 1, "api_key_env"},
		{model.Status(400, "API key not valid. Please pass a valid API key."), 1, "needs a key (400)"},
		{model.Status(429, "余额不足或无可用资源包,请充值。"), 1, "out of credit"},
		{model.Status(404, "page not found"), 1, "/v1"},
	} {
		s, m := scripted(t, func(model.Request) model.Move { return c.move })
		_, err := s.turn(t.Context(), "go")
		wantError(t, err, c.want)
		if got := len(m.Requests()); got != c.tries {
			t.Errorf("%s: %d tries, want %d", c.want, got, c.tries)
		}
	}
}

func TestRetryAfterReplacesTheUsualPause(t *testing.T) {
	s, _ := scripted(t, func(r model.Request) model.Move {
		return []model.Move{{Status: 429, RetryAfter: "0.01"}, model.Text("Done.")}[r.Number]
	})
	s.endpoint.pauses = backoff.NewConstantBackOff(time.Hour)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if _, err := s.turn(ctx, "go"); err != nil {
		t.Error(err)
	}
}

func TestSilentAndUnreachableEndpoints(t *testing.T) {
	s, _ := scripted(t, func(model.Request) model.Move { return model.Hang() })
	s.endpoint.silence = 20 * time.Millisecond
	_, err := s.turn(t.Context(), "go")
	wantError(t, err, "sent nothing")

	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	_, err = sessionAt(t, closed.URL).turn(t.Context(), "go")
	wantError(t, err, closed.URL+" cannot be reached")
}

func TestRetriesCountTowardsTheLimitOfCalls(t *testing.T) {
	s, m := scripted(t, func(r model.Request) model.Move {
		switch {
		case r.Prompt() == "next":
			return model.Text("Done.")
		case r.Number%maxTries != 0:
			return model.Status(500, "again")
		}
		return model.Call("list_files", "{}")
	})
	if reason, err := s.turn(t.Context(), "go"); reason != acp.StopReasonMaxTurnRequests || len(m.Requests()) != maxModelCalls {
		t.Errorf("got %q and %v after %d calls", reason, err, len(m.Requests()))
	}
	if _, err := s.turn(t.Context(), "next"); err != nil {
		t.Error(err)
	}
}

func TestARejectedMessageIsNotSentAgain(t *testing.T) {
	s, _ := scripted(t, func(r model.Request) model.Move {
		if strings.Contains(r.Text(), "offensive") {
			return model.Status(400, "filtered")
		}
		return model.Text("Done.")
	})
	_, err := s.turn(t.Context(), "offensive")
	wantError(t, err, "filtered")
	if _, err := s.turn(t.Context(), "polite"); err != nil {
		t.Error(err)
	}
}

func TestCallsArePutTogetherFromAnyChunks(t *testing.T) {
	piece := func(index *int, id, name, arguments string) callPiece {
		return callPiece{index: index, id: id, function: function{name, arguments}}
	}
	zero, one := new(0), new(1)
	for name, pieces := range map[string][]callPiece{
		"interleaved":    {piece(zero, "x", "a", "{"), piece(one, "y", "b", "{"), piece(zero, "", "", "}"), piece(one, "", "", "}")},
		"only ids":       {piece(nil, "x", "a", "{"), piece(nil, "y", "b", "{"), piece(nil, "x", "", "}"), piece(nil, "y", "", "}")},
		"one index":      {piece(zero, "x", "a", "{}"), piece(zero, "y", "b", "{"), piece(zero, "", "", "}")},
		"one id":         {piece(zero, "x", "a", "{}"), piece(one, "x", "b", "{}")},
		"neither":        {piece(nil, "", "a", "{"), piece(nil, "", "", "}"), piece(nil, "", "b", "{}")},
		"names repeated": {piece(zero, "x", "a", "{"), piece(zero, "", "a", "}"), piece(one, "y", "b", "{}")},
	} {
		var a answer
		for _, p := range pieces {
			a.addCall(p)
		}
		got := ""
		for _, c := range a.calls {
			got += c.name + c.arguments.String()
		}
		if got != "a{}b{}" || a.calls[0].id == a.calls[1].id {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
