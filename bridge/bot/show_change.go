package bot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"amux/bridge"
	"amux/runtime/turn"
	"amux/skills"
)

// maxDiffCards is the most cards that a diff is spread over. A longer one reads better as a file.
const maxDiffCards = 3

// A previewCard is a card with a Publish button. It is kept in memory, so that the card
// can be updated once the preview is published or discarded.
type previewCard struct {
	preview turn.PreviewID
	message string
	diffs   []Part
}

// showChange shows a diff whole, between the event's text and its footer. If one
// card will not do, the diff goes first, so that nobody is asked about it before
// all of it has arrived.
func (r *responder) showChange(e bridge.Event) error {
	p := e.Preview()
	r.out.showing = p.ID
	defer func() { r.out.showing = "" }()
	title, colour, buttons := r.cardParts(e)
	diff, footer := p.Diff, strings.TrimSpace(e.Hunks()+"\n\n"+r.footer(e))
	asCard := func(text string, diffs ...Part) form {
		return func() error {
			err := r.out.asCards(newCard(title, colour, slices.Concat([]Part{plain(text)}, diffs, []Part{
				plain(footer), buttons,
			})...))()
			if err == nil && e.Type() == bridge.Preview {
				r.bot.previewCards.Store(r.conversation, previewCard{p.ID, r.out.last.ID, diffs})
			}
			return err
		}
	}

	err := errDoesNotFit
	if r.fitsVerbatim(p.Since() + diff) {
		err = asCard(e.Text, diffParts(e)...)()
	}
	if r.out.settled(err) {
		return err
	}
	text := e.Text
	if diff != "" {
		switch err := r.showDiffs(e, title, errors.Is(err, errDoesNotFit)); {
		case err == nil:
			text += "\n" + e.Language.Pick("The whole diff is above.", "完整的 diff 见上方。")
		case e.Type() == bridge.Published: // the commit stands, so its announcement goes out regardless
			text += "\n" + e.Language.Pick("Its diff could not be delivered: %v", "diff 未能送达：%v", err)
		default:
			return err
		}
	}
	return r.out.deliver(asCard(text), r.out.asText(strings.TrimSpace(text+"\n\n"+footer)))
}

func diffPart(lines string) Part { return Part{Style: Diff, Text: lines} }

// diffParts returns a card's diff, after the short one if there is that.
func diffParts(e bridge.Event) []Part {
	p := e.Preview()
	if p.Since() == "" {
		return []Part{diffPart(p.Diff)}
	}
	since, whole := e.Language.DiffHeadings(*p)
	return []Part{plain(since), diffPart(p.Since()), plain(whole), diffPart(p.Diff)}
}

// showDiffs sends the short diff, if there is one, and then the whole one.
func (r *responder) showDiffs(e bridge.Event, title string, tryCards bool) error {
	p := e.Preview()
	name := cmp.Or(string(p.Target.Name), "library")
	if p.Since() != "" {
		var sinceTitle string
		sinceTitle, title = e.Language.DiffHeadings(*p)
		if err := r.showDiff(sinceTitle, name+".since.diff", p.Since(), tryCards); err != nil {
			return err
		}
	}
	return r.showDiff(title, name+".diff", p.Diff, tryCards)
}

// showDiff sends a diff by itself, verbatim. Plain text is the last resort,
// since platforms style some of it.
func (r *responder) showDiff(title, filename, diff string, tryCards bool) error {
	forms := []form{r.out.asFile(filename, diff)}
	if r.bot.platform.Verbatim(diff) {
		if tryCards {
			forms = slices.Insert(forms, 0, r.out.asCards(r.diffCards(title, diff)...))
		}
		if r.bot.traits.PlainDiffs {
			forms = append(forms, r.out.asText(diff))
		}
	}
	return r.out.deliver(forms...)
}

// fitsVerbatim reports whether it is worth trying to show text in one card.
func (r *responder) fitsVerbatim(text string) bool {
	return len(text) < r.bot.traits.MaxCard && r.bot.platform.Verbatim(text)
}

// diffCards spreads a diff over a few cards, or returns none if that would take more or cut a line.
func (r *responder) diffCards(title, diff string) (cards []Card) {
	if len(diff) > maxDiffCards*r.bot.traits.MaxCard {
		return nil
	}
	pieces := r.bot.platform.SplitDiff(diff)
	for i, piece := range pieces {
		if i == maxDiffCards || !strings.HasSuffix(piece, "\n") {
			return nil
		}
		numbered := title
		if len(pieces) > 1 {
			numbered = fmt.Sprintf("%s (%d/%d)", title, i+1, len(pieces))
		}
		cards = append(cards, newCard(numbered, Grey, diffPart(piece)))
	}
	return cards
}

// cardParts returns the title, colour and buttons of the card for an event that has a diff.
func (r *responder) cardParts(e bridge.Event) (title string, colour Colour, buttons Part) {
	say, target := e.Language.Pick, e.Language.Changed(*e.Preview())
	switch p := e.Post.(type) {
	case turn.Plan:
		return say("Test plan: %s", "测试计划：%s", target), Orange, Part{}
	case turn.Published:
		return say("Published: %s", "已发布：%s", target), Green, r.useNow(e, p)
	case turn.Preview:
		return say("Preview: %s", "预览：%s", target), Blue,
			row(r.button(e, say("Publish", "发布"), "/publish").primary(), r.button(e, say("Discard", "放弃"), "/discard"))
	default:
		return target, Grey, Part{}
	}
}

func (r *responder) footer(e bridge.Event) string {
	if r.conversation.Private || e.Footer == "" {
		return e.Footer
	}
	return e.Footer + e.Language.Pick(" In a group, mention the bot (@%s) when you answer.",
		"在群里回复时，请 @%s。", r.bot.platform.Identity().Name)
}

func (r *responder) useNow(e bridge.Event, p turn.Published) Part {
	if p.Target.IsZero() || p.Operation == turn.Retire {
		return Part{}
	}
	return row(r.button(e, e.Language.Pick("Use now", "立即使用"), "/use "+p.Target.String()).primary())
}

// showPublished announces a commit. "Use now" goes on the preview's card, or failing that on the announcement.
func (r *responder) showPublished(e bridge.Event, p turn.Published) error {
	changed := e.Language.Changed(turn.Preview{Target: p.Target, Experts: append([]skills.Ref{p.Target}, p.Also...)})
	title := e.Language.Pick("Published: %s", "已发布：%s", changed)
	revision := e.Language.Pick("Revision %s", "版本 %s", p.Revision.Short())
	if r.closePreviewCard(p.Preview, title, Green, revision, r.useNow(e, p)) {
		return r.out.say(e.Text, e.Language)
	}
	return r.out.say(e.Text, e.Language, newCard(title, Green, plain(e.Text), r.useNow(e, p)))
}

// showDiscarded takes the buttons off the card of a preview that will not be published.
func (r *responder) showDiscarded(e bridge.Event, preview turn.PreviewID) {
	r.closePreviewCard(preview, e.Language.Pick("Discarded", "已放弃"), Grey, e.Text, Part{})
}

// closePreviewCard rewrites a preview's card to say what became of it, and reports whether it could.
func (r *responder) closePreviewCard(preview turn.PreviewID, title string, colour Colour, text string, next Part) bool {
	value, _ := r.bot.previewCards.LoadAndDelete(r.conversation)
	latest, ok := value.(previewCard)
	if !ok || latest.preview != preview {
		return false
	}
	err := r.bot.platform.Update(r.bot.posts, latest.message,
		newCard(title, colour, slices.Concat([]Part{plain(text)}, latest.diffs, []Part{next})...))
	if err != nil {
		r.bot.log.Warn().Err(err).Msg("could not update a preview's card")
	}
	return err == nil
}
