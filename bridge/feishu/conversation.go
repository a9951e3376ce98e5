package feishu

import (
	"cmp"
	"context"
	"errors"

	"amux/runtime/state"
	"amux/runtime/turn"
)

// A conversationID identifies one conversation: a whole chat, or the thread that Root began in it.
type conversationID struct {
	Chat    string `json:"chat"`
	Root    string `json:"root,omitempty"`
	Private bool   `json:"private,omitempty"`
}

// locate finds the conversation of a request, and the bot's own post that it quotes or clicks on.
func (b *Bot) locate(ctx context.Context, r *request) (p conversationID, quoted state.Anchor, err error) {
	defer b.recoverPanic(&err)
	if r.clicked() {
		card, err := b.inbox.Anchor(ctx, r.message)
		card.Preview = r.button.Preview
		return r.button.Conversation, card, err
	}
	p = conversationID{Chat: r.chat, Private: r.private}
	quoted, quotedErr := b.inbox.Anchor(ctx, r.parent)
	thread, threadErr := b.inbox.Anchor(ctx, r.thread)
	if thread.Preview != "" && r.continuesThread() {
		// If a thread began on a preview's card, a later preview in the thread replaces that one.
		quoted.Preview = ""
	}
	err = errors.Join(quotedErr, threadErr)
	switch {
	case !b.config.Conversations.threads(r.private):
	case r.thread == "":
		// A root without a thread is just the first message in a chain of quotations, so r.root is not used.
		p.Root = cmp.Or(quoted.Root, r.message)
	default:
		p.Root = cmp.Or(thread.Root, quoted.Root, r.root, r.message)
		if thread.Root == "" && err == nil {
			err = b.inbox.SaveAnchor(ctx, r.thread, state.Anchor{Root: p.Root})
		}
	}
	return p, quoted, err
}

func (b *Bot) keyPrefix() string { return "feishu:" + b.config.AppID + ":" }

// describe returns what the runtime needs to know about a conversation.
func (b *Bot) describe(p conversationID) turn.Conversation {
	chat := b.config.Chats[p.Chat]
	return turn.Conversation{
		Key:              b.keyPrefix() + p.Chat + ":" + p.Root,
		Profile:          cmp.Or(chat.Profile, b.config.Profile),
		Workspace:        cmp.Or(chat.Workspace, b.config.Workspace),
		Worker:           b.config.Worker,
		MemberPermission: b.config.MemberPermission,
		MemberExperts:    b.config.MemberExperts,
		Shared:           !p.Private && p.Root == "",
		Private:          p.Private,
	}
}
