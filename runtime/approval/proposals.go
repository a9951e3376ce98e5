package approval

import (
	"context"

	"amux/gitops/refusal"
	"amux/runtime/change"
)

// ShownToRun is Shown, but refuses a preview whose expert cannot be run beside its old version.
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
	switch h := c.session.find(state.Shown.ID); {
	case !state.Shown.Delivered():
		return nil, refusal.New(refusal.NotShown, "No preview is waiting. Ask for a change first; to test an expert as it is published, send /test REF.")
	case state.Elsewhere(c.turn.binding) && c.turn.soFar().confirmedTerms == "": // an answer may quote the plan
		return nil, errReplaced
	case h == nil:
		return nil, refusal.New(refusal.NotFound, "amux has restarted since that preview, or has waited a day for an answer, and it stores no patch. Make the change again.")
	default:
		return h.Proposal, nil
	}
}

// Pending returns the proposal that will be shown when this turn ends, or nil.
func (c *Call) Pending() *change.Proposal {
	if h := c.turn.soFar().preview; h != nil {
		return h.Proposal
	}
	return nil
}

// Retested gives the pending preview the warnings that its saved tests earn now.
func (c *Call) Retested(ctx context.Context) error {
	h := c.turn.soFar().preview
	if h == nil {
		return nil
	}
	p, err := c.pipeline.Retested(ctx, h.Proposal)
	if err == nil {
		retested := *h
		retested.Proposal = p
		c.turn.update(func(o *outcome) { o.preview = &retested })
	}
	return err
}
