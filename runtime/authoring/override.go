package authoring

import (
	"context"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// Override commits a patch whatever it breaks, if the person at the command line
// accepts the reasons. Under the lock, any reason that they were not shown
// still refuses it. A stored value that would fail can never be accepted.
func (e *Editor) Override(ctx context.Context, caller turn.Caller, target skills.Ref, patch string,
	accept func(turn.Preview, []refusal.Reason) (bool, error),
) (gitops.Revision, error) {
	if caller.Agent != nil {
		return "", refusal.New(refusal.NotAuthorized, "No agent can override the compatibility check. Ask the owner.")
	}
	var waived []refusal.Reason
	write := func(ctx context.Context, base *gitops.View) (edit, error) {
		edit, err := e.patching(requestFor(base, target, patch))(ctx, base)
		edit.waived = waived
		return edit, err
	}
	confirm := func(preview turn.Preview) (bool, error) { return accept(preview, waived) }
	revision, err := e.directly(ctx, caller, write, confirm)
	if !refusal.Is(err, refusal.Incompatible) {
		return revision, err
	}
	refused := *refusal.From(err)
	if slices.ContainsFunc(refused.Reasons, func(r refusal.Reason) bool { return r.Kind == refusal.Settings }) {
		refused.Message = "A stored value would fail, and nobody can override that, so nothing was changed. Change it with /set or /unset, and rehearse again."
		return "", &refused
	}
	waived = refused.Reasons
	return e.directly(ctx, caller, write, confirm)
}
