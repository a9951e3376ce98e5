package slack

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/slack-go/slack"

	"amux/bridge/bot"
)

// Slack's limits on one message, in characters.
const (
	maxBlocks  = 50
	maxSection = 3000
	maxHeader  = 150
	maxValue   = 2000
	// maxMessage is the documented limit on Markdown. It is applied to all of the blocks'
	// JSON, because about 13,200 in all is known to give msg_blocks_too_long.
	maxMessage = 12_000
	// maxText stays below the 4,000 at which Slack would split a plain message itself.
	maxText = 3900
)

// draw returns c as blocks, or nil if Slack would refuse them.
func draw(c bot.Card) (blocks []sdk.Block) {
	if c.Title != "" {
		blocks = append(blocks, sdk.NewHeaderBlock(plainText(beginning(escapeMentions(c.Title), maxHeader))))
	}
	for _, part := range c.Parts {
		if length(part.Text) > maxMessage {
			return nil
		}
		drawn, ok := drawPart(part)
		if !ok {
			return nil
		}
		blocks = append(blocks, drawn...)
	}
	if len(blocks) > maxBlocks || encodedLength(blocks) > maxMessage {
		return nil
	}
	return blocks
}

func drawPart(part bot.Part) (blocks []sdk.Block, ok bool) {
	switch part.Style {
	case bot.Markdown:
		return []sdk.Block{sdk.NewMarkdownBlock("", escapeMentions(part.Text))}, true
	case bot.Diff:
		return preformatted("diff", part.Text)
	case bot.Code:
		return preformatted("", part.Text)
	default:
		return sections(part)
	}
}

// preformatted shows lines as they are: the element has no markup, and no fence to close. It does not cut a line.
func preformatted(language, lines string) (blocks []sdk.Block, ok bool) {
	for line := range strings.Lines(lines) {
		if length(line) > maxSection {
			return nil, false
		}
	}
	for _, piece := range split(lines, maxSection, length) {
		blocks = append(blocks, sdk.NewRichTextBlock("", &sdk.RichTextPreformatted{
			Type: sdk.RTEPreformatted, Language: language,
			Elements: []sdk.RichTextSectionElement{sdk.NewRichTextSectionTextElement(piece, nil)},
		}))
	}
	return blocks, true
}

// sections shows plain text with a button beside it, or buttons in a row.
func sections(part bot.Part) (blocks []sdk.Block, ok bool) {
	var buttons []sdk.BlockElement
	for i, b := range part.Buttons {
		value, _ := json.Marshal(b.Value) // it holds only strings and numbers
		if len(value) > maxValue {
			return nil, false
		}
		button := sdk.NewButtonBlockElement("button-"+strconv.Itoa(i), string(value), plainText(b.Label))
		if b.Primary {
			button.Style = sdk.StylePrimary
		}
		buttons = append(buttons, button)
	}
	for _, piece := range split(escapeMentions(part.Text), maxSection, length) {
		// Unless it is expanded, Slack hides all but a few lines, and with them a preview's warnings.
		section := sdk.NewSectionBlock(plainText(piece), nil, nil, sdk.SectionBlockOptionExpand(true))
		if len(buttons) == 1 {
			section.Accessory, buttons = sdk.NewAccessory(buttons[0]), nil
		}
		blocks = append(blocks, section)
	}
	if len(buttons) > 0 {
		blocks = append(blocks, sdk.NewActionBlock("", buttons...))
	}
	return blocks, true
}

func plainText(text string) *sdk.TextBlockObject {
	return sdk.NewTextBlockObject(sdk.PlainTextType, text, false, false)
}

// notification is the text that stands for a card where blocks are not shown. It holds no part of a diff.
func notification(c bot.Card) string {
	const most = 150
	text := c.Title
	if at := slices.IndexFunc(c.Parts, func(p bot.Part) bool { return p.Style == bot.Plain || p.Style == bot.Markdown }); at >= 0 {
		text = cmp.Or(text, c.Parts[at].Text)
	}
	return escaper.Replace(beginning(escapeMentions(cmp.Or(text, "amux")), most))
}

// beginning returns text, or as much of it as makes size characters with an ellipsis.
func beginning(text string, size int) string {
	if length(text) <= size {
		return text
	}
	return split(text, size-1, length)[0] + "…"
}

func encodedLength(v any) int {
	encoded, _ := json.Marshal(v) // blocks and strings always encode
	return length(string(encoded))
}
