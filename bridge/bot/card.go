package bot

import (
	"amux/bridge"
	"amux/runtime/turn"
)

// A Card is a message with structure, which each platform draws in its own way.
type Card struct {
	Title  string // may be empty
	Colour Colour
	Parts  []Part
}

// A Colour is that of a card's title.
type Colour string

// The colours.
const (
	Blue   Colour = "blue"
	Green  Colour = "green"
	Orange Colour = "orange"
	Grey   Colour = "grey"
)

// A Part is some text, or a row of buttons, or Plain text with one button beside it.
type Part struct {
	Style   Style
	Text    string
	Buttons []LabelledButton
}

// A Style says how a Part shows its text.
type Style int

// The styles. The text of Code and Diff is whole lines, and Verbatim.
const (
	Plain Style = iota
	Markdown
	Code
	Diff
)

// newCard leaves out the parts that are empty.
func newCard(title string, colour Colour, parts ...Part) Card {
	c := Card{Title: title, Colour: colour}
	for _, p := range parts {
		if p.Text != "" || len(p.Buttons) > 0 {
			c.Parts = append(c.Parts, p)
		}
	}
	return c
}

func plain(text string) Part { return Part{Text: text} }

func row(buttons ...LabelledButton) Part { return Part{Buttons: buttons} }

// A LabelledButton is a Button as a card shows it.
type LabelledButton struct {
	Label   string
	Primary bool
	Value   Button
}

func (b LabelledButton) primary() LabelledButton {
	b.Primary = true
	return b
}

// buttonFormat is the version of a Button. A card may be clicked after amux is upgraded or downgraded.
const buttonFormat = 1

// A Button is the value, in JSON, that a card's button calls back with.
type Button struct {
	Format       int             `json:"format"`
	Command      string          `json:"command"`
	Preview      turn.PreviewID  `json:"preview,omitempty"`
	Conversation ConversationID  `json:"place"`
	Language     bridge.Language `json:"language,omitempty"`
}
