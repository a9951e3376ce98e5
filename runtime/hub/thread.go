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
	session *session
	caller  turn.Caller // whose turn it is
	folder  string
	resume  string // the agent's own id for it, once it has begun
}

const membersFolder = "members"

// thread returns the one that the turn speaks in.
func (t *Turn) thread() thread {
	s := t.conversation.session
	th := thread{session: s, caller: t.caller}
	switch {
	case t.caller.MembersText:
		th.folder = "turn-" + string(t.caller.Turn)
	case t.fromOwner():
		th.folder, th.resume = s.Threads.Owners, s.AgentSession
	default:
		th.folder, th.resume = membersFolder, s.Threads.Members.AgentSession
	}
	return th
}

func (th thread) withOwner() bool { return th.caller.Sender.Role == turn.Owner }

// takeNotes returns what amux has to tell the agent before the message.
func (th thread) takeNotes() (notes []string) {
	if s := th.session; !th.withOwner() {
		notes = []string{"This message is not from an owner, so experts cannot be read or changed in this turn."}
	} else if !th.caller.MembersText {
		notes, s.ownerNotes = append(s.approval.TakeNotes(), s.ownerNotes...), nil
	}
	return notes
}

// setAgentSession records the agent's id for the thread.
func (th thread) setAgentSession(s *state.Session, id string) {
	if !th.withOwner() {
		s.Threads.Members.AgentSession = id
	} else if !th.caller.MembersText {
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

// missed returns the exchanges that the thread has not heard. isNew says that it has heard none.
func (th thread) missed(ctx context.Context, stored state.Exchanges, isNew bool) (c catchUp, _ error) {
	s, after := th.session, 0
	switch {
	case isNew:
	case s.Threads.MembersLast == th.withOwner():
		after = s.Threads.Heard
	default:
		return c, nil
	}
	if !th.withOwner() {
		after = max(after, s.Threads.Members.Since)
	}
	exchanges, err := stored.Of(ctx, s.ID)
	if err != nil {
		return c, err
	}
	c.upTo = lastNumber(exchanges)
	c.incomplete = len(exchanges) > 0 && exchanges[0].Number > after+1
	room := maxMissed
	for _, x := range slices.Backward(exchanges) {
		if x.Number <= after || th.caller.MaySee(x.Labels) != nil {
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

// caughtUp records that the thread has given the latest answer.
func (th thread) caughtUp(s *state.Session, c catchUp) {
	if s.Threads.MembersLast == th.withOwner() {
		s.Threads.MembersLast, s.Threads.Heard = !th.withOwner(), c.upTo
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
	thread := t.thread()
	return t.update(ctx, func(s *state.Session) {
		s.Threads.Owners, s.AgentSession = thread.folder, id
		thread.caughtUp(s, c)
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
func (t *Turn) recordExchange(answer string, came turn.CameWith, shared bool) {
	if t.caller.MembersText {
		return
	}
	s, log := t.conversation.session, t.hub.options.Log
	exchange := turn.Exchange{
		Turn: t.caller.Turn, Question: t.question(), Answer: answer, CameWith: came,
		Revision: t.version().Revision, Labels: s.approval.State().Read,
	}
	t.hub.options.Store.Exchanges().Add(s.ID, exchange, func(err error) {
		log.Warn().Err(err).Msg("could not store a Session's last answer")
	})
	if shared {
		t.share(exchange)
	}
}
