package bot

import (
	"context"
	"strings"
	"time"

	"amux/bridge"
)

// A messenger is the bot as a bridge.Messenger.
type messenger struct{ bot *Bot }

func (m messenger) Prefix() string { return m.bot.keyPrefix() }

func (m messenger) Conversation(key string) bridge.Chat {
	var p ConversationID
	p.Chat, p.Root, _ = strings.Cut(strings.TrimPrefix(key, m.Prefix()), ":")
	return &outbox{bot: m.bot, conversation: p, target: Target{Chat: p.Chat, Message: p.Root, InThread: p.Root != ""}}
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
