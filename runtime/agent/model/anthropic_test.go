package model

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pgregory.net/rapid"

	standin "amux/testdata/standin/model"
)

func speaking(api API, client *Client) *Client {
	client.API, client.format = api, formats[api]()
	return client
}

// events makes a stream of JSON objects.
func events(all ...string) string { return "data: " + strings.Join(all, "\n\ndata: ") + "\n\n" }

var anthropicHello = events(
	`{"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Hello."}}`,
	`{"type": "message_delta", "delta": {"stop_reason": "end_turn"}}`)

func TestBlocksGoBackAsTheyCame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 9).Draw(t, "runes in a piece")
		stream := []string{`{"type": "message_start", "message": {"usage": ` +
			`{"input_tokens": 10, "cache_read_input_tokens": 300, "cache_creation_input_tokens": 7, "output_tokens": 1}}}`}
		start := func(index int, block string) {
			stream = append(stream, fmt.Sprintf(`{"type": "content_block_start", "index": %d, "content_block": %s}`, index, block))
		}
		grow := func(index int, kind, field, text string) {
			for runes := []rune(text); len(runes) > 0; runes = runes[min(size, len(runes)):] {
				delta := newItem(kind+"_delta").with(field, string(runes[:min(size, len(runes))]))
				stream = append(stream, string(encode(newItem("content_block_delta").with("index", index).with("delta", delta))))
			}
		}
		start(0, `{"type": "thinking", "thinking": "", "signature": "", "novel": 1}`)
		grow(0, "thinking", "thinking", "haha 锁")
		grow(0, "signature", "signature", "aaaa")
		start(1, `{"type": "redacted_thinking", "data": "x"}`)
		start(2, `{"type": "text", "text": ""}`)
		start(3, `{"type": "tool_use", "id": "a", "name": "f", "input": {}}`)
		start(4, `{"type": "tool_use", "id": "b", "name": "f", "input": {"whole": true}}`)
		grow(3, "input_json", "partial_json", `{"z": 12345678901234567890, "a": 1}`)
		grow(2, "text", "text", "Look.")
		stream = append(stream, `{"type": "ping"}`, `{"type": "novel", "delta": 7}`,
			`{"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": 0, "output_tokens": 20}}`)

		said := ""
		a := &partialAnswer{say: func(piece string) { said += piece }}
		if err := speaking(AnthropicAPI, clientAt("")).read(strings.NewReader(events(stream...)), a, func() {}); err != nil {
			t.Fatal(err)
		}
		const want = `[{"novel":1,"signature":"aaaa","thinking":"haha 锁","type":"thinking"},{"data":"x","type":"redacted_thinking"},` +
			`{"text":"Look.","type":"text"},{"id":"a","input":{"z":12345678901234567890,"a":1},"name":"f","type":"tool_use"},` +
			`{"id":"b","input":{"whole":true},"name":"f","type":"tool_use"}]`
		if got := string(encode(a.whole().Message.answerBlocks(callIDs{}))); got != want || said != "Look." {
			t.Fatalf("%q was said, and the answer would go back as %s", said, got)
		}
		if u := a.usage; *u.Input != 317 || u.Cached != 300 || u.Output != 20 {
			t.Fatalf("%d in, %d cached, %d out", *u.Input, u.Cached, u.Output)
		}
	})
}

func TestAConversationFromAnotherAPIFitsTheMessagesAPI(t *testing.T) {
	call := Message{Role: AssistantRole, Content: "\n", ToolCalls: []ToolCall{{ID: "functions.f:0", Function: Function{"f", "{}"}}}}
	result := Message{Role: ToolRole, ToolCallID: "functions.f:0", Content: "r"}
	_, messages := anthropicMessages([]Message{
		{Role: UserRole, Content: " "}, call, result, call, result, {Role: AssistantRole, Content: " "},
		{Role: UserRole, Content: "Look.", ImageCount: 1, Images: []string{"data:image/png;base64,AAAA"}},
	})
	want := strings.ReplaceAll(`[{"role":"user","content":[{"text":"(empty message)","type":"text"}]},`+
		`{"role":"assistant","content":[{"id":"ID_1","input":{},"name":"f","type":"tool_use"}]},`+
		`{"role":"user","content":[{"content":"r","tool_use_id":"ID_1","type":"tool_result"}]},`+
		`{"role":"assistant","content":[{"id":"ID_2","input":{},"name":"f","type":"tool_use"}]},`+
		`{"role":"user","content":[{"content":"r","tool_use_id":"ID_2","type":"tool_result"},`+
		`{"source":{"data":"AAAA","media_type":"image/png","type":"base64"},"type":"image"},{"text":"Look.","type":"text"}]}]`,
		"ID", "call_"+digest(result.ToolCallID))
	if got := string(encode(messages)); got != want {
		t.Errorf("it would get %s", got)
	}
}

func TestClaudeGoesOnWhenTheToolsChangeInsideAToolLoop(t *testing.T) {
	m := standin.Dialects["anthropic"].Start(func(standin.Request) standin.Move { return standin.Call("f", "{}") })
	t.Cleanup(m.Close)
	client := speaking(AnthropicAPI, clientAt(strings.TrimSuffix(m.URL, "/v1")))
	r := Request{Messages: []Message{{Role: SystemRole, Content: "Be brief."}, {Role: UserRole, Content: "go"}}, TokensPerByte: new(0.0)}
	for step := range 4 {
		if step == 2 {
			r.Tools = []Tool{{Name: "f", Parameters: encode(newItem("object"))}}
		}
		answer, err := client.Ask(t.Context(), r, ignoring{})
		if err != nil || answer.EchoesRefused {
			t.Fatalf("step %d: %+v, %v", step, answer, err)
		}
		r.Messages = append(r.Messages, answer.Message, Message{Role: ToolRole, ToolCallID: answer.Calls[0].ID, Content: "r"})
		if cached := m.Requests()[step].Cached; cached > 0 != (step%2 == 1) {
			t.Errorf("step %d read %d tokens from the cache", step, cached)
		}
	}
}

func TestAnthropicsFailures(t *testing.T) {
	for _, c := range []struct {
		status        int
		kind, message string
		tries         int
		want          string
	}{
		{200, "overloaded_error", "Overloaded", maxThrottledTries, "keeps answering 529"},
		{200, "rate_limit_error", "Please reduce the prompt length", maxThrottledTries, "keeps answering 429"},
		{200, "api_error", "Internal server error", maxTries, "keeps answering 500"},
		{401, "authentication_error", "invalid x-api-key", 1, "needs a key"},
		{404, "not_found_error", "model: m1", 1, `has no model "m1"`},
		{404, "not_found_error", "Not found", 1, "/v1/messages follows"},
		{413, "request_too_large", "Request exceeds the maximum size", 1, "too long"},
		{400, "invalid_request_error", "prompt is too long: 200251 tokens > 200000 maximum", 1, "too long"},
		{400, "invalid_request_error", "input length and `max_tokens` exceed context limit: 9000 + 32000 > 40000", 1, "too long"},
		{400, "invalid_request_error", "You have reached your specified API usage limits.", 1, "out of credit"},
	} {
		tries := 0
		err := ask(t.Context(), speaking(AnthropicAPI, served(t, func(w http.ResponseWriter, _ *http.Request) {
			tries++
			w.WriteHeader(c.status)
			body := fmt.Sprintf(`{"type": "error", "error": {"type": %q, "message": %q}}`, c.kind, c.message)
			if c.status == http.StatusOK {
				body = "event: error\n" + events(body)
			}
			fmt.Fprint(w, body)
		})))
		if wantError(t, err, c.want); tries != c.tries {
			t.Errorf("%s: %d tries, want %d", c.message, tries, c.tries)
		}
	}
}

func TestOnlyTheDefaultLimitOnOutputGivesWayToTheModels(t *testing.T) {
	client := speaking(AnthropicAPI, served(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), `"max_tokens":8192,`) {
			http.Error(w, "max_tokens: 32000 > 8192, which is the maximum for claude-3-5-haiku-20241022", http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, anthropicHello)
	}))
	if err := ask(t.Context(), client); err != nil {
		t.Error(err)
	}
	client.MaxOutputTokens = 32000
	wantError(t, ask(t.Context(), client), "lower max_output_tokens")
}

func TestAnthropicsKeyFollowsNoRedirectToAnotherHost(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(anthropicKeyHeader) != "" {
			t.Error("the other host got the key")
		}
		fmt.Fprint(w, anthropicHello)
	}))
	t.Cleanup(other.Close)
	client := speaking(AnthropicAPI, served(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(anthropicKeyHeader) != "secret" || r.URL.Path != "/v1/messages" {
			t.Errorf("%s got the headers %v", r.URL, r.Header)
		}
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
	}))
	client.Key = "secret"
	if err := ask(t.Context(), client); err != nil {
		t.Error(err)
	}
}
