package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// An Answer is one whole response of the model.
type Answer struct {
	Message Message // what the conversation keeps of it
	Calls   []Call  // none unless Stop is Finished
	Stop    Stop
	// EchoesRefused says that the endpoint took the request only WithoutEchoes. The conversation must go on from that.
	EchoesRefused bool
}

// A Stop says why the model ended its answer.
type Stop int

// The reasons to stop.
const (
	Finished Stop = iota
	OutOfTokens
	Filtered
)

// A Call is a tool call as the model wrote it, which may be malformed.
type Call struct{ ID, Name, Arguments string }

// Object returns the arguments if they are one JSON object. None at all is an empty one.
func (c Call) Object() (json.RawMessage, error) {
	text := strings.TrimSpace(c.Arguments)
	if text == "" || text == "null" {
		text = "{}"
	}
	return json.RawMessage(text), json.Unmarshal([]byte(text), &struct{}{})
}

// A Usage is the tokens of one call of the model. It is empty if the endpoint did not count them.
type Usage struct {
	Input  *int // includes Cached
	Cached int
	Output int
}

// newUsage takes the counts of OpenAI's APIs. Gemini and xAI count thinking only in the total,
// and some gateways leave what was cached out of the input.
func newUsage(input, output, total lenientInt, cached int) Usage {
	if input.orNil() == nil {
		return Usage{}
	}
	read := input.orZero()
	if cached > read {
		read += cached
	}
	return Usage{Input: &read, Cached: cached, Output: max(output.orZero(), total.orZero()-read)}
}

// A partialAnswer puts an Answer together from the events of a stream.
type partialAnswer struct {
	say    func(string) // gets the text that the user may see
	filter thinkFilter

	text   strings.Builder
	calls  []*partialCall
	extra  streamedFields
	items  []fields
	finish string
	usage  Usage
	unread *apiError // the last event, if it held a message and no part of the answer

	blockStream

	fromOllama bool
	kept       int // bytes besides text
	pending    int // bytes streamed for an item that is not complete yet
}

// A partialCall puts a Call together from its pieces.
type partialCall struct {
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
	Function
	extra fields
}

func (a *partialAnswer) size() int { return a.text.Len() + a.kept + a.pending }

func (a *partialAnswer) write(text string) {
	a.text.WriteString(text)
	if visible := a.filter.visible(text); visible != "" {
		a.say(visible)
	}
}

func (a *partialAnswer) addFields(pieces fields) {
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

func (a *partialAnswer) addCall(piece callPiece) {
	c := a.continuedBy(piece)
	if c == nil {
		c = &partialCall{id: piece.id, index: piece.index, givenID: piece.id, extra: streamedFields{}}
		if c.id == "" || slices.ContainsFunc(a.calls, func(other *partialCall) bool { return other.id == c.id }) {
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
func (a *partialAnswer) addItem(item fields) {
	a.items, a.pending = append(a.items, item), 0
	if item.text("type") == "function_call" {
		called := Function{item.text("name"), item.text("arguments")}
		a.addCall(callPiece{index: new(len(a.calls)), id: item.text("call_id"), Function: called})
	}
	a.kept += MessageOverhead + item.size()
}

// end returns an error if the finish reason says that the server gave up.
func (a *partialAnswer) end() error {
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
func (a *partialAnswer) continuedBy(piece callPiece) *partialCall {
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

func (a *partialAnswer) stop() Stop {
	switch a.finish {
	case "length", "max_tokens", "max_output_tokens", "model_length":
		return OutOfTokens
	case "content_filter", "sensitive", "refusal":
		return Filtered
	}
	return Finished
}

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// whole returns the Answer. Endpoints reject a conversation with a malformed call in it,
// so those are repaired in its Message; their results tell the truth.
func (a *partialAnswer) whole() Answer {
	m := Message{Role: AssistantRole, Content: a.text.String(), Extra: a.extra.joined()}
	if m.Extra[reasoningField] != nil {
		m.Reasoning = new(m.Extra.text(reasoningField))
		delete(m.Extra, reasoningField)
	}
	if stop := a.stop(); stop != Finished {
		return Answer{Message: m, Stop: stop} // its calls and items may be cut short
	}
	var written []Call
	for _, c := range a.calls {
		call := Call{ID: c.id, Name: c.name, Arguments: c.arguments.String()}
		written = append(written, call)
		called := Function{Name: c.name, Arguments: "{}"}
		if !toolName.MatchString(c.name) {
			called.Name = "invalid_name"
		}
		if arguments, err := call.Object(); err == nil {
			called.Arguments = string(arguments)
		}
		m.ToolCalls = append(m.ToolCalls, ToolCall{ID: c.id, Function: called, Extra: c.extra.joined()})
	}
	calls := m.ToolCalls
	for _, item := range a.items {
		if item.text("type") == "function_call" && len(calls) > 0 {
			item, calls = callItem(item, calls[0]), calls[1:]
		}
		m.Items = append(m.Items, item)
	}
	for _, block := range a.blocks {
		m.Blocks = append(m.Blocks, block.whole())
	}
	return Answer{Message: m, Calls: written}
}
