package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// A Request is what the model was sent.
type Request struct {
	Model    string                         `json:"model"`
	Messages []openai.ChatCompletionMessage `json:"messages"`
	Tools    []openai.Tool                  `json:"tools"`

	Authorization string `json:"-"` // the header
	Number        int    `json:"-"` // how many valid requests came before

	// Only the anthropic Dialect sets these.
	Cached    int `json:"-"` // how many of its tokens were in the cache
	tokens    int
	signature string // for the thinking that answers it
}

func readCompletion(r *http.Request) (Request, error) {
	request := Request{Authorization: r.Header.Get("Authorization")}
	err := json.NewDecoder(r.Body).Decode(&request)
	for i, message := range request.Messages {
		for _, part := range message.MultiContent {
			request.Messages[i].Content += part.Text
		}
	}
	return request, err
}

// Prompt returns the last user message.
func (r Request) Prompt() string {
	for _, message := range slices.Backward(r.Messages) {
		if message.Role == openai.ChatMessageRoleUser {
			return message.Content
		}
	}
	return ""
}

// Pictures returns those of the last user message, each as a data URL.
func (r Request) Pictures() (urls []string) {
	for _, message := range r.Messages {
		if message.Role == openai.ChatMessageRoleUser {
			urls = nil
		}
		for _, part := range message.MultiContent {
			if part.ImageURL != nil {
				urls = append(urls, part.ImageURL.URL)
			}
		}
	}
	return urls
}

// Results returns the tool results that follow the last user message.
func (r Request) Results() []string {
	var results []string
	for _, message := range r.Messages {
		switch message.Role {
		case openai.ChatMessageRoleUser:
			results = nil
		case openai.ChatMessageRoleTool:
			results = append(results, message.Content)
		}
	}
	return results
}

// Text returns the content of every message, one after the other.
func (r Request) Text() string {
	var text strings.Builder
	for _, message := range r.Messages {
		text.WriteString(message.Content + "\n")
	}
	return text.String()
}

// ToolNames returns the names of the tools on offer.
func (r Request) ToolNames() []string {
	var names []string
	for _, tool := range r.Tools {
		names = append(names, tool.Function.Name)
	}
	return names
}

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func (r Request) validate() error {
	if r.Model == "" {
		return errors.New("the request names no model")
	}
	for _, tool := range r.Tools {
		if tool.Function == nil || !toolName.MatchString(tool.Function.Name) {
			return fmt.Errorf("invalid tool %+v", tool.Function)
		}
		schema, _ := tool.Function.Parameters.(map[string]any)
		if schema["type"] != "object" || schema["oneOf"] != nil || schema["anyOf"] != nil || schema["allOf"] != nil {
			return fmt.Errorf("the schema of %s is not one flat object", tool.Function.Name)
		}
	}
	return validateMessages(r.Messages)
}

func validateMessages(messages []openai.ChatCompletionMessage) error {
	waiting := map[string]bool{}
	for _, message := range messages {
		switch {
		case message.Content == "" && len(message.MultiContent)+len(message.ToolCalls) == 0:
			return fmt.Errorf("a %s message is empty", message.Role)
		case message.Role != openai.ChatMessageRoleTool && len(waiting) > 0:
			return fmt.Errorf("no result follows the calls %v", waiting)
		case message.Role == openai.ChatMessageRoleTool && !waiting[message.ToolCallID]:
			return fmt.Errorf("the result %q answers no call", message.ToolCallID)
		}
		delete(waiting, message.ToolCallID)
		for _, call := range message.ToolCalls {
			if call.ID == "" || waiting[call.ID] || !toolName.MatchString(call.Function.Name) || !json.Valid([]byte(call.Function.Arguments)) {
				return fmt.Errorf("invalid tool call %+v", call)
			}
			waiting[call.ID] = true
		}
	}
	if len(waiting) > 0 {
		return fmt.Errorf("no result follows the calls %v", waiting)
	}
	return nil
}
