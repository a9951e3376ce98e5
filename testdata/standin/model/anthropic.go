package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// messagesRequest is a request to Anthropic's Messages API.
type messagesRequest struct {
	Model    string
	System   blocks
	Messages []struct {
		Role    string
		Content blocks
	}
	Tools []struct {
		Name   string
		Schema map[string]any `json:"input_schema"`
	}
}

type blocks []struct {
	Type, Text, ID, Name string
	Input                json.RawMessage
	Answers              string `json:"tool_use_id"`
	Content              blocks
	Source               struct {
		MediaType string `json:"media_type"`
		Data      string
	}
}

// UnmarshalJSON also takes a string, which stands for one block of text.
func (b *blocks) UnmarshalJSON(data []byte) error {
	type plain blocks
	if data[0] == '"' {
		data = fmt.Appendf(nil, `[{"type": "text", "text": %s}]`, data)
	}
	return json.Unmarshal(data, (*plain)(b))
}

func (b blocks) text() string {
	var texts []string
	for _, block := range b {
		if block.Type == "text" {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// readMessages puts the request into OpenAI's terms, so that one script serves both APIs.
func readMessages(r *http.Request) (Request, error) {
	var sent messagesRequest
	err := json.NewDecoder(r.Body).Decode(&sent)
	request := Request{Model: sent.Model, Authorization: cmp.Or(r.Header.Get("Authorization"), "Bearer "+r.Header.Get("X-Api-Key"))}
	add := func(message openai.ChatCompletionMessage) {
		if message.Content != "" || message.ToolCalls != nil {
			request.Messages = append(request.Messages, message)
		}
	}
	add(openai.ChatCompletionMessage{Role: openai.ChatMessageRoleSystem, Content: sent.System.text()})
	for _, message := range sent.Messages {
		said := openai.ChatCompletionMessage{Role: message.Role, Content: message.Content.text()}
		for _, block := range message.Content {
			switch block.Type {
			case "image":
				picture := &openai.ChatMessageImageURL{URL: "data:" + block.Source.MediaType + ";base64," + block.Source.Data}
				said.MultiContent = append(said.MultiContent, openai.ChatMessagePart{ImageURL: picture})
			case "tool_use":
				said.ToolCalls = append(said.ToolCalls, openai.ToolCall{ID: block.ID, Function: openai.FunctionCall{Name: block.Name, Arguments: string(block.Input)}})
			case "tool_result":
				add(openai.ChatCompletionMessage{Role: openai.ChatMessageRoleTool, ToolCallID: block.Answers, Content: cmp.Or(block.Content.text(), "(nothing)")})
			}
		}
		add(said)
	}
	for _, tool := range sent.Tools {
		request.Tools = append(request.Tools, openai.Tool{Function: &openai.FunctionDefinition{Name: tool.Name, Parameters: tool.Schema}})
	}
	return request, err
}

// streamMessage plays a Move's Text, Calls, Finish, Usage, Cut and Hang as Anthropic's API would.
func (m Move) streamMessage(w http.ResponseWriter, request Request) {
	send := func(event, format string, args ...any) {
		_, _ = fmt.Fprintf(w, "event: %[1]s\ndata: {\"type\": %[1]q%s}\n\n", event, fmt.Sprintf(format, args...))
	}
	index, stop := 0, "end_turn"
	block := func(start, delta string) {
		send("content_block_start", `, "index": %d, "content_block": %s`, index, start)
		send("content_block_delta", `, "index": %d, "delta": %s`, index, delta)
		send("content_block_stop", `, "index": %d`, index)
		index++
	}
	u := cmp.Or(m.Usage, &Usage{Input: 10 + request.tokens, Cached: request.Cached, Output: 10})
	usage := fmt.Sprintf(`"usage": {"input_tokens": 10, "output_tokens": %d, `+
		`"cache_read_input_tokens": %d, "cache_creation_input_tokens": %d}`, u.Output, u.Cached, u.Input-u.Cached-10)
	send("message_start", `, "message": {"id": "msg_%d", "type": "message", "role": "assistant", "model": %q, "content": [], %s}`, request.Number, request.Model, usage)
	if request.signature != "" {
		block(`{"type": "thinking", "thinking": `+encode(claudesThought)+`, "signature": ""}`,
			`{"type": "signature_delta", "signature": `+encode(request.signature)+`}`)
	}
	if m.Text != "" {
		block(`{"type": "text", "text": ""}`, `{"type": "text_delta", "text": `+encode(m.Text)+`}`)
	}
	for _, call := range m.Calls {
		stop = "tool_use"
		block(fmt.Sprintf(`{"type": "tool_use", "id": "toolu_%d_%d", "name": %q, "input": {}}`, request.Number, index, call.Name),
			`{"type": "input_json_delta", "partial_json": `+encode(call.Arguments)+`}`)
	}
	if !m.Hang && !m.Cut {
		send("message_delta", `, "delta": {"stop_reason": %q}, %s`, cmp.Or(string(m.Finish), stop), usage)
		send("message_stop", "")
	}
}
