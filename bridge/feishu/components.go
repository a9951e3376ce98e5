package feishu

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"amux/bridge/bot"
)

// A component is a card that was received, or any part of one. It reads cards 1.0 and 2.0, and the outline that events have.
type component struct {
	literal string // where the JSON has a string or a number
	list    []component

	Tag, Name, Href, URL                   string
	Header, Title, Subtitle, Body, Content *component
	Text, Fields, Elements, Extra, Actions *component
	Label, Options, Alt, Card, Data        *component
	Tags                                   *component `json:"text_tag_list"`
	Columns                                []component
	Rows                                   []map[string]component
	Heading                                string               `json:"display_name"`
	User                                   string               `json:"user_id"`
	Chart                                  json.RawMessage      `json:"chart_spec"`
	Variables                              json.RawMessage      `json:"template_variable"`
	I18n                                   map[string]component // each of these three is keyed by locale
	LocalElements                          map[string]component `json:"i18n_elements"`
	LocalContent                           map[string]component `json:"i18n_content"`
}

// UnmarshalJSON takes any value, and keeps what it can.
func (e *component) UnmarshalJSON(data []byte) error {
	type fields component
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

var errCardPicture = bot.NewUserError("the pictures in a card, which Feishu does not give to bots", "卡片中的图片（飞书不向机器人提供）")

// words returns what the component shows, and notes in c what it has besides.
func (e *component) words(c *content) string {
	if e == nil {
		return ""
	}
	switch e.Tag {
	case "table":
		return e.table(c)
	case "img", "img_combination":
		c.unread = append(c.unread, errCardPicture)
	case "at":
		return span{Tag: e.Tag, User: e.User}.markdown()
	case "a":
		return span{Tag: e.Tag, Text: e.Text.words(c), Href: e.Href}.markdown()
	case "button":
		return "(button: " + strings.TrimSpace(e.Text.words(c)+" "+e.URL) + ")"
	}
	lines := []string{e.literal}
	for _, part := range []*component{
		e.Card, e.Data, e.Header, e.Title, e.Subtitle, e.Tags, e.Label, e.Body, e.Text, e.Alt,
		cmp.Or(inAnyLocale(e.I18n), inAnyLocale(e.LocalContent), e.Content), e.Fields,
		cmp.Or(inAnyLocale(e.LocalElements), e.Elements), e.Options, e.Extra, e.Actions,
	} {
		lines = append(lines, part.words(c))
	}
	for _, part := range slices.Concat(e.list, e.Columns) {
		lines = append(lines, part.words(c))
	}
	lines = append(lines, string(e.Chart), string(e.Variables))
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

// inAnyLocale picks one of the translations that are not empty, or none.
func inAnyLocale(translations map[string]component) *component {
	for _, locale := range slices.Backward(slices.Sorted(maps.Keys(translations))) {
		if one := translations[locale]; one.literal != "" || len(one.list) > 0 {
			return &one
		}
	}
	return nil
}

func (e *component) table(c *content) string {
	rows := make([][]string, 1+len(e.Rows))
	for _, column := range e.Columns {
		rows[0] = append(rows[0], cmp.Or(column.Heading, column.Name))
		for i, row := range e.Rows {
			cell := row[column.Name]
			rows[i+1] = append(rows[i+1], cell.words(c))
		}
	}
	return bot.Table(rows)
}
