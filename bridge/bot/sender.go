package bot

import (
	"slices"

	"amux/runtime/turn"
)

// sender says who made a request. This is the one place where anyone in a chat becomes an owner.
func (b *Bot) sender(r *Request) turn.Sender {
	sender := turn.Sender{Role: turn.Member, ID: b.senderID(r.From)}
	if !r.Human {
		sender.Role = turn.Bot
	} else if slices.Contains(b.platform.Identity().Owners, r.From) {
		sender.Role = turn.Owner
	}
	return sender
}

func (b *Bot) senderID(person string) string {
	return b.name.Platform + ":" + b.name.Label + ":" + person
}

// allows reports whether the sender of r may chat.
func (b *Bot) allows(r *Request) bool {
	return b.sender(r).Role == turn.Owner || b.settings.Allow.Everyone || slices.Contains(b.settings.Allow.People, r.From)
}
