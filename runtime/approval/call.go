package approval

import (
	"cmp"
	"context"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/consent"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// A Call is one use of an owner's grant: it has previews shown in the turn, and publishes or
// discards the one that the owner answers. It is valid only inside WithGrant.
type Call struct {
	caller   turn.Caller
	pipeline *change.Pipeline
	session  *Session
	turn     *turnState
	drafts   drafts
	receipts receipts
}

// Agent returns the Session's own agent as a reader of source.
func (c *Call) Agent() experts.Reader { return experts.AgentReader(c.session.State().Read) }

// FirstRead records that the calling agent has read the library, and reports whether its process had not before.
func (c *Call) FirstRead() bool {
	if c.caller.Agent == nil {
		return false
	}
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	first := c.session.lastReader != c.caller.Agent.Launch
	c.session.lastReader = c.caller.Agent.Launch
	return first
}

// Caller is the owner whose grant this is.
func (c *Call) Caller() turn.Caller { return c.caller }

// Preview proposes a change against main as it is now, and has it shown at the end of the turn.
func (c *Call) Preview(ctx context.Context, write change.Writer) error {
	_, err := c.pipeline.Offer(ctx, c, write)
	return err
}

// Ask has p shown at the end of the turn, unless a later preview takes its place.
// There is never a revision, since only a later message can confirm p.
func (c *Call) Ask(ctx context.Context, p *change.Proposal) (gitops.Revision, error) {
	return "", c.hold(ctx, &remembered{Proposal: p})
}

// Previewed is what an agent is told of its preview.
type Previewed struct {
	turn.Preview
	Receipt   string
	Expires   time.Time
	Candidate skills.Ref // if one was prepared
}

// ShowForAgent has p shown at the end of the turn, and gives its receipt to the Session's agent.
func (c *Call) ShowForAgent(ctx context.Context, p *change.Proposal) (Previewed, error) {
	r := &remembered{Proposal: p, givenToAgent: true, leftToAgent: c.caller.Agent == nil || !c.caller.Agent.Confined}
	err := c.hold(ctx, r)
	return Previewed{Preview: r.post(), Receipt: p.Receipt.String(), Expires: p.Receipt.Expires()}, err
}

func (c *Call) hold(ctx context.Context, r *remembered) error {
	if err := c.compareWithShown(ctx, r); err != nil {
		return err
	}
	if err := c.dropOtherChanges(ctx, r.Record().Change()); err != nil {
		return err
	}
	r.typed = c.drafts.allIn(r.Proposal)
	c.session.remember(r)
	c.turn.update(func(o *outcome) {
		o.preview, o.previewed, o.lastRefused = r, append(o.previewed, r.Record()), false
	})
	return nil
}

// dropOtherChanges ends whatever was under way for any change but this one.
func (c *Call) dropOtherChanges(ctx context.Context, keep consent.Change) error {
	other := func(change consent.Change) bool { return change != keep }
	c.turn.withdraw(other)
	return c.session.endEvaluation(ctx, other)
}

// Discard leaves the Session with nothing to publish, and removes the draft that its preview holds.
// If no preview is waiting, it removes the Session's drafts.
func (c *Call) Discard(ctx context.Context) error {
	state := c.session.State()
	if state.Shown.ID == "" && !state.Plan.Waiting() {
		discarded, err := c.drafts.discardAll()
		for _, target := range discarded {
			c.turn.post(turn.Discarded{Target: target})
		}
		if len(discarded) > 0 || err != nil {
			return err
		}
		return refusal.New(refusal.NotShown, "No preview is waiting, so there is nothing to discard.")
	}
	if state.Elsewhere(c.turn.binding) {
		return errReplaced
	}
	if state.Shown.Typed {
		if _, err := c.drafts.discard(state.Shown.Target.Name); err != nil {
			return err
		}
	}
	if err := c.session.clear(ctx); err != nil {
		return err
	}
	target := cmp.Or(state.Shown.Target, state.Plan.Change.Target)
	c.session.tellAgent("The owner discarded the preview of %s.", cmp.Or(target.String(), "the library"))
	c.turn.post(turn.Discarded{Preview: state.Shown.ID, Target: target})
	return nil
}

// refines reports whether p is another try at the shown change, and not a different one.
func refines(p *change.Proposal, shown consent.Shown) bool {
	return shown.Delivered() && p.Target == shown.Target &&
		(p.Operation == shown.Operation || p.Operation == turn.Edit || p.Operation == turn.Create)
}

// compareWithShown works out how r differs from the shown preview, if it refines that.
func (c *Call) compareWithShown(ctx context.Context, r *remembered) (err error) {
	shown := c.session.State().Shown
	switch earlier := c.session.find(shown.ID); {
	case r.continues, !refines(r.Proposal, shown):
	case r.Preview.Tree == shown.Tree, earlier != nil && r.Preview.Diff == earlier.Preview.Diff:
		r.continues = true
	case earlier != nil && !r.Target.IsZero():
		r.since, r.continues, err = c.pipeline.Since(ctx, c.caller, earlier.Proposal, r.Proposal)
	}
	return err
}

// ShownToRun returns the shown proposal, if its expert can be run beside its old version.
func (c *Call) ShownToRun() (*change.Proposal, error) {
	p, err := c.Shown()
	if err != nil {
		return nil, err
	}
	return p, p.Raceable()
}

// Shown returns the proposal behind the preview that the owner was last shown.
func (c *Call) Shown() (*change.Proposal, error) {
	state := c.session.State()
	switch r := c.session.find(state.Shown.ID); {
	case !state.Shown.Delivered():
		return nil, refusal.New(refusal.NotShown,
			"No preview is waiting. Ask for a change first; to test an expert as it is published, send /test REF.")
	case state.Elsewhere(c.turn.binding) && c.turn.soFar().confirmedTerms == "": // an answer may quote the plan
		return nil, errReplaced
	case r == nil && state.Shown.Typed:
		return nil, refusal.New(refusal.NotFound, "amux has restarted since that preview, or has waited a day for an answer. "+
			"What you typed is kept: send /diff to preview it afresh.")
	case r == nil:
		return nil, refusal.New(refusal.NotFound, "amux has restarted since that preview, or has waited a day for an answer, "+
			"and it stores no patch. Make the change again.")
	default:
		return r.Proposal, nil
	}
}

// Pending returns the proposal that will be shown when this turn ends, or nil.
func (c *Call) Pending() *change.Proposal {
	if r := c.turn.soFar().preview; r != nil {
		return r.Proposal
	}
	return nil
}

// Retested gives the pending preview the warnings that its saved tests earn now.
func (c *Call) Retested(ctx context.Context) error {
	r := c.turn.soFar().preview
	if r == nil {
		return nil
	}
	p, err := c.pipeline.Retested(ctx, r.Proposal)
	if err == nil {
		retested := *r
		retested.Proposal = p
		c.turn.update(func(o *outcome) { o.preview = &retested })
	}
	return err
}
