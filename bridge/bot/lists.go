package bot

import (
	"fmt"
	"slices"
	"strings"

	"amux/bridge"
	"amux/runtime/turn"
)

// maxListCards is the most cards that a list takes. A longer one goes as text.
const maxListCards = 5

func (x *exchange) listCards(title string, rows []Part, footer string) (cards []Card) {
	if len(rows) > maxListCards*x.bot.traits.ListRows {
		return nil
	}
	for page := range slices.Chunk(rows, x.bot.traits.ListRows) {
		cards = append(cards, newCard(title, Blue, append(page, plain(footer))...))
	}
	return cards
}

func (x *exchange) expertCards(e bridge.Event) []Card {
	var rows []Part
	for _, expert := range e.Experts {
		entry := plain(expert.Ref.String() + "\n" + bridge.Summary(expert))
		if offered, ok := e.UseButton(expert.Ref); ok {
			entry.Buttons = append(entry.Buttons, x.button(e, offered.Label, offered.Command))
		}
		rows = append(rows, entry)
	}
	return x.listCards(e.Language.Pick("Experts", "专家库"), rows, "")
}

func (x *exchange) historyCards(e bridge.Event) []Card {
	say, history := e.Language.Pick, e.History
	var rows []Part
	for _, v := range history.Versions {
		entry := plain(e.Language.Version(v))
		if v.Number < history.Total && history.MayRestore {
			entry.Buttons = append(entry.Buttons, x.button(e, say("Use this version", "使用此版本"), fmt.Sprintf("/restore %s %s", history.Expert, v.Revision)))
		}
		rows = append(rows, entry)
	}
	_, advice, _ := strings.Cut(e.Text, "\n\n")
	return x.listCards(say("History: %s", "历史：%s", history.Expert), rows, advice)
}

// showReport puts a comparison on a card.
func (x *exchange) showReport(e bridge.Event) error {
	r, colour := e.Report, Grey
	if r.Significant && r.Verdict == turn.CandidateBetter {
		colour = Green
	} else if r.Losses > 0 {
		colour = Orange
	}
	return x.showSummarized(e, e.Language.Pick("%s: %s", "%s：%s", r.Target, e.Language.Finding(*r)), colour)
}

// showSummarized puts a report on a card. If it is too long, the card has its first
// paragraph, and the whole report follows.
func (x *exchange) showSummarized(e bridge.Event, title string, colour Colour) error {
	whole := newCard(title, colour, plain(e.Text))
	if !x.out.fits(whole) {
		summary, _, _ := strings.Cut(e.Text, "\n\n")
		_ = x.out.asCards(newCard(title, colour, plain(summary)))() // the whole report repeats it
	}
	return x.out.say(e.Text, e.Language, whole)
}
