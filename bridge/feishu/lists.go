package feishu

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"amux/bridge"
	"amux/bridge/feishu/internal/card"
	"amux/bridge/feishu/openapi"
	"amux/runtime/turn"
)

const (
	// cardRows is how many rows with a button stay within a card's 200 elements and 30 KB.
	cardRows = 16
	// maxListCards is the most cards that a list takes. A longer one goes as text.
	maxListCards = 5
)

func listCards(title string, rows []card.Element) (cards []openapi.Content) {
	if len(rows) > maxListCards*cardRows {
		return nil
	}
	for page := range slices.Chunk(rows, cardRows) {
		cards = append(cards, card.New(title, card.Blue, page...))
	}
	return cards
}

func (x *exchange) expertCards(e bridge.Event) []openapi.Content {
	var rows []card.Element
	for _, expert := range e.Experts {
		use := x.button(e, e.Language.Pick("Use", "使用"), "/use "+expert.Ref.String())
		rows = append(rows, card.Row(card.Plain(expert.Ref.String()+"\n"+bridge.Summary(expert)), use))
	}
	return listCards(e.Language.Pick("Experts", "专家库"), rows)
}

func (x *exchange) historyCards(e bridge.Event) []openapi.Content {
	say, history := e.Language.Pick, e.History
	var rows []card.Element
	for _, v := range history.Versions {
		facts := strings.Join([]string{v.Revision.Short(), v.Time.Format(time.DateOnly), string(v.Operation), v.ApprovedBy, string(v.Evaluation)}, "  ")
		restore := x.button(e, say("Use this version", "使用此版本"), fmt.Sprintf("/restore %s %s", history.Expert, v.Revision))
		if v.Number == history.Total {
			restore, facts = card.Element{}, say("current", "当前版本")+"  "+facts
		}
		rows = append(rows, card.Row(card.Plain(fmt.Sprintf("%d. %s\n%s", v.Number, v.Subject, strings.TrimSpace(facts))), restore))
	}
	if earlier := history.Total - len(history.Versions); earlier > 0 {
		rows = append(rows, card.Plain(say("amux history %s lists the %d before these.", "amux history %s 可列出更早的 %d 个版本。", history.Expert, earlier)))
	}
	return listCards(say("History: %s", "历史：%s", history.Expert), rows)
}

// showReport puts a comparison on a card. If its answers make it too long, the
// card has the first paragraph, and the whole report follows it.
func (x *exchange) showReport(e bridge.Event) error {
	r, colour := e.Report, card.Grey
	switch r.Verdict {
	case turn.CandidateBetter:
		colour = card.Green
	case turn.BaselineBetter:
		colour = card.Orange
	}
	title := e.Language.Pick("Evaluation: %s (%d won, %d tied, %d lost)", "评测：%s（%d 胜 %d 平 %d 负）", r.Target, r.Wins, r.Ties, r.Losses)
	whole := card.New(title, colour, card.Plain(e.Text))
	if whole.Size() > openapi.MaxCard {
		summary, _, _ := strings.Cut(e.Text, "\n\n")
		_ = x.asCards(card.New(title, colour, card.Plain(summary)))() // what follows says it again
	}
	return x.say(e.Text, e.Language, whole)
}
