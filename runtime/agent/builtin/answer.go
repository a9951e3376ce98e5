package builtin

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"
	"github.com/google/uuid"
	"github.com/sashabaranov/go-openai"
)

// An answer is one response of the model, put together from its chunks.
type answer struct {
	text, reasoning strings.Builder
	calls           []*call
	finish          openai.FinishReason
}

// A call is a tool call as the model wrote it.
type call struct {
	id        string // unique in its answer, even if the model's was not
	name      string
	arguments strings.Builder

	index   *int // how the stream refers to it, if it does
	givenID string
}

// add takes in a chunk and returns its text.
func (a *answer) add(chunk openai.ChatCompletionStreamChoice) string {
	text := chunk.Delta.Content + chunk.Delta.Refusal
	a.text.WriteString(text)
	a.reasoning.WriteString(chunk.Delta.ReasoningContent)
	if chunk.FinishReason != openai.FinishReasonNull {
		a.finish = cmp.Or(chunk.FinishReason, a.finish)
	}
	for _, piece := range chunk.Delta.ToolCalls {
		c := a.continuedBy(piece)
		if c == nil {
			c = &call{id: piece.ID, index: piece.Index, givenID: piece.ID}
			if c.id == "" || slices.ContainsFunc(a.calls, func(other *call) bool { return other.id == c.id }) {
				c.id = "call_" + uuid.NewString()[:8]
			}
			a.calls = append(a.calls, c)
		}
		c.name = cmp.Or(c.name, piece.Function.Name)
		c.arguments.WriteString(piece.Function.Arguments)
	}
	return text
}

// continuedBy returns the call that piece belongs to, or nil if it begins one.
// Some endpoints send no index, or no id, or the same index for every call.
func (a *answer) continuedBy(piece openai.ToolCall) *call {
	for _, c := range slices.Backward(a.calls) {
		if piece.Index != nil && c.index != nil && *piece.Index != *c.index {
			continue
		}
		named := piece.Function.Name != "" && c.name != ""
		switch {
		case piece.ID != "" && piece.ID == c.givenID, !named && piece.Index != nil:
			return c
		case piece.ID != "":
			continue
		case named && (piece.Index == nil || piece.Function.Name != c.name || piece.Function.Arguments != "" && json.Valid([]byte(c.arguments.String()))):
			return nil
		}
		return c
	}
	return nil
}

// stopReason also reports whether the model was stopped before it had finished.
func (a *answer) stopReason() (reason acp.StopReason, stopped bool) {
	switch a.finish {
	case openai.FinishReasonLength:
		return acp.StopReasonMaxTokens, true
	case openai.FinishReasonContentFilter:
		return acp.StopReasonRefusal, true
	}
	return acp.StopReasonEndTurn, false
}

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// message is the answer as the history keeps it. Endpoints reject a history
// with a malformed call in it, so those are mended; their results tell the truth.
func (a *answer) message() message {
	m := message{Role: openai.ChatMessageRoleAssistant, Content: a.text.String()}
	for _, c := range a.calls {
		function := openai.FunctionCall{Name: c.name, Arguments: "{}"}
		if !toolName.MatchString(c.name) {
			function.Name = "invalid_name"
		}
		if arguments, err := c.object(); err == nil {
			function.Arguments = string(arguments)
		}
		m.ToolCalls = append(m.ToolCalls, openai.ToolCall{ID: c.id, Type: openai.ToolTypeFunction, Function: function})
	}
	if len(m.ToolCalls) > 0 {
		m.ReasoningContent = a.reasoning.String() // reasoning models need it back to go on from a call
	}
	return m
}

// object returns the arguments if they are one JSON object. None at all is an empty one.
func (c *call) object() (json.RawMessage, error) {
	text := strings.TrimSpace(c.arguments.String())
	if text == "" || text == "null" {
		text = "{}"
	}
	return json.RawMessage(text), json.Unmarshal([]byte(text), &struct{}{})
}
