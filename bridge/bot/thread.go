package bot

import (
	"context"
	"fmt"
	"slices"
	"time"

	"amux/runtime/state"
	"amux/runtime/turn"
)

// MaxReplies is how many of a thread's replies the agent gets with one message.
const MaxReplies = 50

// needsQuotation reports whether the agent needs the message that this one replies to. In
// a thread, every message replies to the first, which only a new Session has not seen.
func (r *responder) needsQuotation(ctx context.Context, conversation turn.Conversation) bool {
	in := r.incoming
	if in.Quote == nil {
		return false
	}
	if r.conversation.Root == "" || !in.continuesThread() {
		return true
	}
	// After an error, the context is given twice at worst.
	last, _ := r.bot.store.Sessions().Last(ctx, conversation.Key)
	if last.ID == "" || last.Answered() {
		return last.ID == ""
	}
	// The Session has had only commands, such as /use. If the first message was for the bot, it has been dealt with.
	forTheBot, _ := r.bot.inbox.Has(ctx, in.Root)
	return !forTheBot
}

// addReplies quotes what others have said in the thread since the Session's agent last answered there.
// A private chat has no such replies: the bot hears all of it.
func (r *responder) addReplies(ctx context.Context, conversation turn.Conversation, to *material) {
	in := r.incoming
	if in.Replies == nil || in.Private {
		return
	}
	seen, _ := r.bot.inbox.Anchor(ctx, r.seenID(ctx, conversation)) // after an error, they are given twice at worst
	replies, err := in.Replies(ctx, seen.At)
	// A missing scope will be missing next time too, and is worth saying once. After another error, the next turn tries again.
	r.caughtUp = err == nil || isWorded(err)
	const note = "amux could not read this thread's replies, if it has any."
	if isWorded(err) && !seen.At.IsZero() {
		to.note(note)
		return
	} else if err != nil {
		to.fail(err, note, NewUserError("amux could not read this thread's replies, and goes on without them. %v",
			"amux 无法读取此话题中的回复，已略过。%v", err))
		return
	}
	replies = slices.DeleteFunc(replies, func(q Quotation) bool { return !r.isNews(ctx, q, seen.At) })
	slices.SortStableFunc(replies, func(a, b Quotation) int { return a.Written.Compare(b.Written) })
	if len(replies) > MaxReplies {
		replies = replies[len(replies)-MaxReplies:]
		to.unread = append(to.unread, NewUserError("the thread's replies before the latest %d", "话题中最近 %d 条之前的回复", MaxReplies))
	}
	for i, reply := range replies {
		to.quote(ctx, fmt.Sprintf("Earlier in this thread, reply %d of %d", i+1, len(replies)), reply)
	}
}

// isNews reports whether a reply is one that the agent has missed. The bot's own posts never are:
// they may hold a command's output, or the answer of an expert that this Session may not see.
func (r *responder) isNews(ctx context.Context, q Quotation, seen time.Time) bool {
	in := r.incoming
	if q.Own || q.ID == in.Root || q.ID == in.Parent || !q.Written.Before(in.Written) ||
		!q.Written.Truncate(time.Millisecond).After(seen) { // an anchor keeps no finer time
		return false
	}
	forTheBot, _ := r.bot.inbox.Has(ctx, q.ID)
	return !forTheBot || !r.bot.allows(&Incoming{From: q.From, Human: q.Human}) // else it has had a turn of its own
}

// seenID names the anchor that says how far the conversation's Session has read the thread.
func (r *responder) seenID(ctx context.Context, conversation turn.Conversation) string {
	last, _ := r.bot.store.Sessions().Last(ctx, conversation.Key) // a Session that is not found has read nothing
	return r.incoming.Thread + "/seen/" + string(last.ID)
}

// markSeen records that the agent, which has answered, had the thread up to this message.
func (r *responder) markSeen() {
	if !r.caughtUp {
		return
	}
	b := r.bot
	id := r.seenID(b.posts, b.describe(r.conversation))
	if err := b.inbox.AdvanceAnchor(b.posts, id, state.Anchor{Root: r.conversation.Root, At: r.incoming.Written}); err != nil {
		b.log.Warn().Err(err).Msg("could not record how far a thread was read")
	}
}
