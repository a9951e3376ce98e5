package model

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The roles of a Message.
const (
	SystemRole    = "system"
	UserRole      = "user"
	AssistantRole = "assistant"
	ToolRole      = "tool"
)

// reasoningField is where DeepSeek and many others put a model's reasoning.
const reasoningField = "reasoning_content"

// A Message is one entry of a conversation. Its JSON is the stored format.
type Message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content,omitempty"`
	Reasoning  *string    `json:"reasoning_content,omitempty"` // nil if the endpoint did not send the field
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`

	ImageCount int      `json:"image_count,omitempty"` // how many pictures it came with
	Images     []string `json:"-"`                     // those pictures as data URLs, while they are in memory

	Extra fields   `json:"extra,omitempty"` // what else the chat API sent
	Items []fields `json:"items,omitempty"` // the same answer, as the Responses API sent it
	// Blocks are the same answer as the Messages API sent it. The input of a tool_use is only in ToolCalls.
	Blocks []fields `json:"blocks,omitempty"`
}

// A ToolCall is a call as the conversation keeps it, which is always well formed.
type ToolCall struct {
	ID       string   `json:"id"`
	Function Function `json:"function"`
	Extra    fields   `json:"extra,omitempty"`
}

// A Function names a tool, and has its arguments as JSON.
type Function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// fields is a JSON object whose values are passed on without being understood.
type fields map[string]json.RawMessage

// text returns a field's value if it is a string.
func (f fields) text(name string) string {
	var text string
	_ = json.Unmarshal(f[name], &text)
	return text
}

// with returns a copy of f that has one more field.
func (f fields) with(name string, value any) fields {
	all := fields{}
	maps.Copy(all, f)
	all[name] = encode(value)
	return all
}

func (f fields) size() int {
	total := 0
	for name, value := range f {
		total += len(name) + len(value)
	}
	return total
}

func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value) // only literals and decoded JSON are passed in
	return data
}

// digest stands for text where only its identity matters.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// streamedFields joins the pieces of fields that amux does not know. Strings
// and lists grow, objects merge, and any other value replaces the one before.
type streamedFields map[string]*streamedField

type streamedField struct {
	text   *strings.Builder
	list   []json.RawMessage
	object streamedFields
	value  json.RawMessage
}

func (s streamedFields) add(pieces fields) {
	for name, piece := range pieces {
		if string(piece) == "null" {
			continue
		}
		if s[name] == nil {
			s[name] = &streamedField{}
		}
		switch field := s[name]; piece[0] {
		case '"':
			if field.text == nil {
				field.text = &strings.Builder{}
			}
			// A label, such as the speaker's name, is repeated in every chunk.
			if text := pieces.text(name); text != field.text.String() || strings.HasPrefix(name, "reasoning") {
				field.text.WriteString(text)
			}
		case '[':
			var list []json.RawMessage
			_ = json.Unmarshal(piece, &list) // it was decoded once already
			field.list = append(field.list, list...)
		case '{':
			var object fields
			_ = json.Unmarshal(piece, &object)
			if field.object == nil {
				field.object = streamedFields{}
			}
			field.object.add(object)
		default:
			field.value = piece
		}
	}
}

func (s streamedFields) joined() fields {
	all := fields{}
	for name, field := range s {
		switch {
		case field.text != nil:
			all[name] = encode(field.text.String())
		case field.list != nil && name == "reasoning_details":
			all[name] = encode(joinDetails(field.list))
		case field.list != nil:
			all[name] = encode(field.list)
		case field.object != nil:
			all[name] = encode(field.object.joined())
		case field.value != nil:
			all[name] = field.value
		}
	}
	return all
}

// joinDetails rebuilds OpenRouter's reasoning blocks. A block of text arrives in
// pieces with one index, and its signature is valid only for the whole.
func joinDetails(pieces []json.RawMessage) []fields {
	var blocks []fields
	var text strings.Builder
	key := "" // the field of the last block that holds its text
	finish := func() {
		if text.Len() > 0 {
			blocks[len(blocks)-1][key] = encode(text.String())
		}
		text.Reset()
	}
	for _, raw := range pieces {
		var piece fields
		if json.Unmarshal(raw, &piece) != nil || piece == nil {
			continue
		}
		kind := strings.TrimPrefix(piece.text("type"), "reasoning.")
		if (kind == "text" || kind == "summary") && kind == key && string(piece["index"]) == string(blocks[len(blocks)-1]["index"]) {
			maps.DeleteFunc(piece, func(_ string, value json.RawMessage) bool { return string(value) == "null" || string(value) == `""` })
			maps.Copy(blocks[len(blocks)-1], piece)
		} else {
			finish()
			blocks, key = append(blocks, piece), kind
		}
		text.WriteString(piece.text(key))
	}
	finish()
	return blocks
}

// text returns m's content, with a line for the pictures that it had and has no longer.
func (m Message) text() string {
	if m.ImageCount == 0 || len(m.Images) > 0 {
		return m.Content
	}
	return fmt.Sprintf("%s\n\n[amux] Pictures attached to this message: %d. They are not available to you; if you need them, say so.",
		m.Content, m.ImageCount)
}

// HasImages reports whether any of messages holds a picture.
func HasImages(messages []Message) bool {
	return slices.ContainsFunc(messages, func(m Message) bool { return len(m.Images) > 0 })
}

// MessageOverhead is what a message counts for its role, id and punctuation, in bytes.
const MessageOverhead = 32

// Size estimates the bytes that messages take in a request, without their pictures.
func Size(messages []Message) int {
	total := 0
	for _, m := range messages {
		own, items := len(m.Content)+m.Extra.size(), 0
		if m.Reasoning != nil {
			own += len(*m.Reasoning)
		}
		for _, call := range m.ToolCalls {
			own += MessageOverhead + len(call.Function.Arguments) + call.Extra.size()
		}
		for _, block := range m.Blocks {
			if block["text"] == nil { // which Content has
				own += block.size()
			}
		}
		for _, item := range m.Items {
			items += item.size()
		}
		total += MessageOverhead + max(own, items) // only one of the two forms is sent
	}
	return total
}

func newItem(kind string) fields { return fields{"type": encode(kind)} }
