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

func (r *responder) listCards(title string, rows []Part, footer string) (cards []Card) {
	if len(rows) > maxListCards*r.bot.traits.ListRows {
		return nil
	}
	for page := range slices.Chunk(rows, r.bot.traits.ListRows) {
		cards = append(cards, newCard(title, Blue, append(page, plain(footer))...))
	}
	return cards
}

func (r *responder) expertCards(e bridge.Event, list bridge.ExpertList) []Card {
	var rows []Part
	for _, expert := range list.Experts {
		entry := plain(expert.Ref.String() + "\n" + bridge.Summary(expert))
		if offered := e.Language.UseButton(expert.Ref); list.Usable[expert.Ref] {
			entry.Buttons = append(entry.Buttons, r.button(e, offered.Label, offered.Command))
		}
		rows = append(rows, entry)
	}
	return r.listCards(e.Language.Pick("Experts", "专家库"), rows, "")
}

func (r *responder) historyCards(e bridge.Event, history experts.History) []Card {
	say := e.Language.Pick
	var rows []Part
	for _, v := range history.Versions {
		entry := plain(e.Language.Version(v))
		if v.Number < history.Total && history.MayRestore {
			entry.Buttons = append(entry.Buttons, r.button(e, say("Use this version",
				"使用此版本"), fmt.Sprintf("/restore %s %s", history.Of, v.Revision)))
		}
		rows = append(rows, entry)
	}
	_, advice, _ := strings.Cut(e.Text, "\n\n")
	return r.listCards(say("History: %s", "历史：%s", history.Of), rows, advice)
}

// showReport puts a report on a card. If it is too long, the card has its first
// paragraph, and the whole report follows.
func (r *responder) showReport(e bridge.Event, expert skills.Ref, finding string, colour Colour) error {
	title := e.Language.Pick("%s: %s", "%s：%s", expert, finding)
	whole := newCard(title, colour, plain(e.Text))
	if !r.out.fits(whole) {
		summary, _, _ := strings.Cut(e.Text, "\n\n")
		_ = r.out.asCards(newCard(title, colour, plain(summary)))() // the whole report repeats it
	}
	return r.out.say(e.Text, e.Language, whole)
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

// showExcerpt shows text from the library verbatim: in a card's code block, or else as a file.
// Plain text is the last resort, since platforms style some of it.
func (r *responder) showExcerpt(e bridge.Event, excerpt bridge.Excerpt) error {
	var cards []Card
	if r.fitsVerbatim(excerpt.Body) {
		block := Part{Style: Code, Text: excerpt.Body}
		if excerpt.Diff {
			block.Style = Diff
		}
		cards = append(cards, newCard("", "", plain(excerpt.Title), block))
	}
	asFile := func() error {
		if err := r.out.asFile(excerpt.File, excerpt.Body)(); err != nil {
			return err
		}
		return r.out.say(excerpt.Title, e.Language)
	}
	return r.out.deliver(r.out.asCards(cards...), asFile, r.out.asText(e.Text))
}

// showFile uploads a file that the expert has sent, or says why it could not.
func (r *responder) showFile(e bridge.Event, file turn.SentFile) error {
	if len(file.Data) == 0 { // neither platform takes one
		return r.out.say(e.Language.Pick("The expert sent the file %s, which is empty.", "专家发来的文件 %s 是空的。", file.Name), e.Language)
	}
	err := r.out.send(r.bot.platform.File(file.Name, file.Data))
	if err != nil { // which is reported whether or not the chat can be told
		_ = r.out.say(e.Language.Pick("%s could not be sent: %v", "%s 未能发送：%v", file.Name, err), e.Language)
	}
	return err
}

func (r *responder) show(e bridge.Event) (err error) {
	if e.Preview() != nil {
		return r.showChange(e)
	}
	if e.Type() == bridge.Progress {
		r.progress.Do(func() { err = r.out.say(e.Text, e.Language) })
		return err
	}
	switch p := e.Post.(type) {
	case turn.SentFile:
		return r.showFile(e, p)
	case turn.Reply:
		r.markSeen()
		return r.out.say(e.Text, e.Language, r.answerCard(e))
	case turn.Published:
		return r.showPublished(e, p)
	case turn.Discarded:
		r.showDiscarded(e, p.Preview)
	case turn.Dropped:
		if !p.Unseen {
			r.showDiscarded(e, p.Preview)
		}
	case turn.Report:
		return r.showReport(e, p.Target, e.Language.Finding(p), comparisonColour(p))
	case turn.TestReport:
		return r.showReport(e, p.Target, e.Language.TestCounts(p), testColour(p))
	case turn.Improvement:
		return r.showReport(e, p.Target, e.Language.ImproveOutcome(p.Outcome), improvementColour(p))
	case bridge.ExpertList:
		return r.out.say(e.Text, e.Language, r.expertCards(e, p)...)
	case experts.History:
		return r.out.say(e.Text, e.Language, r.historyCards(e, p)...)
	case bridge.Excerpt:
		return r.showExcerpt(e, p)
	}
	// Any other event is shown as its words.
	if footer := r.footer(e); footer != "" {
		e.Text += "\n\n" + footer
	}
	return r.out.say(e.Text, e.Language)
}

// answerCard returns the card of a Reply, with its votes if there is room for them.
func (r *responder) answerCard(e bridge.Event) Card {
	answer, votes := Part{Style: Markdown, Text: strings.TrimSpace(e.Text)}, Part{}
	for _, vote := range e.VoteButtons() {
		votes.Buttons = append(votes.Buttons, r.button(e, vote.Label, vote.Command))
	}
	if whole := newCard("", "", answer, votes); r.out.fits(whole) {
		return whole
	}
	return newCard("", "", answer)
}

// button returns a button that submits command, in this conversation, as whoever clicks it.
func (r *responder) button(e bridge.Event, label, command string) LabelledButton {
	value := Button{Format: buttonFormat, Command: command, Conversation: r.conversation, Language: e.Language}
	if p, ok := e.Post.(turn.Preview); ok {
		value.Preview = p.ID
	}
	return LabelledButton{Label: label, Value: value}
}
