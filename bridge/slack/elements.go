package slack

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"amux/bridge/bot"
)

// An element is a block of a message that was received, or any part of one. Block Kit uses
// the same few keys at every level, so one type reads them all, and most blocks that are yet to come.
type element struct {
	literal string // where the JSON has a string or a number
	list    []element

	Type                                          string
	Title, Subtitle, Caption, Label, Name, Status *element
	Text, Body, Description, Subtext, Value       *element
	Details, Output, Accessory, Element, Fallback *element
	Fields, Elements, Actions, Options, Tasks     *element
	Sources, Chart, Series, Segments, Data        *element
	RichTitle                                     *element `json:"rich_text_title"`
	Children                                      *element `json:"child_blocks"`
	Rows                                          [][]element
	Style                                         json.RawMessage // a word for a list, and an object for text
	Indent, Offset                                uint8

	URL     string
	Image   string                    `json:"image_url"`
	Video   string                    `json:"video_url"`
	Alt     string                    `json:"alt_text"`
	File    *struct{ ID, URL string } `json:"slack_file"`
	User    string                    `json:"user_id"`
	Group   string                    `json:"usergroup_id"`
	Channel string                    `json:"channel_id"`
	Range   string
}

// UnmarshalJSON takes any value, and keeps what it can.
func (e *element) UnmarshalJSON(data []byte) error {
	type fields element
	switch data[0] {
	case '{':
		_ = json.Unmarshal(data, (*fields)(e))
	case '[':
		_ = json.Unmarshal(data, &e.list)
	case '"':
		_ = json.Unmarshal(data, &e.literal)
	default:
		e.literal = string(bytes.TrimPrefix(data, []byte("null")))
	}
	return nil
}

// String returns the words that the element shows, as Markdown.
func (e *element) String() string {
	if e == nil {
		return ""
	}
	switch e.Type {
	case "mrkdwn":
		return readText(e.Text.String(), "").words
	case "text":
		var style struct{ Strike bool }
		if json.Unmarshal(e.Style, &style) == nil && style.Strike {
			return "(struck out: " + e.Text.String() + ")"
		}
		return e.Text.String()
	case "raw_number":
		return cmp.Or(e.Text.String(), e.Value.String())
	case "user", "usergroup", "broadcast":
		return "@" + e.User + e.Group + e.Range
	case "channel":
		return "#" + e.Channel
	case "emoji":
		return ":" + e.Name.String() + ":"
	case "button":
		return "(button: " + link(e.Text.String(), e.URL) + ")"
	case "image":
		return "(picture: " + link(cmp.Or(e.Title.String(), e.Alt), e.Image) + ")"
	case "rich_text_section":
		return e.Elements.join("")
	case "rich_text_quote":
		return "> " + strings.ReplaceAll(e.Elements.join(""), "\n", "\n> ")
	case "rich_text_preformatted":
		return "```\n" + e.Elements.join("") + "\n```"
	case "rich_text_list":
		return e.items()
	case "":
		if e.Label != nil && e.Value != nil { // a point of a chart
			return e.Label.String() + ": " + e.Value.String()
		}
	}
	lines := []string{e.literal, e.join("\n")}
	for _, part := range []*element{
		e.Title, e.RichTitle, e.Subtitle, e.Caption, e.Label, e.Name, e.Status, e.Text, e.Body, e.Description, e.Fields,
		e.Elements, e.Children, e.Tasks, e.Details, e.Output, e.Sources, e.Chart, e.Series, e.Segments, e.Data,
		e.Subtext, e.Accessory, e.Element, e.Options, e.Actions,
	} {
		lines = append(lines, part.String())
	}
	text := strings.Join(slices.DeleteFunc(append(lines, e.table()), func(line string) bool { return line == "" }), "\n")
	return link(cmp.Or(text, e.Fallback.String()), cmp.Or(e.URL, e.Video))
}

// join returns the words of a list's elements.
func (e *element) join(separator string) string {
	if e == nil {
		return ""
	}
	var texts []string
	for _, item := range e.list {
		if text := item.String(); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, separator)
}

func (e *element) items() string {
	var lines []string
	for i, item := range cmp.Or(e.Elements, &element{}).list {
		mark := "-"
		if string(e.Style) == `"ordered"` {
			mark = fmt.Sprint(int(e.Offset)+i+1, ".")
		}
		lines = append(lines, strings.Repeat("  ", int(e.Indent))+mark+" "+item.String())
	}
	return strings.Join(lines, "\n")
}

func (e *element) table() string {
	rows := make([][]string, len(e.Rows))
	for i, row := range e.Rows {
		for _, cell := range row {
			rows[i] = append(rows[i], cell.String())
		}
	}
	return bot.Table(rows)
}

// link writes a link in Markdown, or whichever of its parts there is.
func link(text, address string) string {
	if text == "" || address == "" || text == address {
		return cmp.Or(text, address)
	}
	return "[" + text + "](" + address + ")"
}
