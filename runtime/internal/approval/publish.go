package approval

import (
	"cmp"
	"context"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/internal/pipeline"
	"amux/runtime/turn"
)

// Publish commits what the Session's agent previewed, if the owner saw it and this
// turn confirms it. Repeating a publish that succeeded returns the same revision.
func (c *Call) Publish(ctx context.Context, request pipeline.Request, token string) (gitops.Revision, error) {
	if err := pipeline.CheckTarget(request.Target); err != nil {
		return "", err
	}
	signed, err := c.verify(token)
	if err != nil {
		return "", err
	}
	if err := checkMatch(request, signed); err != nil {
		return "", err
	}
	c.turn.deciding.Lock()
	defer c.turn.deciding.Unlock()
	if revision, err := c.alreadyPublished(ctx, signed.ID(), request.Base); revision != "" || err != nil {
		return revision, err
	}
	if err := c.checkUsable(signed); err != nil {
		return "", err
	}
	shown, err := c.confirmed(agentsClaim(c.turn.binding, request, signed))
	if refusal.Is(err, refusal.ConfirmationRequired) {
		c.turn.post(turn.SayPublish)
	}
	if err != nil {
		return "", err
	}
	base, err := c.pipeline.BaseAt(ctx, request.Base)
	if err != nil {
		return "", err
	}
	if request.Patch == "" {
		if request.Patch, err = c.heldPatch(signed); err != nil {
			return "", err
		}
	}
	edit, err := c.pipeline.Patch(request, c.Agent())(ctx, base)
	if err != nil {
		return "", err
	}
	return c.commit(ctx, edit, shown, signed.ID())
}

// PublishShown commits the shown preview with no model. If it has expired or
// main has moved, it is previewed afresh instead.
func (c *Call) PublishShown(ctx context.Context) error {
	c.turn.deciding.Lock()
	defer c.turn.deciding.Unlock()
	shown, err := c.confirmed(ownersClaim(c.turn.binding))
	if err != nil {
		return err
	}
	if revision, err := c.alreadyPublished(ctx, shown.ID, shown.Base); revision != "" || err != nil {
		return err
	}
	h := c.session.find(shown.ID)
	if h == nil {
		remedy := "Make the change again."
		if shown.ByAgent {
			remedy = "The agent wrote it, so say \"publish\" and it will send it again."
		}
		return refusal.New(refusal.NotFound, "amux has restarted since that preview, or has waited a day for an answer, and it stores no patch. %s", remedy)
	}
	if time.Now().Before(h.Receipt.Expires()) {
		revision, err := c.commit(ctx, h.Edit, shown, shown.ID)
		if err == nil {
			c.session.tellAgent("The owner published the change to %s as revision %s.", cmp.Or(shown.Target.String(), "the library"), revision)
		}
		if !refusal.Is(err, refusal.RevisionConflict) {
			return err
		}
	}
	if err := c.Preview(ctx, h.Writer); err != nil {
		return err
	}
	c.turn.post(turn.PreviewedAfresh)
	return nil
}

// PublishInPlace commits p with no confirmation, and has its diff posted afterwards.
// It is only for the changes that authoring.in_place allows.
func (c *Call) PublishInPlace(ctx context.Context, p *pipeline.Proposal) (gitops.Revision, error) {
	if err := c.session.endEvaluation(ctx, func(consent.Change) bool { return true }); err != nil {
		return "", err
	}
	record := c.session.withSuggestion(p.Record(), 0)
	revision, err := c.pipeline.Commit(ctx, c.caller, p.Edit, record)
	if err != nil {
		return "", err
	}
	c.closeSuggestion(ctx, record)
	// A preview of another expert must still be shown.
	c.turn.withdraw(func(change consent.Change) bool { return change.Target == p.Target })
	c.turn.post(turn.Published{Preview: p.Preview.ID, Target: p.Target, Revision: revision, Running: c.caller.Expert == p.Target, Unseen: &p.Preview})
	return revision, nil
}

// commit publishes the shown preview and has it announced. The commit names receiptID,
// which differs from the shown one if the agent previewed the same change twice.
func (c *Call) commit(ctx context.Context, edit pipeline.Edit, shown consent.Shown, receiptID turn.PreviewID) (gitops.Revision, error) {
	recorded := shown
	recorded.ID = receiptID
	revision, err := c.pipeline.Commit(ctx, c.caller, edit, recorded)
	if err == nil {
		c.announce(ctx, shown, revision)
	}
	return revision, err
}

// alreadyPublished returns the commit that a preview has become, if there is one.
func (c *Call) alreadyPublished(ctx context.Context, id turn.PreviewID, base gitops.Revision) (gitops.Revision, error) {
	revision, err := c.pipeline.Committed(ctx, id, base)
	if revision == "" {
		return "", err
	}
	if shown := c.session.State().Shown; shown.ID == id { // amux ended before it could announce the commit
		c.announce(ctx, shown, revision)
	}
	c.turn.update(func(o *outcome) { o.published = true })
	return revision, nil
}

func (c *Call) announce(ctx context.Context, shown consent.Shown, revision gitops.Revision) {
	c.turn.update(func(o *outcome) { o.published = true })
	c.turn.post(turn.Published{Preview: shown.ID, Target: shown.Target, Revision: revision, Running: c.caller.Expert == shown.Target})
	c.turn.withdraw(func(change consent.Change) bool { return change == shown.Change() })
	c.closeSuggestion(ctx, shown)
	// The commit stands even if this fails, and a record that is left behind cannot make a second.
	_ = c.session.clear(ctx)
}
