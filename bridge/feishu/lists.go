package feishu

import (
	"fmt"
	"slices"
	"strings"

	"amux/bridge"
	"amux/bridge/feishu/internal/card"
	"amux/bridge/feishu/openapi"
	"amux/runtime/turn"
)

const (
	// cardRows is how many rows with a button stay within a card's 200 elements and 30 KB.
	cardRows = 20
	// maxListCards is the most cards that a list takes. A longer one goes as text.
	maxListCards = 5
)

func listCards(title string, rows []card.Element, footer string) (cards []openapi.Content) {
	if len(rows) > maxListCards*cardRows {
		return nil
	}
	for page := range slices.Chunk(rows, cardRows) {
		cards = append(cards, card.New(title, card.Blue, append(page, card.Plain(footer))...))
	}
	return cards
}

func (x *exchange) expertCards(e bridge.Event) []openapi.Content {
	var rows []card.Element
	for _, expert := range e.Experts {
		var use card.Element
		if offered, ok := e.UseButton(expert.Ref); ok {
			use = x.button(e, offered.Label, offered.Command)
		}
		rows = append(rows, card.Row(card.Plain(expert.Ref.String()+"\n"+bridge.Summary(expert)), use))
	}
	return listCards(e.Language.Pick("Experts", "专家库"), rows, "")
}

func (x *exchange) historyCards(e bridge.Event) []openapi.Content {
	say, history := e.Language.Pick, e.History
	var rows []card.Element
	for _, v := range history.Versions {
		var restore card.Element
		if v.Number < history.Total {
			restore = x.button(e, say("Use this version", "使用此版本"), fmt.Sprintf("/restore %s %s", history.Expert, v.Revision))
		}
		rows = append(rows, card.Row(card.Plain(e.Language.Version(v)), restore))
	}
	_, advice, _ := strings.Cut(e.Text, "\n\n")
	return listCards(say("History: %s", "历史：%s", history.Expert), rows, advice)
}

// showReport puts a comparison on a card.
func (x *exchange) showReport(e bridge.Event) error {
	r, colour := e.Report, card.Grey
	if r.Significant && r.Verdict == turn.CandidateBetter {
		colour = card.Green
	} else if r.Losses > 0 {
		colour = card.Orange
	}
	return x.showSummarized(e, e.Language.Pick("%s: %s", "%s：%s", r.Target, e.Language.Finding(*r)), colour)
}

// showSummarized puts a report on a card. If it is too long, the card has its first
// paragraph, and the whole report follows.
func (x *exchange) showSummarized(e bridge.Event, title string, colour card.Colour) error {
	whole := card.New(title, colour, card.Plain(e.Text))
	if whole.Size() > openapi.MaxCard {
		summary, _, _ := strings.Cut(e.Text, "\n\n")
		_ = x.out.asCards(card.New(title, colour, card.Plain(summary)))() // the whole report repeats it
	}
	return x.out.say(e.Text, e.Language, whole)
}
