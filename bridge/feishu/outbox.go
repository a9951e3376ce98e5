package feishu

import (
	"errors"
	"slices"

	"golang.org/x/time/rate"

	"amux/bridge"
	"amux/bridge/feishu/internal/card"
	"amux/bridge/feishu/openapi"
	"amux/runtime/state"
	"amux/runtime/turn"
)

// chatRate is how many messages a second one chat takes.
const chatRate = 5

// An outbox sends the messages that answer one request, or one notice. Its exchange's lock guards it.
type outbox struct {
	bot          *Bot
	conversation conversationID
	target       openapi.Target
	thread       string         // a thread that is already recorded as part of the conversation
	showing      turn.PreviewID // the preview whose parts are being sent
	last         openapi.Sent
}

// A form is one way to send something whole: as cards, as text or as a file.
type form func() error

// errDoesNotFit means that a form was not tried, because Feishu would refuse it.
var errDoesNotFit = errors.New("it does not fit in a message")

// deliver tries each form until Feishu accepts one, or says that the chat takes no messages at all.
func deliver(forms ...form) error {
	cause := errDoesNotFit
	for _, try := range forms {
		switch err := try(); {
		case err == nil || openapi.KindOf(err) == openapi.ChatBlocked:
			return err
		case !errors.Is(err, errDoesNotFit):
			cause = err
		}
	}
	return cause
}

// say delivers text: as these cards if Feishu takes them, else as it is, else as a file.
func (o *outbox) say(text string, language bridge.Language, cards ...openapi.Content) error {
	forms := []form{o.asCards(cards...), o.asText(text), o.asFile("message.md", text)}
	if len(text) > openapi.MaxText {
		forms[1], forms[2] = forms[2], forms[1]
	}
	err := deliver(forms...)
	if err != nil && openapi.KindOf(err) == openapi.Refused {
		_ = o.asText(language.Pick("A message could not be delivered. %v", "有一条消息未能送达。%v", err))() // err is reported either way
	}
	return err
}

func (o *outbox) asCards(cards ...openapi.Content) form {
	return func() error {
		if len(cards) == 0 || slices.ContainsFunc(cards, func(c openapi.Content) bool { return c.Size() > openapi.MaxCard }) {
			return errDoesNotFit
		}
		return o.send(cards...)
	}
}

func (o *outbox) asText(text string) form {
	return func() error { return o.send(card.Texts(text)...) }
}

func (o *outbox) asFile(name, text string) form {
	return func() error {
		attached, err := o.bot.api.Upload(o.bot.posts, name, []byte(text))
		if err != nil {
			// Not wrapped, so that deliver goes on: the chat may take text even if uploads are blocked.
			return errors.New("the file could not be uploaded: " + err.Error())
		}
		return o.send(attached)
	}
}

// send posts each message in turn, and stops at the first that is refused.
func (o *outbox) send(messages ...openapi.Content) error {
	for _, message := range messages {
		sent, err := o.sendOne(message)
		if err != nil {
			o.bot.log.Warn().Err(err).Str("type", message.Type).Msg("a post was refused")
			return err
		}
		o.last = sent
		if err := o.saveAnchors(sent); err != nil {
			return err
		}
	}
	return nil
}

// sendOne replies to the request's message. If that is gone, it replies to the thread's
// first message, and failing that posts in the chat, where the same people read it.
func (o *outbox) sendOne(message openapi.Content) (openapi.Sent, error) {
	b, to := o.bot, &o.target
	limit, _ := b.rateLimits.LoadOrStore(to.Chat+to.Person, rate.NewLimiter(chatRate, chatRate))
	for {
		if err := limit.(*rate.Limiter).Wait(b.posts); err != nil {
			return openapi.Sent{}, err
		}
		sent, err := b.api.Send(b.posts, *to, message)
		switch kind := openapi.KindOf(err); {
		case kind == openapi.NoThread && to.InThread:
			to.InThread = false
		case kind == openapi.TargetGone && to.InThread && to.Message != o.conversation.Root:
			to.Message = o.conversation.Root
		case kind == openapi.TargetGone && to.Message != "":
			to.Message, to.InThread = "", false
		default:
			return sent, err
		}
	}
}

// saveAnchors records which conversation and preview a sent message belongs to, so that replies to it can be routed.
func (o *outbox) saveAnchors(sent openapi.Sent) error {
	b, here := o.bot, state.Anchor{Root: o.conversation.Root, Preview: o.showing, At: sent.At.Time}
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
