package bot

import (
	"errors"

	"amux/bridge"
)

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

var (
	// ErrUnreadable is the answer to a malformed message.
	ErrUnreadable  = NewUserError("amux could not read that message. Please send it again.", "amux 无法读取这条消息，请重新发送。")
	errInterrupted = NewUserError("amux stopped while it was answering this, and will not run it twice unasked. If you still need an answer, send it again.",
		"amux 在处理这条消息时停止了，不会自动重试。如仍需回答，请重新发送。")
)

// decline tells the sender why their request gets no turn. Other bots are not
// told, because they might answer and start a loop.
func (x *exchange) decline(err error) {
	x.bot.log.Warn().Err(err).Str("message_id", x.request.ID).Str("sender", x.request.From).Msg("declined a message")
	if x.ctx.Err() == nil && (x.request.Human || x.request.From == "") {
		x.postError(err)
	}
}

// postError posts an error in the sender's language, and reports whether it was delivered.
func (x *exchange) postError(err error) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	language := x.language()
	text := language.Explain(err)
	if why, ok := errors.AsType[*userError](err); ok {
		text = why.in(language)
	}
	if err := x.out.say(text, language); err != nil {
		x.bot.log.Error().Err(err).Msg("could not post to the chat")
		return false
	}
	return true
}

func (x *exchange) language() bridge.Language {
	return x.bot.router.LanguageOf(x.bot.sender(x.request), x.request.Content.Text)
}
