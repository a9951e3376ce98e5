package change

import (
	"context"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// CommitProposal is Commit. Under consent.ExpertConflicts it also replays the proposal
// on a main that has moved, for as long as that is still the change that was confirmed.
func (p *Pipeline) CommitProposal(ctx context.Context, caller turn.Caller, confirmed *Proposal, shown consent.Shown) (gitops.Revision, error) {
	if p.Policy.Conflicts != consent.ExpertConflicts || confirmed.Change.Merge != nil { // a pull reads the whole library
		return p.Commit(ctx, caller, confirmed.Edit, shown)
	}
	// Only saves work: without it, each commit would send every other publisher round again.
	p.committing.Lock()
	defer p.committing.Unlock()
	revision, err := p.Commit(ctx, caller, confirmed.Edit, shown)
	// Each round is lost only to a commit of another process, so somebody always makes progress.
	for refusal.Is(err, refusal.RevisionConflict) && confirmed.Preview.Tree == shown.Tree {
		replayed, fault := p.replay(ctx, caller, confirmed)
		if fault != nil {
			return "", fault
		} else if replayed == nil {
			break
		}
		revision, err = p.commitTree(ctx, caller, replayed.Edit, shown, replayed.Preview.Tree)
	}
	return revision, err
}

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
