package approval

import (
	"context"
	"crypto/sha256"
	"fmt"

	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/turn"
)

// A CommandPlan is what a host command would run, where that may have effects.
type CommandPlan struct {
	Post turn.RunPlan
	// Change is the shown preview's, if that is what would run. Otherwise it names only the target.
	Change consent.Change
	// Digests are those of the snapshots that would run.
	Digests []string
	// Again repeats the command, in the turn that confirms the plan.
	Again func(context.Context, turn.Caller) error
}

// ConfirmPlan reports whether this turn confirms p. If it does not, p is posted at the end of
// the turn, and the command must run nothing. "confirm test" then calls p.Again, with no model.
// Should that come to a different plan, the owner is asked afresh.
func (c *Call) ConfirmPlan(p CommandPlan) (confirmed bool) {
	terms := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v %q %q", p.Post, p.Change, p.Digests)))
	p.Post.ID, p.Post.Target = turn.PreviewID(terms[:32]), p.Change.Target
	c.turn.update(func(o *outcome) {
		if confirmed, o.confirmedTerms = o.confirmedTerms == terms, ""; !confirmed {
			record := consent.Plan{ID: p.Post.ID, Change: p.Change, Terms: terms, Command: p.Post.Command}
			o.plan = &pendingPlan{record: record, post: p.Post, again: p.Again}
		}
	})
	return confirmed
}

// RunsPlanItself reports whether a message answers the plan of a host command, which no agent has a part in.
func (s *Session) RunsPlanItself(binding consent.Binding) bool {
	return binding.Answer == consent.Test && s.State().Plan.Command != ""
}

// RunPlan repeats the command whose plan this turn confirms. A plan is confirmed only once.
func (c *Call) RunPlan(ctx context.Context) error {
	state := c.session.State()
	if c.turn.binding.LacksCode {
		return refusal.New(refusal.TestPlanUnconfirmed, "Nothing was run. Here, send \"confirm test\" followed by the code that is under the latest plan. "+
			"If amux has restarted since that plan, send %s again.", state.Plan.Command)
	}
	if !state.Allows(c.turn.binding, state.Plan.Change, state.Plan.Terms) {
		return refusal.New(refusal.TestPlanUnconfirmed, "That does not answer the latest plan, so nothing was run. Read the plan, then confirm it as its last line says.")
	}
	if err := c.session.save(ctx, func(state *consent.State) { state.Plan = consent.Plan{} }); err != nil {
		return err
	}
	again := c.session.swapAgain(nil)
	if again == nil {
		return refusal.New(refusal.NotFound, "amux has restarted since that plan, or has waited a day for an answer, so nothing was run. Send %s again.", state.Plan.Command)
	}
	c.turn.update(func(o *outcome) { o.confirmedTerms = state.Plan.Terms })
	return again(ctx, c.caller)
}

type repeat = func(context.Context, turn.Caller) error

// swapAgain replaces what the waiting plan would repeat, and returns what that was.
func (s *Session) swapAgain(next repeat) (last repeat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, s.again = s.again, next
	return last
}
