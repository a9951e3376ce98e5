package feishu

import (
	"errors"

	"amux/bridge"
)

// An apology is why a request gets no turn, in words for its sender.
type apology struct {
	english, chinese string
	args             []any
}

func sorry(english, chinese string, args ...any) error { return &apology{english, chinese, args} }

func (a *apology) in(l bridge.Language) string { return l.Pick(a.english, a.chinese, a.args...) }
func (a *apology) Error() string               { return a.in(bridge.English) }

var (
	errUnreadable = sorry("amux could not read that message. Please send it again.", "amux 无法读取这条消息，请重新发送。")
	errCutShort   = sorry("amux stopped while it was answering this, and will not run it twice unasked. If you still need an answer, send it again.",
		"amux 在处理这条消息时停止了，不会自动重试。如仍需回答，请重新发送。")
)

// decline tells the sender why their request gets no turn. Other bots are not
// told, lest they answer.
func (x *exchange) decline(err error) {
	x.bot.log.Warn().Err(err).Str("message_id", x.request.id).Str("sender", x.request.from).Msg("declined a message")
	if x.life.Err() == nil && (x.request.human || x.request.from == "") {
		x.apologise(err)
	}
}

// apologise reports whether the sender could be told.
func (x *exchange) apologise(err error) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	language := x.language()
	text := language.Explain(err)
	if why, ok := errors.AsType[*apology](err); ok {
		text = why.in(language)
	}
	if err := x.say(text, language); err != nil {
		x.bot.log.Error().Err(err).Msg("could not post to the chat")
		return false
	}
	return true
}

func (x *exchange) language() bridge.Language {
	said, _ := read(x.request.kind, x.request.content) // without words, the sender's last language will do
	return x.bot.router.LanguageOf(x.bot.sender(x.request), replaceMentions(said.text, x.request.mentions, func(mention) string { return "" }))
}
