package change

import (
	"context"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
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
		return "", refusal.Reword(err, "Nothing was published: the library has changed since that preview. Run the command again, to see it afresh.")
	}
	return revision, err
}
