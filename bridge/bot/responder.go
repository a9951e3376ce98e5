package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"amux/bridge"
	"amux/runtime/state"
)

// A responder handles one message or click, and shows everything that its turn posts. It is a bridge.Watcher.
type responder struct {
	bot          *Bot
	incoming     *Incoming
	conversation ConversationID
	caughtUp     bool // the message has the thread's replies up to it; set before its turn

	ctx    context.Context
	cancel context.CancelCauseFunc

	mu       sync.Mutex
	begun    bool
	unmark   func() // takes the busy marker off
	out      outbox
	progress rate.Sometimes
}

func (b *Bot) newResponder(in *Incoming, id ConversationID) *responder {
	r := &responder{
		bot: b, incoming: in, conversation: id, unmark: func() {}, progress: rate.Sometimes{Interval: time.Minute},
		out: outbox{
			bot: b, conversation: id, thread: in.Thread,
			target: Target{Chat: id.Chat, Message: in.Message, Thread: in.Thread, InThread: id.Root != ""},
		},
	}
	if in.clicked() {
		r.out.target.Message = cmp.Or(id.Root, in.Message)
	}
	r.ctx, r.cancel = context.WithCancelCause(b.turns)
	b.active.Store(in.ID, r)
	return r
}

// Begin implements bridge.Watcher. From here on, a crash does not run the message again.
func (r *responder) Begin(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var err error
	if r.begun, err = r.bot.inbox.Begin(ctx, r.incoming.ID); err != nil {
		return err
	} else if !r.begun {
		r.cancel(errRecalled)
		return errRecalled
	}
	if !r.incoming.clicked() {
		r.unmark = r.bot.markBusy(r.incoming.Message)
	}
	return nil
}

// finish follows the message's last event. If a shutdown kept the turn from starting, or
// its sender from being told that it was interrupted, the message is left for the next start.
func (r *responder) finish() {
	b, finished := r.bot, true
	if errors.Is(context.Cause(r.ctx), errShutdown) {
		finished = r.begun && r.postError(errInterrupted)
	}
	if finished {
		if err := b.inbox.Finish(b.posts, r.incoming.ID); err != nil {
			b.log.Error().Err(err).Msg("could not record a message as answered")
		}
	}
	b.active.Delete(r.incoming.ID)
	r.cancel(context.Canceled)
	r.unmark()
}

// Show implements bridge.Chat. Sending goes on after the turn is cancelled, until the bot stops.
func (r *responder) Show(_ context.Context, e bridge.Event) (_ time.Time, err error) {
	defer r.bot.recoverPanic(&err)
	if e.Type() == bridge.Chunk || e.Type() == bridge.Working {
		return time.Time{}, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.begun && r.ctx.Err() != nil {
		return time.Time{}, nil // it was recalled, or will run after a restart
	}
	r.out.last = Sent{}
	err = r.show(r.bot.withMarks(e))
	return r.out.last.At, err
}

// A userError is an error that is worded for the sender, in both languages.
type userError struct {
	english, chinese string
	args             []any
}

// NewUserError returns an error that the sender is told in their own language.
func NewUserError(english, chinese string, args ...any) error {
	return &userError{english, chinese, args}
}

func (e *userError) in(l bridge.Language) string { return l.Pick(e.english, e.chinese, e.args...) }
func (e *userError) Error() string               { return e.in(bridge.English) }

func isWorded(err error) bool {
	_, worded := errors.AsType[*userError](err)
	return worded
}

// wordFor returns an error as the sender is told it.
func wordFor(err error, l bridge.Language) string {
	if why, ok := errors.AsType[*userError](err); ok {
		return why.in(l)
	}
	return l.Explain(err)
}

var (
	// ErrUnreadable is the answer to a malformed message.
	ErrUnreadable  = NewUserError("amux could not read that message. Please send it again.", "amux 无法读取这条消息，请重新发送。")
	errInterrupted = NewUserError("amux stopped while it was answering this, and will not run it twice unasked. If you still need an answer, send it again.",
		"amux 在处理这条消息时停止了，不会自动重试。如仍需回答，请重新发送。")
)

// decline tells the sender why their request gets no turn. Other bots are not
// told, because they might answer and start a loop.
func (r *responder) decline(err error) {
	r.bot.log.Warn().Err(err).Str("message_id", r.incoming.ID).Str("sender", r.incoming.From).Msg("declined a message")
	if r.ctx.Err() == nil && (r.incoming.Human || r.incoming.From == "") {
		r.postError(err)
	}
}

// postError posts an error in the sender's language, and reports whether it was delivered.
func (r *responder) postError(err error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	language := r.language()
	if err := r.out.say(wordFor(err, language), language); err != nil {
		r.bot.log.Error().Err(err).Msg("could not post to the chat")
		return false
	}
	return true
}

func (r *responder) language() bridge.Language {
	return r.bot.router.LanguageOf(r.bot.sender(r.incoming), r.incoming.Text)
}

// markBusy puts the busy marker on a message. The turn does not wait for that, or depend on it.
func (b *Bot) markBusy(message string) (unmark func()) {
	marker, added := state.BusyMarker{Message: message}, make(chan struct{})
	go func() {
		defer close(added)
		defer b.recoverPanic(nil)
		var err error
		if marker.Reaction, err = b.platform.MarkBusy(b.posts, message); err != nil {
			b.log.Debug().Err(err).Msg("could not mark a message as busy")
		} else if err := b.inbox.SaveBusyMarker(b.posts, marker); err != nil {
			b.log.Warn().Err(err).Msg("could not record a busy marker")
		}
	}()
	return func() {
		if <-added; marker.Reaction != "" {
			b.unmarkBusy(b.posts, marker)
		}
	}
}

// unmarkBusy takes a marker off. If the platform cannot be reached, the next start tries again.
func (b *Bot) unmarkBusy(ctx context.Context, marker state.BusyMarker) {
	if err := b.platform.UnmarkBusy(ctx, marker.Message, marker.Reaction); b.platform.Classify(err) == Temporary {
		return
	}
	if err := b.inbox.DeleteBusyMarker(ctx, marker); err != nil {
		b.log.Warn().Err(err).Msg("could not record that a busy marker was removed")
	}
}

// removeStaleMarkers takes off, in the background, the markers that an earlier process left on.
func (b *Bot) removeStaleMarkers(ctx context.Context) error {
	markers, err := b.inbox.BusyMarkers(ctx)
	if err != nil {
		return fmt.Errorf("read its busy markers: %w", err)
	}
	b.running.Go(func() {
		defer b.recoverPanic(nil)
		for _, marker := range markers {
			b.unmarkBusy(ctx, marker)
		}
	})
	return nil
}
