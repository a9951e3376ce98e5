package slack

import (
	"encoding/json"
	"slices"
	"unicode/utf8"
)

// A View is what a reader sees of some blocks.
type View struct {
	Blocks      int
	Title, Text string
	Code        string   // all of the preformatted text
	Pieces      []string // the same, block by block
	Buttons     []Button
}

// A Button is one in a View.
type Button struct{ Label, ActionID, Value string }

// An element is a block, or anything in one.
type element struct {
	Type      string
	Text      json.RawMessage // a string, or a text object
	Value     string
	ActionID  string `json:"action_id"`
	Elements  []element
	Accessory *element
}

func (e element) text() (text string) {
	var object element
	if json.Unmarshal(e.Text, &text) != nil && json.Unmarshal(e.Text, &object) == nil {
		return object.text()
	}
	return text
}

func within(text string, most int) bool { return text != "" && utf8.RuneCountInString(text) <= most }

// readBlocks returns the view of a post's blocks, or the code that Slack refuses them with.
func readBlocks(encoded string) (view View, code string) {
	var blocks []element
	switch {
	case encoded == "":
		return view, ""
	case json.Unmarshal([]byte(encoded), &blocks) != nil:
		return view, "invalid_blocks_format"
	case utf8.RuneCountInString(encoded) > 13_200: // reported, though not documented
		return view, "msg_blocks_too_long"
	}
	view.Blocks = len(blocks)
	if len(blocks) > 50 || slices.ContainsFunc(blocks, func(block element) bool { return !view.add(block) }) {
		return view, "invalid_blocks"
	}
	return view, ""
}

// add shows an element, and reports whether it is valid.
func (v *View) add(e element) bool {
	text, ids := e.text(), map[string]bool{}
	switch e.Type {
	case "header":
		v.Title = text
		return within(text, 150)
	case "section":
		v.Text += text + "\n"
		return within(text, 3000) && (e.Accessory == nil || v.add(*e.Accessory))
	case "markdown":
		v.Text += text + "\n"
		return within(text, 12_000)
	case "button":
		v.Buttons = append(v.Buttons, Button{text, e.ActionID, e.Value})
		return within(text, 75) && within(e.Value, 2000) && within(e.ActionID, 255)
	case "text":
		v.Code, v.Pieces = v.Code+text, append(v.Pieces, text)
		return within(text, 3000)
	case "actions", "rich_text", "rich_text_preformatted":
		for _, inner := range e.Elements {
			if ids[inner.ActionID] || !v.add(inner) {
				return false
			}
			ids[inner.ActionID] = inner.ActionID != ""
		}
		return len(e.Elements) > 0 && len(e.Elements) <= 25
	default:
		return false
	}
}
