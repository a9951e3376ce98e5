package feishu

import (
	"context"
	"errors"
	"strings"
	"time"

	"amux/bridge"
	"amux/runtime/state"
	"amux/runtime/turn"
)

// dispatch hands a request to its conversation. It is called for one at a time, in order.
func (b *Bot) dispatch(r *request) {
	b.pruning.Do(b.prune)
	p, about, err := b.locate(b.posts, r)
	x := b.newExchange(r, p)
	ahead, leave := b.lanes.join(p)
	b.running.Go(func() {
		defer x.finish()
		if ahead != nil {
			<-ahead
		}
		var m turn.Message
		if err == nil {
			m, err = x.compose(about)
		}
		if err != nil {
			leave()
			x.decline(err)
			return
		}
		done := b.router.Submit(x.life, m, x)
		leave()
		<-done
	})
}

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

// compose makes a message of the request, with whatever it quotes or attaches.
func (x *exchange) compose(about state.Anchor) (m turn.Message, err error) {
	b, r := x.bot, x.request
	m = turn.Message{Conversation: b.conversation(x.place), Sender: b.sender(r), Written: r.written, About: about.Preview}
	switch {
	case r.interrupted:
		return m, errCutShort
	case r.from == "" || r.chat == "":
		return m, errUnreadable
	case !b.allows(r):
		return m, sorry("This bot does not talk to you yet. An owner can add your id, %s, to allow in its config.",
			"此机器人尚未对你开放。所有者可以把你的 ID（%s）加入配置中的 allow。", r.from)
	case r.clicked():
		// A click has no time by Feishu's clock, but it does come after its card.
		m.Text, m.Written = r.button.Command, time.Now()
		if !m.Written.After(about.At) {
			m.Written = about.At.Add(time.Millisecond)
		}
		return m, nil
	}
	said, err := read(r.kind, r.content)
	if err != nil {
		return m, err
	}
	m.Text = ownWords(said.text, r.mentions, b.known.Load().self.OpenID)
	if m.Material, err = x.material(x.life, said, m.Conversation); m.Text == "" && m.Material == "" {
		m.Text = "/help"
	}
	return m, err
}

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

// material is what came with the sender's own words.
func (x *exchange) material(ctx context.Context, said content, in turn.Conversation) (string, error) {
	var parts []string
	if x.quotes(ctx, in) {
		parts = append(parts, x.bot.quotation(ctx, x.request.parent))
	}
	if said.file.Key != "" {
		file, err := x.bot.attachment(ctx, x.request.message, said.file)
		if err != nil {
			return "", err
		}
		parts = append(parts, file)
	}
	if said.pictures > 0 {
		parts = append(parts, "[amux] The message also has pictures or video, which amux cannot pass on. Say so if they matter.")
	}
	return strings.Join(parts, "\n\n"), nil
}

// quotes reports whether the agent needs the message that this one replies to. In
// a thread that is always the first, which is news only to a Session that begins now.
func (x *exchange) quotes(ctx context.Context, in turn.Conversation) bool {
	r := x.request
	if r.parent == "" || x.place.Root == "" || r.thread == "" || r.parent != r.root {
		return r.parent != ""
	}
	last, _ := x.bot.store.LastSession(ctx, in.Key) // after an error, the context is given twice at worst
	return last.ID == ""
}
