package approval

import (
	"context"
	"fmt"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/turn"
)

// Keep previews only the hunks of the shown preview that list names, as change.ChooseHunks reads it.
// If that is refused, the shown preview stays.
func (c *Call) Keep(ctx context.Context, list string) error { return c.previewPart(ctx, list, true) }

// Drop is Keep, for the hunks that list does not name.
func (c *Call) Drop(ctx context.Context, list string) error { return c.previewPart(ctx, list, false) }

func (c *Call) previewPart(ctx context.Context, list string, keep bool) error {
	whole, err := c.shownToDivide()
	if err != nil {
		return err
	}
	hunks := whole.Preview.Hunks()
	chosen, err := change.ChooseHunks(hunks, list)
	if err != nil {
		return err
	}
	leftOut := len(chosen)
	if keep {
		leftOut = len(hunks) - len(chosen)
	}
	switch leftOut {
	case 0:
		return c.ShowAgain(ctx)
	case len(hunks):
		return refusal.New(refusal.NoChange, "That would leave nothing, so the preview still waits. To drop all of it, send /discard.")
	}
	write, err := c.pipeline.Part(ctx, whole, func(h gitops.Hunk) bool { return chosen[h.Number] == keep })
	if err != nil {
		return err
	}
	part, err := c.pipeline.ProposeNow(ctx, c.caller, write.With(partOf(whole)))
	switch {
	case refusal.Is(err, refusal.BadPatch):
		return refusal.Reword(err, "Someone has changed the same lines since that preview, so that part no longer applies. "+
			"Ask for the change again.")
	case err != nil:
		return refusal.Reword(err, "That part cannot stand by itself, so the whole preview still waits. "+refusal.From(err).Message)
	}
	if err := c.hold(ctx, &remembered{Proposal: part, continues: true, leftOut: leftOut}); err != nil {
		return err
	}
	// An amendment of the whole change would bring back what was left out.
	c.session.forget(whole.Target, c.turn.soFar().preview)
	c.session.tellAgent("The owner left %d of the %d hunks out of the preview, and its receipt has ended. Do not bring those back.%s",
		leftOut, len(hunks), howToAmend(part))
	return nil
}

// partOf makes the edit of a part the owner's own. A part of a restore is still a restore: it takes
// a version back from members, and brings a retired expert back with its settings and history.
func partOf(whole *change.Proposal) func(*change.Edit) {
	return func(e *change.Edit) {
		if takenOver(whole)(e); whole.Operation == turn.Revert {
			e.Operation, e.Subject = turn.Revert, whole.Target.String()+": restore a part of an earlier revision"
		}
	}
}

// shownToDivide returns the shown proposal, if the turn's message was written about it and it has parts.
func (c *Call) shownToDivide() (*change.Proposal, error) {
	state := c.session.State()
	if !state.Shown.Delivered() {
		return nil, refusal.New(refusal.NotShown, "No preview is waiting, so there is nothing to choose from. Ask for a change first.")
	}
	p, err := c.Shown()
	switch {
	case err != nil:
		return nil, err
	case !state.Follows(c.turn.binding):
		return nil, refusal.New(refusal.NotShown, "That was written before the latest preview was shown, "+
			"which has its own numbers, so nothing was done. Read it, and choose again.")
	case !p.Divisible():
		return nil, refusal.New(refusal.InvalidRequest,
			"This %s can only be taken whole. Publish it and then change what you do not want, or /discard it.", p.Operation)
	}
	return p, nil
}

// howToAmend tells an agent how to go on from a part, if it may read that and a request of its own could make it.
func howToAmend(part *change.Proposal) string {
	action := experts.Update
	switch {
	case part.Confidential() || part.Target.IsZero():
		return ""
	case !part.Source.IsZero():
		action = experts.Fork
	case part.Change.Template:
		action = experts.Create
	case len(part.Change.Put)+len(part.Change.Remove) > 0:
		return ""
	}
	return fmt.Sprintf(" To refine what is left, preview with operation %s, target_ref %s%s and\namends: %s",
		action, part.Target, alsoRefs(part.Also), part.Receipt)
}

// alsoRefs words that argument for a list of them, or is empty.
func alsoRefs(also experts.Also) string {
	if len(also) == 0 {
		return ""
	}
	return fmt.Sprintf(", also_refs [%s]", also)
}

// ShowAgain has the shown preview posted once more, with the warnings that its saved tests earn now.
func (c *Call) ShowAgain(ctx context.Context) error {
	shown := c.session.State().Shown
	if !shown.Delivered() {
		return refusal.New(refusal.NotShown, "No preview is waiting. To see the last change to an expert, send /diff REF.")
	}
	if target, lost := c.session.draftToShowAgain(); lost {
		_, err := c.Edit(ctx, experts.Item{Expert: target}, noEditor)
		return err
	}
	if _, err := c.Shown(); err != nil {
		return err
	}
	again := *c.session.find(shown.ID)
	again.why, again.continues, again.since, again.leftOut = nil, true, "", 0
	c.turn.update(func(o *outcome) { o.preview = &again })
	return c.Retested(ctx)
}
