package hub

import (
	"context"
	"time"

	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills/shorten"
)

// maxShared is how many bytes of a question or an answer are kept for the owners.
const maxShared = 64 << 10

// maxClockSkew is how far ahead a notice may be dated. One that is later still is from a clock that has been set back,
// and no message would follow it, so the conversation is told again.
const maxClockSkew = time.Minute

// settlePrivacy decides whether a conversation with unknown readers is private: whoever has written in it may read it.
func (t *Turn) settlePrivacy(ctx context.Context) error {
	if !t.caller.Conversation.UnknownReaders {
		return nil
	}
	role := t.caller.Sender.Role
	writers := t.conversation.session.Threads.Writers.With(role)
	t.caller.Conversation.Private = t.caller.Conversation.Private || writers.PrivateTo(role)
	return t.update(ctx, func(s *state.Session) { s.Threads.Writers = writers })
}

// OwnersRead reports whether share_conversations applies to the turn's conversation.
func (t *Turn) OwnersRead() bool {
	if own := t.caller.Conversation.OwnersRead; own != nil {
		return *own
	}
	return t.hub.options.ShareConversations
}

// announceSharing tells a conversation, once, that the owners can read it. It reports whether the turn's
// message was written after that was delivered, as only such a message may be kept for them.
func (t *Turn) announceSharing(ctx context.Context) bool {
	activity, key := t.hub.options.Store.Activity(), t.caller.Conversation.Key
	log := t.hub.options.Log
	failed := func(err error) {
		log.Warn().Err(err).Msg("could not keep track of whether a conversation is shared, so this turn is not")
	}
	if !t.OwnersRead() {
		activity.MarkUntold(key, failed) // so that it is told again, if sharing resumes
		return false
	}
	told, err := activity.Told(ctx, key)
	setBack := time.Until(told) > maxClockSkew && told.Sub(t.job.message.Written) > maxClockSkew
	if err == nil && !told.IsZero() && !setBack {
		return !t.job.message.Written.Before(told)
	} else if err == nil {
		told, err = t.job.outlet.Post(ctx, turn.OwnersCanRead)
	}
	if err == nil {
		err = activity.MarkTold(ctx, key, told)
	}
	if err != nil {
		failed(err)
	}
	return false
}

// share keeps an exchange for the owners, in the background.
func (t *Turn) share(exchange turn.Exchange) {
	const mark = "\n(The rest was not kept.)"
	log := t.hub.options.Log
	t.hub.options.Store.Activity().Add(state.Entry{
		Time: time.Now().UTC().Truncate(time.Millisecond), Expert: t.caller.Expert, From: t.caller.Sender.ID,
		Question: shorten.Bytes(exchange.Question, maxShared, mark), Answer: shorten.Bytes(exchange.Answer, maxShared, mark),
		Turn: exchange.Turn, Revision: exchange.Revision, Labels: exchange.Labels, Private: t.caller.Conversation.Private,
	}, func(err error) {
		log.Warn().Err(err).Msg("could not store an answer, so amux activity leaves it out")
	})
}
