package approval

import (
	"cmp"
	"context"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/consent"
	"amux/runtime/turn"
)

// refines reports whether p is another try at the shown change, and not a different one.
func refines(p *change.Proposal, shown consent.Shown) bool {
	return shown.Delivered() && p.Target == shown.Target &&
		(p.Operation == shown.Operation || p.Operation == turn.Edit || p.Operation == turn.Create)
}

// compareWithShown works out how h differs from the shown preview, if it refines that.
func (c *Call) compareWithShown(ctx context.Context, h *held) (err error) {
	shown := c.session.State().Shown
	switch earlier := c.session.find(shown.ID); {
	case !refines(h.Proposal, shown):
	case h.Preview.Tree == shown.Tree, earlier != nil && h.Preview.Diff == earlier.Preview.Diff:
		h.continues = true
	case earlier != nil && !h.Target.IsZero():
		h.since, h.continues, err = c.pipeline.Since(ctx, c.caller, earlier.Proposal, h.Proposal)
	}
	return err
}

// writerOf returns the Writer of an agent's request. If token is an earlier preview's receipt, the
// request may leave that preview's patch out. A reason that is left out is the earlier preview's.
func (c *Call) writerOf(request change.Patch, token string) (change.Writer, error) {
	reason, err := change.ParseReason(request.Reason)
	if err != nil {
		return nil, err
	}
	amendment := request.Patch
	var earlier *held
	switch {
	case request.Amends != "":
		if earlier, err = c.amended(request); err != nil {
			return nil, err
		}
		request.Patch = earlier.Change.Patch
	case token != "" && request.Patch == "":
		signed, err := c.verify(token)
		if err != nil {
			return nil, err
		}
		if request.Patch, err = c.heldPatch(signed); err != nil {
			return nil, err
		}
		earlier = c.session.find(signed.ID())
	}
	if earlier != nil {
		reason = cmp.Or(reason, earlier.Reason)
	}
	write := request.By(c.Agent()).With(func(e *change.Edit) { e.Action, e.Reason = request.Action, reason })
	if request.Amends != "" {
		write = change.Amend(write, amendment)
	}
	return write, nil
}

// amended returns the preview that a request amends.
func (c *Call) amended(request change.Patch) (*held, error) {
	signed, err := c.verify(request.Amends)
	if err != nil {
		return nil, err
	}
	switch h := c.session.find(signed.ID()); {
	case h == nil:
		return nil, refusal.New(refusal.InvalidRequest,
			"That preview is published, or amux no longer holds it. Read the expert again, leave amends out, and give the whole change in `patch`.")
	case h.Operation != change.OperationOf(request):
		return nil, mismatch(change.FieldOperation)
	case h.Target != request.Target:
		return nil, mismatch(change.FieldTarget)
	case h.Source != request.Source:
		return nil, mismatch(change.FieldSource)
	default:
		return h, nil
	}
}

// baseOf returns main, if a request is based on it. An amendment is against a preview's files, and
// needs no rewriting when main moves, so its refusal says that.
func (c *Call) baseOf(ctx context.Context, request change.Patch) (*gitops.View, error) {
	base, err := c.pipeline.BaseAt(ctx, request.Base)
	if request.Amends != "" && refusal.Is(err, refusal.RevisionConflict) {
		return nil, refusal.Reword(err, "Nothing was changed: the library has moved. Repeat this call with current_revision as base_revision.")
	}
	return base, err
}
