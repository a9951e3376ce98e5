package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/sashabaranov/go-openai"
)

const encryptedReasoning = "ZW5jcnlwdGVk"

// readResponses reads a request to the Responses API as one to the chat API.
func readResponses(r *http.Request) (Request, error) {
	var sent struct {
		Model string
		Store *bool
		Tools []openai.FunctionDefinition
		Input []struct {
			Type, Role, ID, Name, Arguments, Output string
			Content                                 json.RawMessage
			CallID                                  string `json:"call_id"`
			Encrypted                               string `json:"encrypted_content"`
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&sent); err != nil {
		return Request{}, err
	}
	if sent.Store == nil || *sent.Store {
		return Request{}, errors.New("this endpoint stores nothing")
	}
	request := Request{Model: sent.Model, Authorization: r.Header.Get("Authorization")}
	for _, tool := range sent.Tools {
		request.Tools = append(request.Tools, openai.Tool{Function: &tool})
	}
	reasoned := false // the answer that is being read began with its reasoning
	for _, item := range sent.Input {
		message := openai.ChatCompletionMessage{Role: item.Role}
		switch item.Type {
		case "reasoning":
			reasoned = item.Encrypted == encryptedReasoning
			continue
		case "message", "": // the API lets a message leave out its type
			var parts []struct{ Text string }
			if json.Unmarshal(item.Content, &message.Content) != nil && json.Unmarshal(item.Content, &parts) == nil && len(parts) > 0 {
				message.Content = parts[0].Text
			}
		case "function_call":
			if !reasoned {
				return request, fmt.Errorf("the call %s came without its reasoning item", item.CallID)
			}
			if last := len(request.Messages) - 1; request.Messages[last].Role == openai.ChatMessageRoleAssistant {
				message, request.Messages = request.Messages[last], request.Messages[:last]
			}
			message.Role = openai.ChatMessageRoleAssistant
			message.ToolCalls = append(message.ToolCalls, openai.ToolCall{ID: item.CallID, Function: openai.FunctionCall{Name: item.Name, Arguments: item.Arguments}})
		case "function_call_output":
			message = openai.ChatCompletionMessage{Role: openai.ChatMessageRoleTool, ToolCallID: item.CallID, Content: item.Output}
		default:
			return request, fmt.Errorf("an item has the type %q", item.Type)
		}
		reasoned = reasoned && message.Role == openai.ChatMessageRoleAssistant
		request.Messages = append(request.Messages, message)
	}
	return request, nil
}

func (m Move) streamResponse(w http.ResponseWriter, request Request) {
	send := func(kind, name string, value any) {
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encode(object{"type": kind, name: value}))
	}
	const done = "response.output_item.done"
	send(done, "item", object{"type": "reasoning", "id": fmt.Sprint("rs_", request.Number), "summary": []object{}, "encrypted_content": encryptedReasoning})
	for _, piece := range pieces(m.Text) {
		send("response.output_text.delta", "delta", piece)
	}
	if m.Cut || m.Hang {
		return
	}
	if m.Text != "" {
		send(done, "item", object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": m.Text}}})
	}
	for i, call := range m.Calls {
		send(done, "item", object{"type": "function_call", "call_id": fmt.Sprintf("call_%d_%d", request.Number, i), "name": call.Name, "arguments": call.Arguments})
	}
	send("response.completed", "response", object{"usage": object{"input_tokens": 1000, "output_tokens": 50, "input_tokens_details": object{"cached_tokens": 400}}})
}
