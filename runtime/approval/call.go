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

// A Call is one use of an owner's grant. It is valid only inside WithGrant.
type Call struct {
	caller   turn.Caller
	pipeline *change.Pipeline
	session  *Session
	turn     *turnState
}

// Agent returns the Session's own agent as a reader of source.
func (c *Call) Agent() experts.Reader { return experts.AgentReader(c.session.State().Read) }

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
	return "", c.hold(ctx, &held{Proposal: p})
}

// Previewed is what an agent is told of its preview.
type Previewed struct {
	turn.Preview
	Receipt   string
	Expires   time.Time
	Candidate skills.Ref // if one was prepared
}

// ShowForAgent is Show, and also gives the receipt to the Session's agent, which will publish p.
func (c *Call) ShowForAgent(ctx context.Context, p *change.Proposal) (Previewed, error) {
	h := &held{Proposal: p, givenToAgent: true}
	err := c.hold(ctx, h)
	return Previewed{Preview: h.post(), Receipt: p.Receipt.String(), Expires: p.Receipt.Expires()}, err
}

func (c *Call) hold(ctx context.Context, h *held) error {
	if err := c.compareWithShown(ctx, h); err != nil {
		return err
	}
	if err := c.dropOtherChanges(ctx, h.Record().Change()); err != nil {
		return err
	}
	h.typed = c.holdsDraft(h.Proposal)
	c.session.remember(h)
	c.turn.update(func(o *outcome) {
		o.preview, o.previewed, o.lastRefused = h, append(o.previewed, h.Record()), false
	})
	return nil
}

// dropOtherChanges ends whatever was under way for any change but this one.
func (c *Call) dropOtherChanges(ctx context.Context, keep consent.Change) error {
	other := func(change consent.Change) bool { return change != keep }
	c.turn.withdraw(other)
	return c.session.endEvaluation(ctx, other)
}

// ProposeRequest checks a request of the Session's agent. If token is an earlier
// preview's receipt, the request may leave that preview's patch out.
func (c *Call) ProposeRequest(ctx context.Context, request change.Patch, token string) (*change.Proposal, error) {
	if err := experts.CheckTarget(request.Target); err != nil {
		return nil, err
	}
	write, err := c.writerOf(request, token)
	if err != nil {
		return nil, err
	}
	base, err := c.baseOf(ctx, request)
	if err != nil {
		return nil, err
	}
	return c.pipeline.Propose(ctx, c.caller, base, write)
}

// PreviewRequest proposes a request of the Session's agent, and has it shown.
func (c *Call) PreviewRequest(ctx context.Context, request change.Patch, token string) (Previewed, error) {
	p, err := c.ProposeRequest(ctx, request, token)
	if err != nil {
		return Previewed{}, err
	}
	return c.ShowForAgent(ctx, p)
}

// Discard leaves the Session with nothing to publish, and removes the draft that its preview holds.
// If no preview is waiting, it removes the Session's drafts.
func (c *Call) Discard(ctx context.Context) error {
	state := c.session.State()
	if state.Shown.ID == "" && !state.Plan.Waiting() {
		if discarded, err := c.discardDrafts(); discarded || err != nil {
			return err
		}
		return refusal.New(refusal.NotShown, "No preview is waiting, so there is nothing to discard.")
	}
	if state.Elsewhere(c.turn.binding) {
		return errReplaced
	}
	if err := c.discardShownDraft(); err != nil {
		return err
	}
	if err := c.session.clear(ctx); err != nil {
		return err
	}
	target := cmp.Or(state.Shown.Target, state.Plan.Change.Target)
	c.session.tellAgent("The owner discarded the preview of %s.", cmp.Or(target.String(), "the library"))
	c.turn.post(turn.Discarded{Preview: state.Shown.ID, Target: target})
	return nil
}
