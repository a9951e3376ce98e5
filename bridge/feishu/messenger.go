package feishu

import (
	"context"
	"strings"
	"time"

	"amux/bridge"
	"amux/bridge/feishu/openapi"
)

// A messenger is the bot as a bridge.Messenger.
type messenger struct{ bot *Bot }

func (m messenger) Prefix() string { return m.bot.keyPrefix() }

func (m messenger) Conversation(key string) bridge.Chat {
	var p conversationID
	p.Chat, p.Root, _ = strings.Cut(strings.TrimPrefix(key, m.Prefix()), ":")
	return &outbox{bot: m.bot, conversation: p, target: openapi.Target{Chat: p.Chat, Message: p.Root, InThread: p.Root != ""}}
}

func (m messenger) Owners() map[string]bridge.Chat {
	chats := map[string]bridge.Chat{}
	for _, owner := range m.bot.identity.Load().owners {
		chats[m.bot.senderID(owner)] = &outbox{bot: m.bot, target: openapi.Target{Person: owner}}
	}
	return chats
}

// Show implements bridge.Chat, for a notice outside any turn.
func (o *outbox) Show(_ context.Context, e bridge.Event) (_ time.Time, err error) {
	defer o.bot.recoverPanic(&err)
	err = o.asText(e.Text)()
	return o.last.At.Time, err
}
