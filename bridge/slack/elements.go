package slack

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"amux/bridge/bot"
)

// An element is a block of a message that was received, or any part of one. Block Kit uses
// the same few keys at every level, so one type reads them all, and most blocks that are yet to come.
type element struct{ gjson.Result }

// UnmarshalJSON takes any value.
func (e *element) UnmarshalJSON(data []byte) error {
	e.Result = gjson.ParseBytes(data)
	return nil
}

// shownKeys lead to what an element shows, in that order.
var shownKeys = strings.Fields(`title rich_text_title subtitle caption label name status text body description fields elements
	child_blocks tasks details output sources chart series segments data subtext accessory element options actions
	initial_value initial_date initial_time`)

func (e element) kind() string { return e.Get("type").Str }

// at returns the words under a key.
func (e element) at(key string) string { return element{e.Get(key)}.words() }

// words returns what the element shows, as Markdown.
func (e element) words() string {
	if e.IsArray() {
		return strings.Join(wordsOf(e.Array()), "\n")
	} else if !e.IsObject() {
		return e.String()
	}
	inline := func() string { return strings.Join(wordsOf(e.Get("elements").Array()), "") }
	switch e.kind() {
	case "mrkdwn":
		return readText(e.at("text"), "").words
	case "text":
		if e.Get("style.strike").Bool() {
			return "(struck out: " + e.at("text") + ")"
		}
		return e.at("text")
	case "raw_number":
		return cmp.Or(e.at("text"), e.at("value"))
	case "user", "usergroup", "broadcast":
		return "@" + e.at("user_id") + e.at("usergroup_id") + e.at("range")
	case "channel":
		return "#" + e.at("channel_id")
	case "emoji":
		return ":" + e.at("name") + ":"
	case "date":
		return cmp.Or(e.at("fallback"), time.Unix(e.Get("timestamp").Int(), 0).UTC().Format(time.RFC3339))
	case "button":
		return "(button: " + link(e.at("text"), e.at("url")) + ")"
	case "image":
		return "(picture: " + link(cmp.Or(e.at("title"), e.at("alt_text")), e.at("image_url")) + ")"
	case "rich_text_section":
		return inline()
	case "rich_text_quote":
		return "> " + strings.ReplaceAll(inline(), "\n", "\n> ")
	case "rich_text_preformatted":
		return "```\n" + inline() + "\n```"
	case "rich_text_list":
		return e.items()
	case "":
		if e.Get("label").Exists() && e.Get("value").Exists() { // a point of a chart
			return e.at("label") + ": " + e.at("value")
		}
	}
	lines := wordsOf(gjson.GetMany(e.Raw, shownKeys...))
	if table := e.table(); table != "" {
		lines = append(lines, table)
	}
	return link(cmp.Or(strings.Join(lines, "\n"), e.at("fallback")), cmp.Or(e.at("url"), e.at("video_url")))
}

// wordsOf returns the words of each part that has some.
func wordsOf(parts []gjson.Result) (texts []string) {
	for _, part := range parts {
		if text := (element{part}).words(); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

func (e element) items() string {
	const deepest = 8
	lines := wordsOf(e.Get("elements").Array())
	for i, item := range lines {
		mark := "-"
		if e.at("style") == "ordered" {
			mark = fmt.Sprint(int(e.Get("offset").Int())+i+1, ".")
		}
		lines[i] = strings.Repeat("  ", int(min(max(e.Get("indent").Int(), 0), deepest))) + mark + " " + item
	}
	return strings.Join(lines, "\n")
}

func (e element) table() string {
	var rows [][]string
	for _, row := range e.Get("rows").Array() {
		var cells []string
		for _, cell := range row.Array() {
			cells = append(cells, element{cell}.words())
		}
		rows = append(rows, cells)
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
