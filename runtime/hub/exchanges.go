package hub

import (
	"cmp"
	"context"
	"slices"

	"amux/runtime/turn"
)

// Exchanges returns the Session's latest questions and answers, oldest first. They outlive
// a restart. If the first one's Number is above 1, earlier ones are no longer kept.
// Before showing one, check its Labels.
func (t *Turn) Exchanges(ctx context.Context) ([]turn.Exchange, error) {
	s := t.conversation.session
	said, err := t.hub.options.Store.Exchanges().Of(ctx, s.ID)
	if !s.Threads.Members.Expert.IsZero() { // owners and members have different experts
		said = slices.DeleteFunc(said, func(x turn.Exchange) bool { return x.Revision != t.version().Revision })
	}
	return said, err
}

// recordExchange stores the turn's question with its answer, in the background.
// A member's text that an owner has passed on is nobody's question.
func (t *Turn) recordExchange(answer string, pictured bool) {
	if t.caller.MembersText {
		return
	}
	s, log := t.conversation.session, t.hub.options.Log
	exchange := turn.Exchange{Turn: t.caller.Turn, Question: t.question(), Answer: answer, Revision: t.version().Revision, Labels: s.approval.State().Read}
	exchange.Pictured = pictured
	t.hub.options.Store.Exchanges().Add(s.ID, exchange, func(err error) {
		log.Warn().Err(err).Msg("could not store a Session's last answer")
	})
}

// question is the message, after whatever it quotes or attaches.
func (t *Turn) question() string {
	text := cmp.Or(t.text, t.job.message.Text)
	if t.Material() == "" {
		return text
	}
	return t.Material() + "\n\n" + text
}

// Material is what the turn's message quotes or attaches.
func (t *Turn) Material() string { return t.job.message.Material }
