package feishu

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"amux/bridge"
	"amux/bridge/feishu/internal/card"
	"amux/bridge/feishu/openapi"
	"amux/runtime/turn"
)

// An exchange is one request and all that the bot says to it: a bridge.Watcher.
type exchange struct {
	bot     *Bot
	request *request
	place   place

	life     context.Context
	withdraw context.CancelCauseFunc

	mu       sync.Mutex
	begun    bool
	unmark   func() // takes the busy marker off
	target   openapi.Target
	thread   string         // the one that is known to belong to place
	showing  turn.PreviewID // the preview whose parts are being sent
	last     openapi.Sent
	progress rate.Sometimes
}

func (b *Bot) newExchange(r *request, p place) *exchange {
	x := &exchange{
		bot: b, request: r, place: p, thread: r.thread, unmark: func() {}, progress: rate.Sometimes{Interval: time.Minute},
		target: openapi.Target{Chat: p.Chat, Message: r.message, InThread: p.Root != ""},
	}
	if r.clicked() {
		x.target.Message = cmp.Or(p.Root, r.message)
	}
	x.life, x.withdraw = context.WithCancelCause(b.turns)
	b.live.Store(r.id, x)
	return x
}

// Begin implements bridge.Watcher. From here on, a crash does not run the request again.
func (x *exchange) Begin(ctx context.Context) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	var err error
	if x.begun, err = x.bot.inbox.Begin(ctx, x.request.id); err != nil {
		return err
	} else if !x.begun {
		x.withdraw(errRecalled)
		return errRecalled
	}
	if !x.request.clicked() {
		x.unmark = x.bot.markBusy(x.request.message)
	}
	return nil
}

// finish follows the request's last event. What a shutdown kept from being done
// is left for the next start: the turn, or telling its sender that it was cut short.
func (x *exchange) finish() {
	b, settled := x.bot, true
	if errors.Is(context.Cause(x.life), errShutdown) {
		settled = x.begun && x.apologise(errCutShort)
	}
	if settled {
		if err := b.inbox.Finish(b.posts, x.request.id); err != nil {
			b.log.Error().Err(err).Msg("could not record a message as answered")
		}
	}
	b.live.Delete(x.request.id)
	x.withdraw(context.Canceled)
	x.unmark()
}

// Show implements bridge.Chat. Delivery outlasts the turn, and ends only with the bot.
func (x *exchange) Show(_ context.Context, e bridge.Event) (_ time.Time, err error) {
	defer x.bot.recoverPanic(&err)
	if e.Type == bridge.Chunk || e.Type == bridge.Working {
		return time.Time{}, nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.begun && x.life.Err() != nil {
		return time.Time{}, nil // it was recalled, or will run after a restart
	}
	x.last = openapi.Sent{}
	err = x.show(e)
	return x.last.At.Time, err
}

func (x *exchange) show(e bridge.Event) (err error) {
	switch {
	case e.Preview != nil:
		return x.showChange(e)
	case e.Published != nil:
		return x.showPublished(e)
	case e.Discarded != nil:
		x.closeOffer(e.Discarded.Preview, e.Language.Pick("Discarded", "已放弃"), card.Grey, e.Text, card.Element{})
	case len(e.Experts) > 0:
		return x.say(e.Text, e.Language, x.expertCards(e)...)
	case e.History != nil:
		return x.say(e.Text, e.Language, x.historyCards(e)...)
	case e.Report != nil:
		return x.showReport(e)
	case e.Type == bridge.Progress:
		x.progress.Do(func() { err = x.say(e.Text, e.Language) })
		return err
	case e.Type == bridge.Reply:
		if markdown, ok := card.Markdown(strings.TrimSpace(e.Text)); ok {
			return x.say(e.Text, e.Language, card.New("", "", markdown))
		}
	}
	return x.say(e.Text, e.Language)
}

// button is one that submits command, in this conversation, as whoever clicks it.
func (x *exchange) button(e bridge.Event, label, command string) card.Element {
	value := button{Format: buttonFormat, Command: command, Place: x.place, Language: e.Language}
	if e.Type == bridge.Preview {
		value.Preview = e.Preview.ID
	}
	return card.Button(label, value)
}
