package builtin

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cenkalti/backoff/v5"
	"github.com/coder/acp-go-sdk"
	"go.uber.org/goleak"

	standin "amux/testdata/standin/model"
)

// The agent as a process is tested through its driver, in the package above.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func sessionAt(t *testing.T, url string) *session {
	s := newSession("id", Setup{BaseURL: url, Models: []string{"m1"}}, t.TempDir(), nil)
	s.notify, s.client.Pauses = func(context.Context, acp.SessionUpdate) {}, &backoff.ZeroBackOff{}
	return s
}

func scripted(t *testing.T, script func(standin.Request) standin.Move) (*session, *standin.Server) {
	m := standin.Start(script)
	t.Cleanup(m.Close)
	return sessionAt(t, m.URL), m
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func TestRetriesCountTowardsTheLimitOfCalls(t *testing.T) {
	s, m := scripted(t, func(r standin.Request) standin.Move {
		switch {
		case r.Prompt() == "next":
			return standin.Text("Done.")
		case r.Number%5 != 0:
			return standin.Status(500, "again")
		}
		return standin.Call("list_files", "{}")
	})
	if reason, err := s.turn(t.Context(), "go"); reason != acp.StopReasonMaxTurnRequests || len(m.Requests()) != maxModelCalls {
		t.Errorf("got %q and %v after %d calls", reason, err, len(m.Requests()))
	}
	if _, err := s.turn(t.Context(), "next"); err != nil {
		t.Error(err)
	}
}

func TestARejectedMessageIsNotSentAgain(t *testing.T) {
	s, _ := scripted(t, func(r standin.Request) standin.Move {
		if strings.Contains(r.Text(), "offensive") {
			return standin.Status(400, "filtered")
		}
		return standin.Text("Done.")
	})
	_, err := s.turn(t.Context(), "offensive")
	wantError(t, err, "filtered")
	if _, err := s.turn(t.Context(), "polite"); err != nil {
		t.Error(err)
	}
}

func served(t *testing.T, handler http.HandlerFunc) *session {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return sessionAt(t, server.URL+"/v1?api-version=1")
}

func mustAnswer(t *testing.T, s *session, text string) (notices string) {
	t.Helper()
	s.notify = func(_ context.Context, update acp.SessionUpdate) {
		if chunk := update.AgentMessageChunk; chunk != nil {
			var notice string
			_ = chunk.Meta.Get(NoticeKey, &notice) // most chunks have none
			notices += notice
		}
	}
	if _, err := s.turn(t.Context(), text); err != nil {
		t.Fatal(err)
	}
	return notices
}

func TestAReplyIsAllTheTextAndNoReasoning(t *testing.T) {
	for chunk, want := range map[string]string{
		`"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "Yes."}]}}]`: "Yes.",
		`"content": "Yes."}}], "error": {"message": "", "code": null}`:                                                          "Yes.",
		`"content": "They ask.\n</think>\n\nYes."}}]`:                                                                           "Yes.",
		`"content": "Close it with </think>."}}]`:                                                                               "Close it with </think>.",
		`"content": "Write:\n<think>\n</think>\n"}}]`:                                                                           "Write:\n<think>\n</think>\n",
	} {
		s, reply := served(t, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `data: {"choices": [{"finish_reason": "stop", "delta": {%s}`+"\n\n", chunk)
		}), ""
		s.notify = func(_ context.Context, update acp.SessionUpdate) {
			if update.AgentMessageChunk.Meta[RetractKey] != nil {
				reply = ""
			}
			reply += update.AgentMessageChunk.Content.Text.Text
		}
		if _, err := s.turn(t.Context(), "go"); err != nil || reply != want {
			t.Errorf("%s gave %q, %v", chunk, reply, err)
		}
	}
}

func TestUnknownFieldsGoBackAfterARestart(t *testing.T) {
	bodies := make(chan string, 3)
	s := served(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if strings.Contains(string(body), "stream_options") {
			http.Error(w, "stream_options is not permitted", http.StatusUnprocessableEntity)
			return
		}
		bodies <- r.URL.String() + string(body)
		fmt.Fprint(w, `data: {"choices": [{"delta": {"name": "M", "reasoning": "ha", "novel": {"a": 12345678901234567890}}}]}`+"\n\n",
			`data: {"choices": [{"delta": {"name": "M", "reasoning": "ha", "novel": {"b": [1]}, "content": "Hi."}, "finish_reason": "stop"}]}`+"\n\n")
	})
	s.history.path = filepath.Join(t.TempDir(), "history.json")
	const released = `{"version":1,"messages":[{"role":"user","content":"q"},{"role":"assistant","reasoning_content":"old thought",` +
		`"tool_calls":[{"id":"c","type":"function","function":{"name":"f","arguments":"{}"}}]},{"role":"tool","content":"r","tool_call_id":"c"}]}`
	if err := os.WriteFile(s.history.path, []byte(released), 0o600); err != nil {
		t.Fatal(err)
	}
	var sent string
	for range 2 {
		s.history = history{path: s.history.path}
		if err := s.history.load(); err != nil {
			t.Fatal(err)
		}
		mustAnswer(t, s, "go")
		sent = <-bodies
	}
	for _, want := range []string{
		"/v1/chat/completions?api-version=1", `"reasoning_content":"old thought"`, `"tool_call_id":"c"`,
		`"name":"M","novel":{"a":12345678901234567890,"b":[1]},"reasoning":"haha","reasoning_content":""`,
	} {
		if !strings.Contains(sent, want) {
			t.Errorf("%s is missing from %s", want, sent)
		}
	}
}

func TestAnOversizedMessageCostsNoEarlierOne(t *testing.T) {
	s, m := scripted(t, func(standin.Request) standin.Move { return standin.Text("Noted.") })
	got := mustAnswer(t, s, "FACT") + "|" + mustAnswer(t, s, "START"+strings.Repeat("字", 150_000)+"END") + "|" + mustAnswer(t, s, "next")
	if got != "|clipped|" {
		t.Errorf("the notices were %q", got)
	}
	for _, want := range []string{"FACT", "START", "left out", "END"} {
		if !strings.Contains(m.Requests()[2].Text(), want) {
			t.Errorf("%s did not reach the model", want)
		}
	}
}

func TestForgettingIsSaid(t *testing.T) {
	s, m := scripted(t, func(r standin.Request) standin.Move {
		if r.Prompt() == "second" && strings.Contains(r.Text(), "first") {
			return standin.Status(400, "the request exceeds the available context size")
		}
		return standin.Text("Noted.")
	})
	if got := mustAnswer(t, s, "first") + "|" + mustAnswer(t, s, "second"); got != "|forgot" || !strings.Contains(m.Requests()[2].Text(), forgottenLine) {
		t.Errorf("the notices were %q, and the model got %q", got, m.Requests()[2].Text())
	}
}

func TestOllamaDropsNothingInSilence(t *testing.T) {
	const limit = 8000
	s := served(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/ps" {
			fmt.Fprintf(w, `{"models": [{"name": "m1:latest", "context_length": %d}]}`, limit)
			return
		}
		tokens := r.ContentLength
		if tokens > limit {
			tokens = 140 // whole messages were dropped
		}
		fmt.Fprintf(w, `data: {"system_fingerprint": "fp_ollama", "usage": {"prompt_tokens": %d}, "choices": [{"delta": {"content": "Hi."}, "finish_reason": "stop"}]}`+"\n\n", tokens)
	})
	if got := mustAnswer(t, s, strings.Repeat("a", 3500)) + "|" + mustAnswer(t, s, strings.Repeat("b", 3500)); got != "|forgot" {
		t.Errorf("the notices were %q", got)
	}
	_, err := s.turn(t.Context(), strings.Repeat("c", limit))
	wantError(t, err, "OLLAMA_CONTEXT_LENGTH")
}

func picturesIn(r standin.Request) (urls []string) {
	for _, m := range r.Messages {
		for _, part := range m.MultiContent {
			if part.ImageURL != nil {
				urls = append(urls, part.ImageURL.URL)
			}
		}
	}
	return urls
}

func TestOnlyTheLatestPicturesAreSentAndNoneIsStored(t *testing.T) {
	s, m := scripted(t, func(standin.Request) standin.Move { return standin.Text("Seen.") })
	s.history.path = filepath.Join(t.TempDir(), "history.json")
	for i, step := range []struct{ given, sent []string }{
		{[]string{"data:one", "data:two"}, []string{"data:one", "data:two"}},
		{nil, []string{"data:one", "data:two"}},
		{[]string{"data:three"}, []string{"data:three"}},
	} {
		if _, err := s.turn(t.Context(), "Look.", step.given...); err != nil || !slices.Equal(picturesIn(m.Requests()[i]), step.sent) {
			t.Fatalf("turn %d sent %v, and ended with %v", i, picturesIn(m.Requests()[i]), err)
		}
	}
	if first := m.Requests()[2].Messages[0].Content; !strings.Contains(first, "attached to this message: 2") {
		t.Errorf("the model is not told of the pictures that are gone: %q", first)
	}
	if stored, err := os.ReadFile(s.history.path); err != nil || strings.Contains(string(stored), "data:") {
		t.Errorf("the stored conversation is %s, %v", stored, err)
	}
}

func TestAModelThatRefusesPicturesAnswersWithoutThem(t *testing.T) {
	for _, refusal := range []standin.Move{
		standin.Status(400, "unknown variant"), standin.Status(404, "No endpoints found that support image input"), standin.Status(500, "image input is not supported"),
	} {
		s, _ := scripted(t, func(r standin.Request) standin.Move {
			if picturesIn(r) != nil {
				return refusal
			}
			return standin.Text("I cannot see it.")
		})
		told := 0
		s.notify = func(_ context.Context, u acp.SessionUpdate) {
			update, _ := json.Marshal(u)
			told += strings.Count(string(update), ImagesNotTaken)
		}
		for _, images := range [][]string{{"data:one"}, nil} {
			if _, err := s.turn(t.Context(), "Look.", images...); err != nil || told != 1 {
				t.Errorf("after a %d: %d notices, and %v", refusal.Status, told, err)
			}
		}
	}
}

func TestAMessageThatTheModelDeclinedIsNotSentAgain(t *testing.T) {
	s, m := scripted(t, func(r standin.Request) standin.Move {
		if strings.Contains(r.Text(), "offensive") {
			return standin.Move{Text: "Well", Finish: "refusal"}
		}
		return standin.Text("Done.")
	})
	for i, want := range []acp.StopReason{acp.StopReasonRefusal, acp.StopReasonEndTurn} {
		if reason, err := s.turn(t.Context(), []string{"offensive", "polite"}[i]); reason != want || err != nil {
			t.Errorf("%q got %q and %v", m.Requests()[i].Text(), reason, err)
		}
	}
}

func TestARefusedEchoLeavesTheConversationButThePicturesStay(t *testing.T) {
	refusals, pictures := 0, 0
	s := served(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if strings.Contains(string(body), "channel") {
			refusals++
			http.Error(w, "property 'channel' is unsupported", http.StatusBadRequest)
			return
		}
		pictures += strings.Count(string(body), "data:one")
		fmt.Fprint(w, `data: {"choices": [{"delta": {"channel": "final", "content": "Hi."}, "finish_reason": "stop"}]}`+"\n\n")
	})
	for _, images := range [][]string{nil, {"data:one"}, nil} {
		if _, err := s.turn(t.Context(), "Look.", images...); err != nil {
			t.Fatal(err)
		}
	}
	if refusals != 1 || pictures != 2 {
		t.Errorf("%d requests were refused, and %d had the picture", refusals, pictures)
	}
}
