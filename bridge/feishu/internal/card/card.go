// Package card builds Feishu's messages out of text that anyone may have
// written, so that it can mention nobody and break no card.
package card

import (
	"slices"

	"amux/bridge/bot"
	"amux/bridge/feishu/openapi"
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
	Title    *Element   `json:"title"`
	Template bot.Colour `json:"template"`
}

// New returns a card. With no title, it has no title bar.
func New(title string, colour bot.Colour, elements ...Element) openapi.Content {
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

// Draw returns c as one of Feishu's cards, and reports whether Feishu would take it.
func Draw(c bot.Card) (_ openapi.Content, ok bool) {
	elements := make([]Element, len(c.Parts))
	for i, part := range c.Parts {
		switch part.Style {
		case bot.Markdown:
			if elements[i], ok = Markdown(part.Text); !ok {
				return openapi.Content{}, false
			}
		case bot.Code:
			elements[i] = Code(part.Text)
		case bot.Diff:
			elements[i] = Diff(part.Text)
		case bot.Plain:
			elements[i] = withButtons(Plain(part.Text), part.Buttons)
		}
	}
	drawn := New(c.Title, c.Colour, elements...)
	return drawn, drawn.Size() <= openapi.MaxCard
}

func withButtons(text Element, buttons []bot.LabelledButton) Element {
	if len(buttons) == 0 {
		return text
	}
	cells := []Element{text}
	for _, b := range buttons {
		button := Button(b.Label, b.Value)
		if b.Primary {
			button.Type = "primary"
		}
		cells = append(cells, button)
	}
	return Row(cells...)
}
