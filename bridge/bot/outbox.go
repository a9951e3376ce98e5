package bot

import (
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"amux/bridge"
	"amux/runtime/state"
	"amux/runtime/turn"
)

// An outbox sends the messages that answer one message, or one notice. Its responder's lock guards it.
type outbox struct {
	bot          *Bot
	conversation ConversationID
	target       Target
	thread       string         // a thread that is already recorded as part of the conversation
	showing      turn.PreviewID // the preview whose parts are being sent
	last         Sent
}

// A form is one way to send something whole: as cards, as text or as a file.
type form func() error

// errDoesNotFit means that a form was not tried, because the platform would refuse it.
var errDoesNotFit = errors.New("it does not fit in a message")

// deliver tries each form until the platform accepts one, or says that the chat takes no messages at all.
func (o *outbox) deliver(forms ...form) error {
	cause := errDoesNotFit
	for _, try := range forms {
		switch err := try(); {
		case o.settled(err):
			return err
		case !errors.Is(err, errDoesNotFit):
			cause = err
		}
	}
	return cause
}

// settled reports whether there is no point in trying another form after this result.
func (o *outbox) settled(err error) bool {
	return err == nil || o.bot.platform.Classify(err) == ChatBlocked
}

// say delivers text: as these cards if the platform takes them, else as it is, else as a file.
func (o *outbox) say(text string, language bridge.Language, cards ...Card) error {
	forms := []form{o.asCards(cards...), o.asText(text), o.asFile("message.md", text)}
	if len(text) > o.bot.traits.MaxText {
		forms[1], forms[2] = forms[2], forms[1]
	}
	err := o.deliver(forms...)
	if err != nil && o.bot.platform.Classify(err) == Refused {
		_ = o.asText(language.Pick("A message could not be delivered. %v",
			"有一条消息未能送达。%v", err))() // err is reported either way
	}
	return err
}

func (o *outbox) fits(c Card) bool { return o.bot.platform.Card(c) != nil }

func (o *outbox) asCards(cards ...Card) form {
	return func() error {
		if len(cards) == 0 {
			return errDoesNotFit
		}
		messages := make([]Message, len(cards))
		for i, c := range cards {
			if messages[i] = o.bot.platform.Card(c); messages[i] == nil {
				return errDoesNotFit
			}
		}
		return o.send(messages...)
	}
}

func (o *outbox) asText(text string) form {
	return func() error { return o.send(o.bot.platform.Text(text)...) }
}

func (o *outbox) asFile(name, text string) form {
	return func() error { return o.send(o.bot.platform.File(name, []byte(text))) }
}

// send posts each message in turn, and stops at the first that is refused.
func (o *outbox) send(messages ...Message) error {
	for _, message := range messages {
		sent, err := o.sendOne(message)
		if err != nil {
			o.bot.log.Warn().Err(err).Msg("a post was refused")
			return err
		}
		o.last = sent
		if err := o.saveAnchors(sent); err != nil {
			return err
		}
	}
	return nil
}

// sendOne replies to the incoming message. If that is gone, it replies to the thread's
// first message, and failing that posts in the chat, where the same people read it.
func (o *outbox) sendOne(message Message) (Sent, error) {
	b, to := o.bot, &o.target
	limit, _ := b.rateLimits.LoadOrStore(to.Chat+to.Person, rate.NewLimiter(b.traits.Rate, b.traits.Burst))
	for {
		if err := limit.(*rate.Limiter).Wait(b.posts); err != nil {
			return Sent{}, err
		}
		sent, err := message(b.posts, *to)
		switch kind := b.platform.Classify(err); {
		case kind == NoThread && to.InThread:
			to.InThread = false
		case kind == TargetGone && to.InThread && to.Message != o.conversation.Root:
			to.Message = o.conversation.Root
		case kind == TargetGone && to.Message != "":
			to.Message, to.Thread, to.InThread = "", "", false
		default:
			return sent, err
		}
	}
}

// saveAnchors records which conversation and preview a sent message belongs to, so that replies to it can be routed.
func (o *outbox) saveAnchors(sent Sent) error {
	b, here := o.bot, state.Anchor{Root: o.conversation.Root, Preview: o.showing, At: sent.At}
	opened := here.Root != "" && sent.Thread != o.thread
	if sent.Thread != "" && (opened || here.Preview != "") {
		o.thread = sent.Thread
		if err := b.inbox.SaveAnchor(b.posts, sent.Thread, here); err != nil {
			return err
		}
	}
	if sent.ID == "" || here.Preview == "" && (here.Root == "" || o.target.InThread) {
		return nil
	}
	return b.inbox.SaveAnchor(b.posts, sent.ID, here)
}

// A messenger is the bot as a bridge.Messenger.
type messenger struct{ bot *Bot }

func (m messenger) Prefix() string { return m.bot.keyPrefix() }

func (m messenger) Conversation(key string) bridge.Chat {
	var id ConversationID
	id.Chat, id.Root, _ = strings.Cut(strings.TrimPrefix(key, m.Prefix()), ":")
	return &outbox{bot: m.bot, conversation: id, target: Target{Chat: id.Chat, Message: id.Root, InThread: id.Root != ""}}
}

func (m messenger) Owners() map[string]bridge.Chat {
	chats := map[string]bridge.Chat{}
	for _, owner := range m.bot.platform.Identity().Owners {
		chats[m.bot.senderID(owner)] = &outbox{bot: m.bot, target: Target{Person: owner}}
	}
	return chats
}

// Show implements bridge.Chat, for a notice outside any turn.
func (o *outbox) Show(_ context.Context, e bridge.Event) (_ time.Time, err error) {
	defer o.bot.recoverPanic(&err)
	err = o.asText(o.bot.withMarks(e).Text)()
	return o.last.At, err
}
