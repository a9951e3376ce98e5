package feishu

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"amux/bridge"
	"amux/bridge/feishu/internal/card"
	"amux/bridge/feishu/openapi"
	"amux/runtime/turn"
)

const (
	// maxDiffCards is the most cards that a diff is spread over. A longer one reads better as a file.
	maxDiffCards = 3
	// cardOverhead is how many bytes of such a card are reserved for its title and code fence.
	cardOverhead = 1000
)

// A previewCard is a card with a Publish button. It is kept in memory, so that the card
// can be updated once the preview is published or discarded.
type previewCard struct {
	preview turn.PreviewID
	message string
	diffs   []card.Element
}

// showChange shows a diff whole, between the event's text and its footer. If one
// card will not do, the diff goes first, so that nobody is asked about it before
// all of it has arrived.
func (x *exchange) showChange(e bridge.Event) error {
	x.out.showing = e.Preview.ID
	defer func() { x.out.showing = "" }()
	title, colour, buttons := x.cardParts(e)
	diff, footer := e.Preview.Diff, x.footer(e)
	asCard := func(text string, diffs ...card.Element) form {
		return func() error {
			err := x.out.asCards(card.New(title, colour, slices.Concat([]card.Element{card.Plain(text)}, diffs, []card.Element{card.Plain(footer), buttons})...))()
			if err == nil && e.Type == bridge.Preview {
				x.bot.previewCards.Store(x.conversation, previewCard{e.Preview.ID, x.out.last.ID, diffs})
			}
			return err
		}
	}

	err := errDoesNotFit
	if both := e.Preview.Since() + diff; len(both) < openapi.MaxCard && card.Verbatim(both) {
		err = asCard(e.Text, diffElements(e)...)()
	}
	if err == nil || openapi.KindOf(err) == openapi.ChatBlocked {
		return err
	}
	text := e.Text
	if diff != "" {
		switch err := x.showDiffs(e, title, errors.Is(err, errDoesNotFit)); {
		case err == nil:
			text += "\n" + e.Language.Pick("The whole diff is above.", "完整的 diff 见上方。")
		case e.Type == bridge.Published: // the commit stands, so its announcement goes out regardless
			text += "\n" + e.Language.Pick("Its diff could not be delivered: %v", "diff 未能送达：%v", err)
		default:
			return err
		}
	}
	return deliver(asCard(text), x.out.asText(strings.TrimSpace(text+"\n\n"+footer)))
}

// diffElements returns a card's diff, after the short one if there is that.
func diffElements(e bridge.Event) []card.Element {
	p := e.Preview
	if p.Since() == "" {
		return []card.Element{card.Diff(p.Diff)}
	}
	since, whole := e.Language.DiffHeadings(*p)
	return []card.Element{card.Plain(since), card.Diff(p.Since()), card.Plain(whole), card.Diff(p.Diff)}
}

// showDiffs sends the short diff, if there is one, and then the whole one.
func (x *exchange) showDiffs(e bridge.Event, title string, tryCards bool) error {
	p, name := e.Preview, cmp.Or(string(e.Preview.Target.Name), "library")
	if p.Since() != "" {
		var sinceTitle string
		sinceTitle, title = e.Language.DiffHeadings(*p)
		if err := x.showDiff(sinceTitle, name+".since.diff", p.Since(), tryCards); err != nil {
			return err
		}
	}
	return x.showDiff(title, name+".diff", p.Diff, tryCards)
}

// showDiff sends a diff by itself, verbatim. Plain text is the last resort,
// since Feishu styles some of it.
func (x *exchange) showDiff(title, filename, diff string, tryCards bool) error {
	asFile := x.out.asFile(filename, diff)
	switch {
	case !card.Verbatim(diff):
		return asFile()
	case tryCards:
		return deliver(x.out.asCards(diffCards(title, diff)...), asFile, x.out.asText(diff))
	default:
		return deliver(asFile, x.out.asText(diff))
	}
}

// diffCards spreads a diff over a few cards, or returns none if that would take more or cut a line.
func diffCards(title, diff string) (cards []openapi.Content) {
	if len(diff) > maxDiffCards*openapi.MaxCard {
		return nil
	}
	pieces := card.Split(diff, openapi.MaxCard-cardOverhead)
	for i, piece := range pieces {
		if i == maxDiffCards || !strings.HasSuffix(piece, "\n") {
			return nil
		}
		numbered := title
		if len(pieces) > 1 {
			numbered = fmt.Sprintf("%s (%d/%d)", title, i+1, len(pieces))
		}
		cards = append(cards, card.New(numbered, card.Grey, card.Diff(piece)))
	}
	return cards
}

// cardParts returns the title, colour and buttons of the card for an event that has a diff.
func (x *exchange) cardParts(e bridge.Event) (title string, colour card.Colour, buttons card.Element) {
	say, target := e.Language.Pick, e.Language.Target(e.Preview.Target)
	switch e.Type {
	case bridge.Plan:
		return say("Test plan: %s", "测试计划：%s", target), card.Orange, card.Element{}
	case bridge.Published:
		return say("Published: %s", "已发布：%s", target), card.Green, x.useNow(e)
	case bridge.Preview:
		return say("Preview: %s", "预览：%s", target), card.Blue,
			card.Row(x.button(e, say("Publish", "发布"), "/publish").Primary(), x.button(e, say("Discard", "放弃"), "/discard"))
	default:
		return target, card.Grey, card.Element{}
	}
}

func (x *exchange) footer(e bridge.Event) string {
	if x.conversation.Private || e.Footer == "" {
		return e.Footer
	}
	return e.Footer + e.Language.Pick(" In a group, mention the bot (@%s) when you answer.", "在群里回复时，请 @%s。", x.bot.identity.Load().self.Name)
}

func (x *exchange) useNow(e bridge.Event) card.Element {
	if e.Published.Target.IsZero() || e.Published.Operation == turn.Retire {
		return card.Element{}
	}
	return x.button(e, e.Language.Pick("Use now", "立即使用"), "/use "+e.Published.Target.String()).Primary()
}

// showPublished announces a commit. "Use now" goes on the preview's card, or failing that on the announcement.
func (x *exchange) showPublished(e bridge.Event) error {
	title := e.Language.Pick("Published: %s", "已发布：%s", e.Language.Target(e.Published.Target))
	revision := e.Language.Pick("Revision %s", "版本 %s", e.Published.Revision.Short())
	if x.closePreviewCard(e.Published.Preview, title, card.Green, revision, x.useNow(e)) {
		return x.out.say(e.Text, e.Language)
	}
	return x.out.say(e.Text, e.Language, card.New(title, card.Green, card.Plain(e.Text), x.useNow(e)))
}

// closePreviewCard rewrites a preview's card to say what became of it, and reports whether it could.
func (x *exchange) closePreviewCard(preview turn.PreviewID, title string, colour card.Colour, text string, next card.Element) bool {
	stored, _ := x.bot.previewCards.LoadAndDelete(x.conversation)
	latest, ok := stored.(previewCard)
	if !ok || latest.preview != preview {
		return false
	}
	err := x.bot.api.Update(x.bot.posts, latest.message, card.New(title, colour, slices.Concat([]card.Element{card.Plain(text)}, latest.diffs, []card.Element{next})...))
	if err != nil {
		x.bot.log.Warn().Err(err).Msg("could not update a preview's card")
	}
	return err == nil
}
