package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/sashabaranov/go-openai"
)

// A Move is one answer of the model. Text, Call, Status, Cut and Hang make the usual ones.
type Move struct {
	Reasoning string
	Text      string // with Status, the error's message
	Calls     []openai.FunctionCall
	Finish    openai.FinishReason // default: stop, or tool_calls
	Usage     *Usage              // for the chat API and the Messages API

	Status     int    // if set, an HTTP error instead of a stream
	RetryAfter string // the header that goes with Status

	Cut    bool // the stream ends halfway, with no finish reason
	Hang   bool // the stream goes silent before its finish reason
	Sloppy bool // the chunks of a tool call have no index and no id
}

// A Usage is the tokens that a Move reports. Input includes Cached, and Output includes Thinking.
type Usage struct{ Input, Cached, Output, Thinking int }

// Text answers with text.
func Text(text string) Move { return Move{Text: text} }

// Call calls a tool. Arguments that are a string are sent as they are, and any others as JSON.
func Call(tool string, arguments any) Move {
	text, ok := arguments.(string)
	if !ok {
		text = encode(arguments)
	}
	return Move{Calls: []openai.FunctionCall{{Name: tool, Arguments: text}}}
}

// Status answers with an HTTP error.
func Status(code int, message string) Move { return Move{Status: code, Text: message} }

// Cut sends the first half of move.
func Cut(move Move) Move {
	move.Cut = true
	return move
}

// Hang sends nothing until the client gives up.
func Hang() Move { return Move{Hang: true} }

type delta = openai.ChatCompletionStreamChoiceDelta

func (m Move) refuse(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	if m.RetryAfter != "" {
		w.Header().Set("Retry-After", m.RetryAfter)
	}
	w.WriteHeader(m.Status)
	_ = json.NewEncoder(w).Encode(openai.ErrorResponse{Error: &openai.APIError{Message: m.Text}})
}

func (m Move) streamCompletion(w http.ResponseWriter, request Request) {
	send := func(d delta, finish openai.FinishReason) {
		choices := []openai.ChatCompletionStreamChoice{{Delta: d, FinishReason: finish}}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", encode(openai.ChatCompletionStreamResponse{Choices: choices}))
	}
	deltas := m.deltas(request.Number)
	if m.Cut {
		deltas = deltas[:len(deltas)/2]
	}
	for _, d := range deltas {
		send(d, "")
	}
	if !m.Cut && !m.Hang {
		send(delta{}, m.finish())
		if u := m.Usage; u != nil {
			_, _ = fmt.Fprintf(w, "data: %s\n\n", encode(object{"choices": []object{}, "usage": object{
				"prompt_tokens": u.Input, "completion_tokens": u.Output, "total_tokens": u.Input + u.Output,
				"prompt_tokens_details":     object{"cached_tokens": u.Cached},
				"completion_tokens_details": object{"reasoning_tokens": u.Thinking},
			}}))
		}
		_, _ = fmt.Fprint(w, "data: [DONE]\n\n")
	}
}

func (m Move) finish() openai.FinishReason {
	switch {
	case m.Finish != "":
		return m.Finish
	case len(m.Calls) > 0:
		return openai.FinishReasonToolCalls
	}
	return openai.FinishReasonStop
}

func (m Move) deltas(request int) []delta {
	deltas := []delta{{Role: openai.ChatMessageRoleAssistant, ReasoningContent: m.Reasoning}}
	for _, piece := range pieces(m.Text) {
		deltas = append(deltas, delta{Content: piece})
	}
	for i, call := range m.Calls {
		head := openai.ToolCall{Type: openai.ToolTypeFunction, Function: openai.FunctionCall{Name: call.Name}}
		if !m.Sloppy {
			head.Index, head.ID = &i, fmt.Sprintf("call_%d_%d", request, i)
		}
		deltas = append(deltas, delta{ToolCalls: []openai.ToolCall{head}})
		for _, piece := range pieces(call.Arguments) {
			deltas = append(deltas, delta{ToolCalls: []openai.ToolCall{{Index: head.Index, Function: openai.FunctionCall{Arguments: piece}}}})
		}
	}
	return deltas
}

// pieces splits text into about eight chunks.
func pieces(text string) []string {
	var all []string
	runes := []rune(text)
	for piece := range slices.Chunk(runes, len(runes)/8+1) {
		all = append(all, string(piece))
	}
	return all
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
