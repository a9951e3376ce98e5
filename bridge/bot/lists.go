package bot

import (
	"fmt"
	"slices"
	"strings"

	"amux/bridge"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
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

func (x *exchange) expertCards(e bridge.Event, list bridge.ExpertList) []Card {
	var rows []Part
	for _, expert := range list.Experts {
		entry := plain(expert.Ref.String() + "\n" + bridge.Summary(expert))
		if offered := e.Language.UseButton(expert.Ref); list.Usable[expert.Ref] {
			entry.Buttons = append(entry.Buttons, x.button(e, offered.Label, offered.Command))
		}
		rows = append(rows, entry)
	}
	return x.listCards(e.Language.Pick("Experts", "专家库"), rows, "")
}

func (x *exchange) historyCards(e bridge.Event, history experts.History) []Card {
	say := e.Language.Pick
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

// showReport puts a report on a card. If it is too long, the card has its first
// paragraph, and the whole report follows.
func (x *exchange) showReport(e bridge.Event, expert skills.Ref, finding string, colour Colour) error {
	title := e.Language.Pick("%s: %s", "%s：%s", expert, finding)
	whole := newCard(title, colour, plain(e.Text))
	if !x.out.fits(whole) {
		summary, _, _ := strings.Cut(e.Text, "\n\n")
		_ = x.out.asCards(newCard(title, colour, plain(summary)))() // the whole report repeats it
	}
	return x.out.say(e.Text, e.Language, whole)
}

func comparisonColour(r turn.Report) Colour {
	switch {
	case r.Significant && r.Verdict == turn.CandidateBetter:
		return Green
	case r.Losses > 0:
		return Orange
	}
	return Grey
}

// testColour is green only if a case ran and none went wrong.
func testColour(r turn.TestReport) Colour {
	switch {
	case !r.OK():
		return Orange
	case r.Count(turn.CasePassed)+r.Count(turn.CaseFixed) > 0 && r.Count(turn.CaseFlaky)+r.Count(turn.CaseUnclear) == 0:
		return Green
	}
	return Grey
}

func improvementColour(i turn.Improvement) Colour {
	switch {
	case i.Outcome == turn.Improved:
		return Green
	case !i.OK():
		return Orange
	}
	return Grey
}
