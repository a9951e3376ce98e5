package bot

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"amux/bridge"
	"amux/runtime/experts"
	"amux/runtime/turn"
)

// An exchange handles one request, and shows everything that its turn posts. It is a bridge.Watcher.
type exchange struct {
	bot          *Bot
	request      *Request
	conversation ConversationID

	ctx    context.Context
	cancel context.CancelCauseFunc

	mu       sync.Mutex
	begun    bool
	unmark   func() // takes the busy marker off
	out      outbox
	progress rate.Sometimes
}

func (b *Bot) newExchange(r *Request, p ConversationID) *exchange {
	x := &exchange{
		bot: b, request: r, conversation: p, unmark: func() {}, progress: rate.Sometimes{Interval: time.Minute},
		out: outbox{bot: b, conversation: p, thread: r.Thread, target: Target{Chat: p.Chat, Message: r.Message, Thread: r.Thread, InThread: p.Root != ""}},
	}
	if r.clicked() {
		x.out.target.Message = cmp.Or(p.Root, r.Message)
	}
	x.ctx, x.cancel = context.WithCancelCause(b.turns)
	b.active.Store(r.ID, x)
	return x
}

// Begin implements bridge.Watcher. From here on, a crash does not run the request again.
func (x *exchange) Begin(ctx context.Context) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	var err error
	if x.begun, err = x.bot.inbox.Begin(ctx, x.request.ID); err != nil {
		return err
	} else if !x.begun {
		x.cancel(errRecalled)
		return errRecalled
	}
	if !x.request.clicked() {
		x.unmark = x.bot.markBusy(x.request.Message)
	}
	return nil
}

// finish follows the request's last event. If a shutdown kept the turn from starting, or
// its sender from being told that it was interrupted, the request is left for the next start.
func (x *exchange) finish() {
	b, finished := x.bot, true
	if errors.Is(context.Cause(x.ctx), errShutdown) {
		finished = x.begun && x.postError(errInterrupted)
	}
	if finished {
		if err := b.inbox.Finish(b.posts, x.request.ID); err != nil {
			b.log.Error().Err(err).Msg("could not record a message as answered")
		}
	}
	b.active.Delete(x.request.ID)
	x.cancel(context.Canceled)
	x.unmark()
}

// Show implements bridge.Chat. Sending goes on after the turn is cancelled, until the bot stops.
func (x *exchange) Show(_ context.Context, e bridge.Event) (_ time.Time, err error) {
	defer x.bot.recoverPanic(&err)
	if e.Type() == bridge.Chunk || e.Type() == bridge.Working {
		return time.Time{}, nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.begun && x.ctx.Err() != nil {
		return time.Time{}, nil // it was recalled, or will run after a restart
	}
	x.out.last = Sent{}
	err = x.show(x.bot.withMarks(e))
	return x.out.last.At, err
}

func (x *exchange) show(e bridge.Event) (err error) {
	if e.Preview() != nil {
		return x.showChange(e)
	}
	if e.Type() == bridge.Progress {
		x.progress.Do(func() { err = x.out.say(e.Text, e.Language) })
		return err
	}
	switch p := e.Post.(type) {
	case turn.Reply:
		return x.out.say(e.Text, e.Language, x.answerCard(e))
	case turn.Published:
		return x.showPublished(e, p)
	case turn.Discarded:
		x.showDiscarded(e, p.Preview)
	case turn.Dropped:
		if !p.Unseen {
			x.showDiscarded(e, p.Preview)
		}
	case turn.Report:
		return x.showReport(e, p.Target, e.Language.Finding(p), comparisonColour(p))
	case turn.TestReport:
		return x.showReport(e, p.Target, e.Language.TestCounts(p), testColour(p))
	case turn.Improvement:
		return x.showReport(e, p.Target, e.Language.ImproveOutcome(p.Outcome), improvementColour(p))
	case bridge.ExpertList:
		return x.out.say(e.Text, e.Language, x.expertCards(e, p)...)
	case experts.History:
		return x.out.say(e.Text, e.Language, x.historyCards(e, p)...)
	case bridge.Excerpt:
		return x.showExcerpt(e, p)
	}
	// Any other event is shown as its words.
	if footer := x.footer(e); footer != "" {
		e.Text += "\n\n" + footer
	}
	return x.out.say(e.Text, e.Language)
}

// answerCard returns the card of a Reply, with its votes if there is room for them.
func (x *exchange) answerCard(e bridge.Event) Card {
	answer, votes := Part{Style: Markdown, Text: strings.TrimSpace(e.Text)}, Part{}
	for _, vote := range e.VoteButtons() {
		votes.Buttons = append(votes.Buttons, x.button(e, vote.Label, vote.Command))
	}
	if whole := newCard("", "", answer, votes); x.out.fits(whole) {
		return whole
	}
	return newCard("", "", answer)
}

// button returns a button that submits command, in this conversation, as whoever clicks it.
func (x *exchange) button(e bridge.Event, label, command string) LabelledButton {
	value := Button{Format: buttonFormat, Command: command, Conversation: x.conversation, Language: e.Language}
	if p, ok := e.Post.(turn.Preview); ok {
		value.Preview = p.ID
	}
	return LabelledButton{Label: label, Value: value}
}
