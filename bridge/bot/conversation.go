package bot

import (
	"cmp"
	"context"
	"errors"

	"amux/runtime/state"
	"amux/runtime/turn"
)

// A ConversationID identifies one conversation: a whole chat, or the thread that Root began in it.
type ConversationID struct {
	Chat    string `json:"chat"`
	Root    string `json:"root,omitempty"`
	Private bool   `json:"private,omitempty"`
}

// locate finds the conversation of a request, and the bot's own post that it quotes or clicks on.
func (b *Bot) locate(ctx context.Context, r *Request) (p ConversationID, quoted state.Anchor, err error) {
	defer b.recoverPanic(&err)
	if r.clicked() {
		card, err := b.inbox.Anchor(ctx, r.Message)
		card.Preview = r.Button.Preview
		return r.Button.Conversation, card, err
	}
	p = ConversationID{Chat: r.Chat, Private: r.Private}
	quoted, quotedErr := b.inbox.Anchor(ctx, r.Parent)
	thread, threadErr := b.inbox.Anchor(ctx, r.Thread)
	if thread.Preview != "" && r.continuesThread() {
		// If a thread began on a preview's card, a later preview in the thread replaces that one.
		quoted.Preview = ""
	}
	err = errors.Join(quotedErr, threadErr)
	switch {
	case !b.settings.Conversations.threads(r.Private):
	case r.Thread == "":
		// A root without a thread is just the first message in a chain of quotations, so r.Root is not used.
		p.Root = cmp.Or(quoted.Root, r.Message)
	default:
		p.Root = cmp.Or(thread.Root, quoted.Root, r.Root, r.Message)
		if thread.Root == "" && err == nil {
			err = b.inbox.SaveAnchor(ctx, r.Thread, state.Anchor{Root: p.Root})
		}
	}
	return p, quoted, err
}

func (b *Bot) keyPrefix() string { return b.name.Platform + ":" + b.name.ID + ":" }

// describe returns what the runtime needs to know about a conversation.
// Its key ends in a colon and its root, which is how state.Retention finds its anchors.
func (b *Bot) describe(p ConversationID) turn.Conversation {
	chat := b.settings.Chats[p.Chat]
	return turn.Conversation{
		Key:              b.keyPrefix() + p.Chat + ":" + p.Root,
		Profile:          cmp.Or(chat.Profile, b.settings.Profile),
		Workspace:        cmp.Or(chat.Workspace, b.settings.Workspace),
		Worker:           b.settings.Worker,
		MemberPermission: b.settings.MemberPermission,
		MemberExperts:    b.settings.MemberExperts,
		Shared:           !p.Private && p.Root == "",
		Private:          p.Private,
	}
}
