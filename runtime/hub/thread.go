package hub

import (
	"context"
	"fmt"
	"slices"

	"amux/runtime/agent"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills/shorten"
)

// A thread is one of the conversations that a Session has with its agent. Owners have one and members
// another, each in a folder of its own, so that a member's turn holds nothing that an owner's tools fetched.
// Each is told what was said in the open meanwhile.
//
// A turn that carries a member's text must not see what an owner's tools fetched, and members must not see
// what it fetches. So it begins a third, which becomes the owners' if it holds a patch that they will want to refine.
type thread struct {
	folder string
	resume string // the agent's own id for it, once it has begun
}

const membersFolder = "members"

func (t *Turn) thread() thread {
	switch s := t.conversation.session; {
	case t.caller.MembersText:
		return thread{folder: "turn-" + string(t.caller.Turn)}
	case t.fromOwner():
		return thread{s.Threads.Owners, s.AgentSession}
	default:
		return thread{membersFolder, s.Threads.Members.AgentSession}
	}
}

// setAgentSession records the agent's id for the sender's thread.
func (t *Turn) setAgentSession(s *state.Session, id string) {
	if !t.fromOwner() {
		s.Threads.Members.AgentSession = id
	} else if !t.caller.MembersText {
		s.AgentSession = id
	}
}

// What a thread is told of the exchanges that it missed is bounded, in bytes.
const (
	maxMissed     = 128 << 10
	maxMissedText = 32 << 10
)

// A catchUp is what a thread has missed.
type catchUp struct {
	exchanges  []agent.Exchange
	incomplete bool // some of it is no longer kept, or is too long
	upTo       int  // the number of the Session's last exchange
}

// missed returns the exchanges that the sender's thread has not heard. isNew says that it has heard none.
func (t *Turn) missed(ctx context.Context, isNew bool) (c catchUp, _ error) {
	s, after := t.conversation.session, 0
	switch {
	case isNew:
	case s.Threads.MembersLast == t.fromOwner():
		after = s.Threads.Heard
	default:
		return c, nil
	}
	if !t.fromOwner() {
		after = max(after, s.Threads.Members.Since)
	}
	exchanges, err := t.hub.options.Store.Exchanges().Of(ctx, s.ID)
	if err != nil {
		return c, err
	}
	c.upTo = lastNumber(exchanges)
	c.incomplete = len(exchanges) > 0 && exchanges[0].Number > after+1
	room := maxMissed
	for _, x := range slices.Backward(exchanges) {
		if x.Number <= after || t.caller.MaySee(x.Labels) != nil {
			continue
		}
		told := agent.Exchange{Question: clip(x.Question), Answer: clip(x.Answer)}
		room -= len(told.Question) + len(told.Answer)
		c.incomplete = c.incomplete || room < 0 || told.Question != x.Question || told.Answer != x.Answer
		if room < 0 {
			break
		}
		c.exchanges = append(c.exchanges, told)
	}
	slices.Reverse(c.exchanges)
	return c, nil
}

func clip(text string) string {
	return shorten.Bytes(text, maxMissedText, "\n[amux] The rest is left out.")
}

func lastNumber(exchanges []turn.Exchange) int {
	if len(exchanges) == 0 {
		return 0
	}
	return exchanges[len(exchanges)-1].Number
}

// caughtUp records that the sender's thread has given the latest answer.
func (t *Turn) caughtUp(s *state.Session, c catchUp) {
	if s.Threads.MembersLast == t.fromOwner() {
		s.Threads.MembersLast, s.Threads.Heard = !t.fromOwner(), c.upTo
	}
}

// handOver ends a turn that carried a member's text. If the turn has a preview to show, its thread becomes
// the owners'. Otherwise theirs stays, with any patch that waits there, and is told what happened.
func (t *Turn) handOver(ctx context.Context, id, answer string, c catchUp) error {
	s := t.conversation.session
	if !s.approval.HasPreviewed() {
		s.ownerNotes = []string{fmt.Sprintf("In a separate turn, which previewed nothing, you were asked:\n%s\nYou answered:\n%s",
			agent.Quote(clip(t.question())), agent.Quote(clip(answer)))}
		return nil
	}
	s.ownerNotes = nil
	return t.update(ctx, func(s *state.Session) {
		s.Threads.Owners, s.AgentSession = t.thread().folder, id
		t.caughtUp(s, c)
	})
}

// Exchanges returns the Session's latest questions and answers, oldest first. They outlive
// a restart. If the first one's Number is above 1, earlier ones are no longer kept.
// Before showing one, check its Labels.
func (t *Turn) Exchanges(ctx context.Context) ([]turn.Exchange, error) {
	s := t.conversation.session
	exchanges, err := t.hub.options.Store.Exchanges().Of(ctx, s.ID)
	if !s.Threads.Members.Expert.IsZero() { // owners and members have different experts
		exchanges = slices.DeleteFunc(exchanges, func(x turn.Exchange) bool { return x.Revision != t.version().Revision })
	}
	return exchanges, err
}

// recordExchange stores the turn's question with its answer in the background, and for the owners too if it is shared.
// It skips a turn that carries a member's text, since amux wrote that prompt and the sender did not ask it.
func (t *Turn) recordExchange(answer string, pictured, shared bool) {
	if t.caller.MembersText {
		return
	}
	s, log := t.conversation.session, t.hub.options.Log
	exchange := turn.Exchange{
		Turn: t.caller.Turn, Question: t.question(), Answer: answer, Pictured: pictured,
		Revision: t.version().Revision, Labels: s.approval.State().Read,
	}
	t.hub.options.Store.Exchanges().Add(s.ID, exchange, func(err error) {
		log.Warn().Err(err).Msg("could not store a Session's last answer")
	})
	if shared {
		t.share(exchange)
	}
}
