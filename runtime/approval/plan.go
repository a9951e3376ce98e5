package approval

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/turn"
)

// A Plan is a test plan, with what ties the owner's confirmation to it.
type Plan struct {
	Post turn.Plan
	// Change is the preview's, if that is what would run. Otherwise it names only the target.
	Change consent.Change
	// Digests are those of the published snapshots that a command would run.
	Digests []string
	// Again repeats a host command, in the turn that confirms its plan. An agent repeats its own call instead.
	Again func(context.Context, *Call) error
}

// digest tells p from every other plan for its Change. It is stored, and an agent's
// plan can be confirmed after an upgrade, so the text that is hashed for one must not change.
func (p Plan) digest() string {
	post := p.Post
	text := fmt.Appendf(nil, "{%q %q} {%q %q %q %q %q}",
		post.Cases, post.Impact, post.Agent, post.Model, post.Worker, post.Given, post.Permission)
	if post.Command != "" {
		text = fmt.Appendf(text, " %q %q %d %t %q %q", post.Command, post.Message, post.Runs, post.Unpublished, p.Change, p.Digests)
	}
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// A pendingPlan is a Plan that the owner has yet to be shown.
type pendingPlan struct {
	record consent.Plan
	post   turn.Plan
	again  repeat // nil for an agent's plan
}

// ConfirmPlan reports whether this turn confirms p. If it does not, p is posted at the end of the turn,
// and nothing may run. Should the call that follows "confirm test" come to a different plan, the owner is asked afresh.
func (c *Call) ConfirmPlan(ctx context.Context, p Plan) (confirmed bool, err error) {
	terms := p.digest()
	c.turn.update(func(o *outcome) { confirmed, o.confirmedTerms = o.confirmedTerms == terms, "" })
	if confirmed || c.session.State().Allows(c.turn.binding, p.Change, terms) {
		return true, nil
	}
	if p.Post.Command != "" {
		p.Post.Preview = turn.Preview{ID: turn.PreviewID(terms[:32]), Target: p.Change.Target, Experts: p.Post.Preview.Experts}
	} else if err := c.dropOtherChanges(ctx, p.Change); err != nil { // an agent's plan shows a diff
		return false, err
	}
	record := consent.Plan{ID: p.Post.Preview.ID, Change: p.Change, Terms: terms, Command: p.Post.Command}
	c.turn.update(func(o *outcome) { o.plan = &pendingPlan{record: record, post: p.Post, again: p.Again} })
	return false, nil
}

// Tell posts p at once, unless ctx has ended.
func (c *Call) Tell(ctx context.Context, p turn.Post) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := c.caller.Outlet.Post(ctx, p)
	return err
}

// showPlan posts a plan, which can be confirmed once all of it has been delivered. An agent's has a
// diff, which is then the last that the owner saw, so a preview of another change stops counting.
func (s *Session) showPlan(ctx context.Context, outlet turn.Outlet, p *pendingPlan) error {
	var since time.Time
	err := s.save(ctx, func(state *consent.State) {
		if state.Plan.Change == p.record.Change && state.Plan.Terms == p.record.Terms {
			since = state.Plan.At // an answer to the earlier posting of this plan still counts
		}
		if p.again == nil && state.Shown.Change() != p.record.Change {
			state.Shown = consent.Shown{}
		}
		state.Plan = p.record
	})
	if err != nil {
		return err
	}
	s.swapAgain(p.again)
	at, err := outlet.Post(ctx, p.post)
	if err != nil {
		return fmt.Errorf("show the test plan: %w", err)
	}
	if since.IsZero() {
		since = at
	}
	return s.save(ctx, func(state *consent.State) { state.Plan.At = since })
}

// RunsPlanItself reports whether a message answers the plan of a host command, which no agent has a part in.
func (s *Session) RunsPlanItself(binding consent.Binding) bool {
	return binding.Answer == consent.Test && s.State().Plan.Command != ""
}

// RunPlan repeats the command whose plan this turn confirms. A plan is confirmed only once.
func (c *Call) RunPlan(ctx context.Context) error {
	state := c.session.State()
	if c.turn.binding.LacksCode {
		return refusal.New(refusal.TestPlanUnconfirmed,
			"Nothing was run. Here, send \"confirm test\" followed by the code that is under the latest plan. "+
				"If amux has restarted since that plan, send %s again.", state.Plan.Command)
	}
	if !state.Allows(c.turn.binding, state.Plan.Change, state.Plan.Terms) {
		return refusal.New(refusal.TestPlanUnconfirmed,
			"That does not answer the latest plan, so nothing was run. Read the plan, then confirm it as its last line says.")
	}
	if err := c.session.save(ctx, func(state *consent.State) { state.Plan = consent.Plan{} }); err != nil {
		return err
	}
	again := c.session.swapAgain(nil)
	if again == nil {
		return refusal.New(refusal.NotFound,
			"amux has restarted since that plan, or has waited a day for an answer, so nothing was run. Send %s again.", state.Plan.Command)
	}
	c.turn.update(func(o *outcome) { o.confirmedTerms = state.Plan.Terms })
	return again(ctx, c)
}

type repeat = func(context.Context, *Call) error

// swapAgain replaces what the waiting plan would repeat, and returns what that was.
func (s *Session) swapAgain(next repeat) (last repeat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, s.again = s.again, next
	return last
}
