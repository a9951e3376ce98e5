package approval

import (
	"context"

	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/consent"
	"amux/runtime/turn"
)

// previewAfresh has a confirmed proposal, which has expired or has met a conflict,
// shown again against main as it is now.
func (c *Call) previewAfresh(ctx context.Context, stale *change.Proposal) error {
	fresh, err := c.pipeline.ProposeNow(ctx, c.caller, stale.Writer)
	switch {
	case refusal.Is(err, refusal.BadPatch):
		return refusal.Reword(err, "Nothing was published: someone has changed the same lines since that preview, so it no longer applies. "+
			"Ask for the change again, or make it again with /edit.")
	case refusal.Is(err, refusal.NoChange):
		return refusal.Reword(err, "Nothing was published: someone has made the same change since that preview. You can /discard it.")
	case err != nil:
		return err
	}
	h := &held{Proposal: fresh, why: turn.PreviewedAfresh}
	if fresh.Preview.Base != stale.Preview.Base {
		h.why = turn.Conflict{
			SameDiff:  fresh.Preview.Diff == stale.Preview.Diff,
			AnyCommit: c.pipeline.Policy.Conflicts != consent.ExpertConflicts && !fresh.Target.IsZero(),
		}
	}
	return c.hold(ctx, h)
}

// refuseConflict answers an agent whose publish met a conflict. If its patch still applies, amux
// previews that afresh, which spares the model reading the expert and writing the patch again.
func (c *Call) refuseConflict(ctx context.Context, stale *change.Proposal, conflict error) error {
	if c.previewAfresh(ctx, stale) != nil {
		return conflict
	}
	return refusal.Reword(conflict, "Nothing was published: the library has changed since the preview. Your patch still applies, so end your turn now. "+
		"amux previews it afresh, tells the owner, and publishes it when they confirm again.")
}
