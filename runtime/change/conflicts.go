package change

import (
	"context"
	"slices"

	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// replay proposes confirmed against main as it is now. It returns nil unless nothing that
// the change involves has been altered, every check passes, and the owner would see the same.
func (p *Pipeline) replay(ctx context.Context, caller turn.Caller, confirmed *Proposal) (*Proposal, error) {
	base, err := p.Base(ctx)
	if err != nil {
		return nil, err
	}
	if same, err := p.Library.Unchanged(confirmed.Preview.Base, base, confirmed.involved()); !same || err != nil {
		return nil, err
	}
	replayed, err := p.Propose(ctx, caller, base, confirmed.Writer)
	if refusal.Is(err, refusal.Failed) {
		return nil, err
	} else if err == nil && looksTheSame(confirmed.Preview, replayed.Preview) {
		return replayed, nil
	}
	return nil, nil
}

// involved returns the Units that p reads or writes.
func (p *Proposal) involved() []skills.Unit {
	units := slices.Concat(p.units(p.Result), experts.UnitsOf(p.Result.Before, p.Target.Name), []skills.Unit{skills.ManifestUnit})
	if p.Source.Namespace == skills.Local {
		units = append(units, experts.UnitsOf(p.Result.Before, p.Source.Name)...)
	}
	return units
}

// looksTheSame allows for test results, which are recorded for one tree: the replay has none
// of its own, but its expert is the very one that they were about.
func looksTheSame(confirmed, replayed turn.Preview) bool {
	others := func(p turn.Preview) []skills.Warning {
		return slices.DeleteFunc(slices.Clone(p.Warnings), func(w skills.Warning) bool {
			return w.Code == Untested || w.Code == Regression && slices.Contains(confirmed.Warnings, w)
		})
	}
	return confirmed.Diff == replayed.Diff && confirmed.Operation == replayed.Operation && confirmed.Origin == replayed.Origin &&
		slices.Equal(others(confirmed), others(replayed))
}
