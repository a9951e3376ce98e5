package feishu

import (
	"errors"
	"slices"

	"golang.org/x/time/rate"

	"amux/bridge"
	"amux/bridge/feishu/internal/card"
	"amux/bridge/feishu/openapi"
	"amux/runtime/state"
)

// chatRate is how many messages a second one chat takes.
const chatRate = 5

// A form is one way to deliver something whole.
type form func() error

// errUnfit is a form that was not tried, because Feishu would refuse it.
var errUnfit = errors.New("it does not fit in a message")

// deliver tries each form until one is accepted, or none could be.
func deliver(forms ...form) error {
	cause := errUnfit
	for _, try := range forms {
		switch err := try(); {
		case err == nil || openapi.KindOf(err) == openapi.Barred:
			return err
		case !errors.Is(err, errUnfit):
			cause = err
		}
	}
	return cause
}

// say delivers text: as these cards if Feishu takes them, else as it is, else as a file.
func (x *exchange) say(text string, language bridge.Language, cards ...openapi.Content) error {
	forms := []form{x.asCards(cards...), x.asText(text), x.asFile("message.md", text)}
	if len(text) > openapi.MaxText {
		forms[1], forms[2] = forms[2], forms[1]
	}
	err := deliver(forms...)
	if err != nil && openapi.KindOf(err) == openapi.Refused {
		_ = x.asText(language.Pick("A message could not be delivered. %v", "有一条消息未能送达。%v", err))() // err is reported either way
	}
	return err
}

func (x *exchange) asCards(cards ...openapi.Content) form {
	return func() error {
		if len(cards) == 0 || slices.ContainsFunc(cards, func(c openapi.Content) bool { return c.Size() > openapi.MaxCard }) {
			return errUnfit
		}
		return x.send(cards...)
	}
}

func (x *exchange) asText(text string) form {
	return func() error { return x.send(card.Texts(text)...) }
}

func (x *exchange) asFile(name, text string) form {
	return func() error {
		attached, err := x.bot.api.Upload(x.bot.posts, name, []byte(text))
		if err != nil {
			// Its kind is dropped: whatever bars an upload, the chat may still take text.
			return errors.New("the file could not be uploaded: " + err.Error())
		}
		return x.send(attached)
	}
}

// send posts each message in turn, and stops at the first that is refused.
func (x *exchange) send(messages ...openapi.Content) error {
	for _, message := range messages {
		sent, err := x.post(message)
		if err != nil {
			x.bot.log.Warn().Err(err).Str("type", message.Type).Msg("a post was refused")
			return err
		}
		x.last = sent
		if err := x.anchor(sent); err != nil {
			return err
		}
	}
	return nil
}

// post replies as near to the request as Feishu allows: in its thread, under the
// thread's first message, or in its chat, where the same people read it.
func (x *exchange) post(message openapi.Content) (openapi.Sent, error) {
	b, to := x.bot, &x.target
	pace, _ := b.paces.LoadOrStore(to.Chat, rate.NewLimiter(chatRate, chatRate))
	for {
		if err := pace.(*rate.Limiter).Wait(b.posts); err != nil {
			return openapi.Sent{}, err
		}
		sent, err := b.api.Send(b.posts, *to, message)
		switch kind := openapi.KindOf(err); {
		case kind == openapi.NoThread && to.InThread:
			to.InThread = false
		case kind == openapi.TargetGone && to.InThread && to.Message != x.place.Root:
			to.Message = x.place.Root
		case kind == openapi.TargetGone && to.Message != "":
			to.Message, to.InThread = "", false
		default:
			return sent, err
		}
	}
}

// anchor sees to it that answers to a post come back to this conversation, and to its preview.
func (x *exchange) anchor(sent openapi.Sent) error {
	b, here := x.bot, state.Anchor{Root: x.place.Root, Preview: x.showing, At: sent.At.Time}
	opened := here.Root != "" && sent.Thread != x.thread
	if sent.Thread != "" && (opened || here.Preview != "") {
		x.thread = sent.Thread
		if err := b.inbox.SaveAnchor(b.posts, sent.Thread, here); err != nil {
			return err
		}
	}
	if sent.ID == "" || here.Preview == "" && (here.Root == "" || x.target.InThread) {
		return nil
	}
	return b.inbox.SaveAnchor(b.posts, sent.ID, here)
}
