package change

import (
	"context"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// An Asker puts a change before an owner. A chat's turn is one, and so is the command line.
type Asker interface {
	// Caller is the owner who is asked.
	Caller() turn.Caller
	// Ask shows p. It returns a revision only if the owner confirmed p there and then.
	// In a chat there is never one, since the confirmation is a later message.
	Ask(ctx context.Context, p *Proposal) (gitops.Revision, error)
}

// Offer proposes a change against main as it is now, and asks the owner.
func (p *Pipeline) Offer(ctx context.Context, owner Asker, write Writer) (gitops.Revision, error) {
	if err := owner.Caller().Authorize(); err != nil {
		return "", err
	}
	proposal, err := p.ProposeNow(ctx, owner.Caller(), write)
	if err != nil {
		return "", err
	}
	return owner.Ask(ctx, proposal)
}

// AtTerminal returns the Asker of an owner at the command line, who has no Session.
// confirm shows them a preview, and reports whether they agree.
func (p *Pipeline) AtTerminal(owner turn.Caller, confirm func(turn.Preview) (bool, error)) Asker {
	return terminalAsker{p, owner, confirm}
}

type terminalAsker struct {
	pipeline *Pipeline
	owner    turn.Caller
	confirm  func(turn.Preview) (bool, error)
}

func (t terminalAsker) Caller() turn.Caller { return t.owner }

func (t terminalAsker) Ask(ctx context.Context, p *Proposal) (gitops.Revision, error) {
	if agreed, err := t.confirm(p.Preview); !agreed || err != nil {
		return "", err
	}
	revision, err := t.pipeline.Commit(ctx, t.owner, p, p.Record())
	if refusal.Is(err, refusal.RevisionConflict) {
		return "", refusal.Reword(err,
			"Nothing was published: the library has changed since that preview. Run the command again, to see it afresh.")
	}
	return revision, err
}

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
		"A stored value would fail, and nobody can override that, so nothing was changed. "+
			"Change it with /set or /unset, and %s again.", retry)
	refused.Reasons = reasons
	return refused
}
