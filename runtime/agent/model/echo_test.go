package model

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestAConversationGoesOnWithoutARefusedEcho(t *testing.T) {
	chat := func(field string) string {
		return events(`{"choices": [{"delta": {` + field + `, "content": "Hi."}, "finish_reason": "stop"}]}`)
	}
	for _, c := range []struct {
		api                   API
		stream, echo, refusal string
		refusals              int // in three turns after the first
	}{
		{ChatAPI, chat(`"channel": "analysis"`), "channel", "property 'channel' is unsupported", 1},
		{ChatAPI, chat(`"reasoning_content": "Hm."`), "reasoning_content", "property 'reasoning_content' is unsupported", 1},
		{ChatAPI, chat(`"reasoning_details": [{"data": "signed"}]`), "signed", "Invalid signature in reasoning_details", 3},
		{ResponsesAPI, events(`{"type": "response.output_item.done", "item": {"type": "reasoning", "encrypted_content": "signed"}}`,
			`{"type": "response.output_text.delta", "delta": "Hi."}`, `{"type": "response.completed"}`),
			"signed", "The encrypted content could not be verified.", 3},
		// A gateway that does not pass block_binding on, so it is tried once.
		{AnthropicAPI, events(`{"type": "content_block_start", "index": 1, "content_block": {"type": "thinking", "signature": "signed"}}`) +
			anthropicHello, "signed", "The block is bound to a different conversation. Set thinking.block_binding.", 5},
	} {
		refusals := 0
		client := speaking(c.api, served(t, func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), c.echo) {
				refusals++
				http.Error(w, c.refusal, http.StatusBadRequest)
				return
			}
			fmt.Fprint(w, c.stream)
		}))
		r := Request{TokensPerByte: new(0.0)}
		for range 4 {
			r.Messages = append(r.Messages, Message{Role: UserRole, Content: "go"})
			answer, err := client.Ask(t.Context(), r, ignoring{})
			if err != nil {
				t.Fatalf("%s: %v", c.refusal, err)
			} else if answer.EchoesRefused {
				r.Messages = WithoutEchoes(r.Messages)
			}
			r.Messages = append(r.Messages, answer.Message)
		}
		if refusals != c.refusals {
			t.Errorf("%s: refused %d times, want %d", c.refusal, refusals, c.refusals)
		}
	}
}

func TestARefusalForAnotherReasonKeepsItsWordsAndTheEchoes(t *testing.T) {
	client := served(t, func(w http.ResponseWriter, r *http.Request) {
		refusal := "The signature is missing."
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "signed") {
			refusal = "That is offensive."
		}
		http.Error(w, refusal, http.StatusBadRequest)
	})
	messages := []Message{{Role: AssistantRole, ToolCalls: []ToolCall{{Extra: fields{"signed": encode(true)}}}}}
	_, err := client.Ask(t.Context(), Request{Messages: messages}, ignoring{})
	if wantError(t, err, "offensive"); messages[0].ToolCalls[0].Extra == nil {
		t.Error("the conversation lost its signature")
	}
}
