package builtin

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"
	"pgregory.net/rapid"

	"amux/testdata/standin/model"
)

func served(t *testing.T, handler http.HandlerFunc) *session {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return sessionAt(t, server.URL+"/v1?api-version=1")
}

func mustAnswer(t *testing.T, s *session, text string) (notices string) {
	t.Helper()
	s.notify = func(_ context.Context, update acp.SessionUpdate) {
		if chunk := update.AgentMessageChunk; chunk != nil {
			notices += fields(chunk.Meta).text(NoticeKey)
		}
	}
	if _, err := s.turn(t.Context(), text); err != nil {
		t.Fatal(err)
	}
	return notices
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
		_, err := served(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }).turn(t.Context(), "go")
		wantError(t, err, "No such region.")
	}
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

func TestEndlessResponsesAreReadOnlyUpToABound(t *testing.T) {
	for status, want := range map[int]string{200: "over 8 MiB", 400: "rejected the request"} {
		_, err := served(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			for err := error(nil); err == nil; {
				_, err = fmt.Fprint(w, "data: ", strings.Repeat("x", 1<<16))
			}
		}).turn(t.Context(), "go")
		wantError(t, err, want)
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
	s, m := scripted(t, func(model.Request) model.Move { return model.Text("Noted.") })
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
	s, m := scripted(t, func(r model.Request) model.Move {
		if r.Prompt() == "second" && strings.Contains(r.Text(), "first") {
			return model.Status(400, "the request exceeds the available context size")
		}
		return model.Text("Noted.")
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

func TestOnlyALeadingThoughtIsHidden(t *testing.T) {
	replies := map[string]string{
		"\n<think>秘密 </thin</think>\n\nYes.": "Yes.", "<think>unfinished": "",
		"Use <think>a</think> tags.": "Use <think>a</think> tags.", " <thin": " <thin",
	}
	rapid.Check(t, func(t *rapid.T) {
		cut := rapid.IntRange(1, 12).Draw(t, "bytes in a piece")
		for text, want := range replies {
			var filter thinkFilter
			got := ""
			for i := 0; i < len(text); i += cut {
				got += filter.visible(text[i:min(i+cut, len(text))])
			}
			if got += filter.rest(); got != want {
				t.Fatalf("%q showed as %q", text, got)
			}
		}
	})
}
