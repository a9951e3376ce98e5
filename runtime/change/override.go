package change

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
func (p *Pipeline) Override(ctx context.Context, caller turn.Caller, target skills.Ref, patch string,
	accept func(turn.Preview, []refusal.Reason) (bool, error),
) (gitops.Revision, error) {
	if caller.Agent != nil {
		return "", refusal.New(refusal.NotAuthorized, "No agent can override the compatibility check. Ask the owner.")
	}
	var waived []refusal.Reason
	write := Apply(target, patch).With(func(e *Edit) { e.Waived = waived })
	owner := p.AtTerminal(caller, func(preview turn.Preview) (bool, error) { return accept(preview, waived) })
	revision, err := p.Offer(ctx, owner, write)
	if !refusal.Is(err, refusal.Incompatible) {
		return revision, err
	}
	waived = refusal.From(err).Reasons
	if err := refuseIfValueFails(waived, "rehearse"); err != nil {
		return "", err
	}
	return p.Offer(ctx, owner, write)
}

// refuseIfValueFails refuses with all the reasons if one of them is a stored value. retry is the command to run again.
func refuseIfValueFails(reasons []refusal.Reason, retry string) error {
	if !slices.ContainsFunc(reasons, func(r refusal.Reason) bool { return r.Kind == refusal.Settings }) {
		return nil
	}
	refused := refusal.New(refusal.Incompatible,
		"A stored value would fail, and nobody can override that, so nothing was changed. Change it with /set or /unset, and %s again.", retry)
	refused.Reasons = reasons
	return refused
}
