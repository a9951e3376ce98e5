package bot

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"amux/runtime/state"
	"amux/runtime/turn"
)

// A ConversationID identifies one conversation: a whole chat, or the thread that Root began in it.
type ConversationID struct {
	Chat    string `json:"chat"`
	Root    string `json:"root,omitempty"`
	Private bool   `json:"private,omitempty"`
}

// locate finds the conversation of a message, and the bot's own post that it quotes or clicks on.
func (b *Bot) locate(ctx context.Context, in *Incoming) (id ConversationID, quoted state.Anchor, err error) {
	defer b.recoverPanic(&err)
	if in.clicked() {
		card, err := b.inbox.Anchor(ctx, in.Message)
		card.Preview = in.Button.Preview
		return in.Button.Conversation, card, err
	}
	id = ConversationID{Chat: in.Chat, Private: in.Private}
	quoted, quotedErr := b.inbox.Anchor(ctx, in.Parent)
	thread, threadErr := b.inbox.Anchor(ctx, in.Thread)
	if thread.Preview != "" && in.continuesThread() {
		// If a thread began on a preview's card, a later preview in the thread replaces that one.
		quoted.Preview = ""
	}
	err = errors.Join(quotedErr, threadErr)
	switch {
	case !b.settings.Conversations.threads(in.Private):
	case in.Thread == "":
		// A root without a thread is just the first message in a chain of quotations, so in.Root is not used.
		id.Root = cmp.Or(quoted.Root, in.Message)
	default:
		id.Root = cmp.Or(thread.Root, quoted.Root, in.Root, in.Message)
		if thread.Root == "" && err == nil {
			err = b.inbox.SaveAnchor(ctx, in.Thread, state.Anchor{Root: id.Root})
		}
	}
	return id, quoted, err
}

func (b *Bot) keyPrefix() string { return b.name.Platform + ":" + b.name.ID + ":" }

// describe returns what the runtime needs to know about a conversation.
// Its key ends in a colon and its root, which is how state.Retention finds its anchors.
func (b *Bot) describe(id ConversationID) turn.Conversation {
	chat := b.settings.Chats[id.Chat]
	return turn.Conversation{
		Key:              b.keyPrefix() + id.Chat + ":" + id.Root,
		Profile:          cmp.Or(chat.Profile, b.settings.Profile),
		Workspace:        cmp.Or(chat.Workspace, b.settings.Workspace),
		Worker:           b.settings.Worker,
		MemberPermission: b.settings.MemberPermission,
		MemberExperts:    b.settings.MemberExperts,
		Shared:           !id.Private && id.Root == "",
		Private:          id.Private,
		CommandMark:      b.traits.CommandMark,
		OwnersRead:       b.settings.ShareConversations,
	}
}

// sender says who sent a message, or clicked. This is the one place where anyone in a chat becomes an owner.
func (b *Bot) sender(in *Incoming) turn.Sender {
	sender := turn.Sender{Role: turn.Member, ID: b.senderID(in.From)}
	if !in.Human {
		sender.Role = turn.Bot
	} else if slices.Contains(b.platform.Identity().Owners, in.From) {
		sender.Role = turn.Owner
	}
	return sender
}

func (b *Bot) senderID(person string) string {
	return b.name.Platform + ":" + b.name.Label + ":" + person
}

// allows reports whether the sender may chat.
func (b *Bot) allows(in *Incoming) bool {
	return b.sender(in).Role == turn.Owner || b.settings.Allow.Everyone || slices.Contains(b.settings.Allow.People, in.From)
}
