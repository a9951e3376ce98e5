package approval

import (
	"cmp"
	"context"
	"slices"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/consent"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// Publish commits what the Session's agent previewed, if the owner saw it and this
// turn confirms it. Repeating a publish that succeeded returns the same revision.
func (c *Call) Publish(ctx context.Context, request change.Patch, token string) (gitops.Revision, error) {
	if err := experts.CheckTarget(request.Target); err != nil {
		return "", err
	}
	signed, err := c.receipts.verify(token)
	if err != nil {
		return "", err
	}
	if request.Amends != "" {
		request.Patch = "" // it repeats its preview's arguments, and the receipt is for the whole change that amux composed
	}
	if err := checkMatch(request, signed); err != nil {
		return "", err
	}
	c.turn.deciding.Lock()
	defer c.turn.deciding.Unlock()
	if revision, err := c.alreadyPublished(ctx, signed.ID(), request.Base); revision != "" || err != nil {
		return revision, err
	}
	if err := checkUsable(signed, c.caller.Turn); err != nil {
		return "", err
	}
	shown, err := c.confirmed(agentsClaim(c.turn.binding, request, signed))
	if refusal.Is(err, refusal.ConfirmationRequired) {
		c.turn.post(turn.SayPublish)
	}
	if err != nil {
		return "", err
	}
	if err := checkReason(request, shown); err != nil {
		return "", err
	}
	p, err := c.proposalOf(ctx, request, signed, shown)
	if err != nil {
		return "", err
	}
	revision, err := c.commit(ctx, p, shown, signed.ID())
	if refusal.Is(err, refusal.RevisionConflict) {
		return "", c.refuseConflict(ctx, p, err)
	}
	return revision, err
}

// proposalOf returns the shown proposal, which an agent asks to publish. If that is no
// longer held, it is made again from the request, against the revision that it was shown for.
func (c *Call) proposalOf(
	ctx context.Context, request change.Patch, signed change.Receipt, shown consent.Shown,
) (*change.Proposal, error) {
	_, moved := c.pipeline.BaseAt(ctx, shown.Base)
	if moved != nil && !refusal.Is(moved, refusal.RevisionConflict) {
		return nil, moved
	}
	if r := c.session.find(shown.ID); r != nil && r.Action != "" {
		return r.Proposal, nil
	}
	request.Amends, request.Reason = "", shown.Reason
	write, err := c.receipts.writerOf(request, signed.String(), c.Agent())
	if err != nil && c.pipeline.Policy.Conflicts != consent.ExpertConflicts {
		return nil, cmp.Or(moved, err) // after a conflict, sending the patch would not get it published
	} else if err != nil {
		return nil, err
	}
	base, err := c.pipeline.Library.At(ctx, skills.Local, shown.Base)
	if err != nil {
		return nil, cmp.Or(moved, err)
	}
	p, err := c.pipeline.Propose(ctx, c.caller, base, write)
	if err != nil {
		return nil, cmp.Or(moved, err)
	}
	return p, nil
}

// PublishShown commits the shown preview with no model. If it has expired or
// main has moved, it is previewed afresh instead.
func (c *Call) PublishShown(ctx context.Context) error {
	err := c.publishFromMemory(ctx)
	if target, lost := c.session.draftToShowAgain(); lost && refusal.Is(err, refusal.NotFound) {
		return c.previewDraftAfresh(ctx, target)
	}
	return err
}

// publishFromMemory commits the shown preview from the proposal that is in memory.
func (c *Call) publishFromMemory(ctx context.Context) (err error) {
	c.turn.deciding.Lock()
	defer c.turn.deciding.Unlock()
	defer c.turn.update(func(o *outcome) { o.refused = err != nil })
	shown, err := c.confirmed(ownersClaim(c.turn.binding))
	if err != nil {
		return err
	}
	if revision, err := c.alreadyPublished(ctx, shown.ID, shown.Base); revision != "" || err != nil {
		return err
	}
	r := c.session.find(shown.ID)
	if r == nil {
		remedy := change.HowToRepeat(shown.Operation)
		if shown.ByAgent {
			remedy = "The agent wrote it, so say \"publish\" and it will send it again."
		}
		return refusal.New(refusal.NotFound, "Nothing was published: amux has restarted since that preview, "+
			"or has waited a day for an answer, and it stores no patch. %s", remedy)
	}
	if time.Now().Before(r.Receipt.Expires()) {
		revision, err := c.commit(ctx, r.Proposal, shown, shown.ID)
		if err == nil {
			c.session.tellAgent("The owner published the change to %s as revision %s.",
				cmp.Or(shown.Target.String(), "the library"), revision)
		}
		if !refusal.Is(err, refusal.RevisionConflict) {
			return err
		}
	}
	return c.previewAfresh(ctx, r.Proposal)
}

// PublishInPlace commits p with no confirmation, and has its diff posted afterwards.
// It is only for the changes that authoring.in_place allows.
func (c *Call) PublishInPlace(ctx context.Context, p *change.Proposal) (gitops.Revision, error) {
	if err := c.session.endEvaluation(ctx, func(consent.Change) bool { return true }); err != nil {
		return "", err
	}
	record := c.session.withSuggestion(p.Record(), 0)
	revision, err := c.commitWithCredit(ctx, p, record)
	if err != nil {
		return "", err
	}
	c.closeSuggestion(ctx, record)
	// A preview of another expert must still be shown.
	c.turn.withdraw(func(change consent.Change) bool { return change.Target == p.Target })
	c.turn.post(turn.Published{
		Preview: p.Preview.ID, Operation: p.Operation, Target: p.Target,
		Revision: revision, Running: c.caller.Expert == p.Target, Unseen: &p.Preview,
	})
	return revision, nil
}

// commit publishes the shown preview and has it announced. The commit names receiptID,
// which differs from the shown one if the agent previewed the same change twice.
func (c *Call) commit(
	ctx context.Context, p *change.Proposal, shown consent.Shown, receiptID turn.PreviewID,
) (gitops.Revision, error) {
	recorded := shown
	recorded.ID = receiptID
	revision, err := c.commitWithCredit(ctx, p, recorded)
	if err == nil {
		c.announce(ctx, shown, p.Preview.Experts, revision)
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
		c.announce(ctx, shown, nil, revision)
	}
	c.turn.update(func(o *outcome) { o.published = true })
	return revision, nil
}

func (c *Call) announce(ctx context.Context, shown consent.Shown, changed []skills.Ref, revision gitops.Revision) {
	if len(changed) == 0 {
		changed = []skills.Ref{shown.Target}
	}
	c.turn.update(func(o *outcome) { o.published = true })
	c.turn.post(turn.Published{
		Preview: shown.ID, Operation: shown.Operation, Target: changed[0], Also: changed[1:],
		Revision: revision, Running: slices.Contains(changed, c.caller.Expert),
	})
	c.turn.withdraw(func(change consent.Change) bool { return change == shown.Change() })
	c.session.forget(shown.Target, c.turn.soFar().preview)
	c.closeSuggestion(ctx, shown)
	c.drafts.removePublished(ctx, shown.Target, revision)
	// The commit stands even if this fails, and a record that is left behind cannot make a second.
	_ = c.session.clear(ctx)
}

// previewAfresh has a confirmed proposal, which has expired or has met a conflict,
// shown again against main as it is now.
func (c *Call) previewAfresh(ctx context.Context, stale *change.Proposal) error {
	fresh, err := c.pipeline.ProposeNow(ctx, c.caller, stale.Writer)
	switch {
	case refusal.Is(err, refusal.BadPatch):
		return refusal.Reword(err,
			"Nothing was published: someone has changed the same lines since that preview, so it no longer applies. "+
				"Ask for the change again, or make it again with /edit.")
	case refusal.Is(err, refusal.NoChange):
		return refusal.Reword(err, "Nothing was published: someone has made the same change since that preview. You can /discard it.")
	case err != nil:
		return err
	}
	r := &remembered{Proposal: fresh, why: turn.PreviewedAfresh}
	if fresh.Preview.Base != stale.Preview.Base {
		r.why = turn.Conflict{
			SameDiff:  fresh.Preview.Diff == stale.Preview.Diff,
			AnyCommit: c.pipeline.Policy.Conflicts != consent.ExpertConflicts && !fresh.Target.IsZero(),
		}
	}
	return c.hold(ctx, r)
}

// refuseConflict answers an agent whose publish met a conflict. If its patch still applies, amux
// previews that afresh, which spares the model reading the expert and writing the patch again.
func (c *Call) refuseConflict(ctx context.Context, stale *change.Proposal, conflict error) error {
	if c.previewAfresh(ctx, stale) != nil {
		return conflict
	}
	return refusal.Reword(conflict,
		"Nothing was published: the library has changed since the preview. Your patch still applies, so end your turn now. "+
			"amux previews it afresh, tells the owner, and publishes it when they confirm again.")
}
