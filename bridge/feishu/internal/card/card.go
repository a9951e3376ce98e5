// Package card builds Feishu's messages out of text that anyone may have
// written, so that it can mention nobody and break no card.
package card

import (
	"slices"

	"amux/bridge/feishu/openapi"
)

// A Colour is that of a card's title bar.
type Colour string

// The colours.
const (
	Blue   Colour = "blue"
	Green  Colour = "green"
	Orange Colour = "orange"
	Grey   Colour = "grey"
)

// An Element is a component of a card, in JSON 2.0. The zero Element is left out.
type Element struct {
	Tag       string     `json:"tag"`
	Content   string     `json:"content,omitempty"`
	Text      *Element   `json:"text,omitempty"`
	Type      string     `json:"type,omitempty"`
	Behaviors []behavior `json:"behaviors,omitempty"`
	Columns   []Element  `json:"columns,omitempty"`
	Elements  []Element  `json:"elements,omitempty"`
	Width     string     `json:"width,omitempty"`
	Weight    int        `json:"weight,omitempty"`
}

type behavior struct {
	Type  string `json:"type"`
	Value any    `json:"value"`
}

type header struct {
	Title    *Element `json:"title"`
	Template Colour   `json:"template"`
}

// New returns a card. With no title, it has no title bar.
func New(title string, colour Colour, elements ...Element) openapi.Content {
	var card struct {
		Schema string `json:"schema"`
		Config struct {
			UpdateMulti bool `json:"update_multi"`
		} `json:"config"`
		Header *header `json:"header,omitempty"`
		Body   struct {
			Elements []Element `json:"elements"`
		} `json:"body"`
	}
	card.Schema, card.Config.UpdateMulti, card.Body.Elements = "2.0", true, present(elements)
	if title != "" {
		card.Header = &header{plainText(title), colour}
	}
	return openapi.Card(card)
}

func present(elements []Element) []Element {
	return slices.DeleteFunc(slices.Clone(elements), func(e Element) bool { return e.Tag == "" })
}

func plainText(text string) *Element {
	return &Element{Tag: "plain_text", Content: EscapeMentions(text)}
}

// Plain shows text as it is.
func Plain(text string) Element {
	if text == "" {
		return Element{}
	}
	return Element{Tag: "div", Text: plainText(text)}
}

// Button calls back with value, which must encode as a JSON object.
func Button(label string, value any) Element {
	return Element{Tag: "button", Text: plainText(label), Type: "default", Behaviors: []behavior{{"callback", value}}}
}

// Primary is a button, made to stand out.
func (e Element) Primary() Element {
	e.Type = "primary"
	return e
}

// Row sets elements side by side. Buttons take the room that they need, and text the rest.
func Row(elements ...Element) Element {
	row := Element{Tag: "column_set"}
	for _, e := range present(elements) {
		column := Element{Tag: "column", Width: "weighted", Weight: 1, Elements: []Element{e}}
		if e.Tag == "button" {
			column.Width, column.Weight = "auto", 0
		}
		row.Columns = append(row.Columns, column)
	}
	return row
}
