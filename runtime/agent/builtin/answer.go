package builtin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"
	"github.com/google/uuid"
)

// An answer is one response of the model, put together from its chunks.
type answer struct {
	say    func(string) // gets the text that the user may see
	filter thinkFilter

	text   strings.Builder
	calls  []*call
	extra  streamedFields
	items  []fields
	finish string
	usage  Usage
	unread *apiError // the last event, if it held a message and no part of the answer

	fromOllama bool
	kept       int // bytes besides text
	pending    int // bytes streamed for an item that is not complete yet
}

// A call is a tool call as the model wrote it.
type call struct {
	id        string // unique in its answer, even if the model's was not
	name      string
	arguments strings.Builder

	index   *int // how the stream refers to it, if it does
	givenID string
	extra   streamedFields
}

// A callPiece is the part of a tool call that one chunk holds.
type callPiece struct {
	index *int
	id    string
	function
	extra fields
}

func (a *answer) size() int { return a.text.Len() + a.kept + a.pending }

func (a *answer) write(text string) {
	a.text.WriteString(text)
	if visible := a.filter.visible(text); visible != "" {
		a.say(visible)
	}
}

func (a *answer) addFields(pieces fields) {
	if a.extra == nil {
		a.extra = streamedFields{}
	}
	a.extra.add(pieces)
	for _, piece := range pieces {
		if string(piece) != "null" {
			a.kept += max(len(piece)-len(`""`), 0)
		}
	}
}

func (a *answer) addCall(piece callPiece) {
	c := a.continuedBy(piece)
	if c == nil {
		c = &call{id: piece.id, index: piece.index, givenID: piece.id, extra: streamedFields{}}
		if c.id == "" || slices.ContainsFunc(a.calls, func(other *call) bool { return other.id == c.id }) {
			c.id = "call_" + uuid.NewString()[:8]
		}
		a.calls, a.kept = append(a.calls, c), a.kept+callOverhead
	}
	c.name = cmp.Or(c.name, piece.Name)
	c.arguments.WriteString(piece.Arguments)
	c.extra.add(piece.extra)
	a.kept += len(piece.id) + len(piece.Name) + len(piece.Arguments) + piece.extra.size()
}

// callOverhead is what a call counts towards maxAnswerBytes, so that their number is bounded too.
const callOverhead = 4 << 10

// addItem takes in a complete output item of the Responses API.
func (a *answer) addItem(item fields) {
	a.items, a.pending = append(a.items, item), 0
	if item.text("type") == "function_call" {
		a.addCall(callPiece{index: new(len(a.calls)), id: item.text("call_id"), function: function{item.text("name"), item.text("arguments")}})
	}
	a.kept += messageOverhead + item.size()
}

// end returns an error if the finish reason says that the server gave up.
func (a *answer) end() error {
	switch a.finish {
	case "error", "aborted", "abort", "network_error", "insufficient_system_resource":
		return fmt.Errorf("%w: %s", errCut, a.finish)
	case "model_context_window_exceeded":
		return &apiError{message: a.finish, raw: a.finish}
	}
	if rest := a.filter.rest(); rest != "" {
		a.say(rest)
	}
	return nil
}

// continuedBy returns the call that piece belongs to, or nil if it begins one.
// Some endpoints send no index, or no id, or the same index for every call.
func (a *answer) continuedBy(piece callPiece) *call {
	for _, c := range slices.Backward(a.calls) {
		if piece.index != nil && c.index != nil && *piece.index != *c.index {
			continue
		}
		named := piece.Name != "" && c.name != ""
		switch {
		case piece.id != "" && piece.id == c.givenID, !named && piece.index != nil:
			return c
		case piece.id != "":
			continue
		case named && (piece.index == nil || piece.Name != c.name || piece.Arguments != "" && json.Valid([]byte(c.arguments.String()))):
			return nil
		}
		return c
	}
	return nil
}

// stopReason also reports whether the model was stopped before it had finished.
func (a *answer) stopReason() (reason acp.StopReason, stopped bool) {
	switch a.finish {
	case "length", "max_output_tokens", "model_length":
		return acp.StopReasonMaxTokens, true
	case "content_filter", "sensitive":
		return acp.StopReasonRefusal, true
	}
	return acp.StopReasonEndTurn, false
}

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// message is the answer as the history keeps it. Endpoints reject a history
// with a malformed call in it, so those are repaired; their results tell the truth.
func (a *answer) message() message {
	m := message{Role: assistantRole, Content: a.text.String(), Extra: a.extra.joined()}
	if m.Extra[reasoningField] != nil {
		m.Reasoning = new(m.Extra.text(reasoningField))
		delete(m.Extra, reasoningField)
	}
	for _, c := range a.calls {
		called := function{Name: c.name, Arguments: "{}"}
		if !toolName.MatchString(c.name) {
			called.Name = "invalid_name"
		}
		if arguments, err := c.object(); err == nil {
			called.Arguments = string(arguments)
		}
		m.ToolCalls = append(m.ToolCalls, toolCall{ID: c.id, Function: called, Extra: c.extra.joined()})
	}
	if _, stopped := a.stopReason(); stopped {
		return m // an endpoint rejects incomplete items
	}
	calls := m.ToolCalls
	for _, item := range a.items {
		if item.text("type") == "function_call" && len(calls) > 0 {
			item, calls = callItem(item, calls[0]), calls[1:]
		}
		m.Items = append(m.Items, item)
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
