package change

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/shorten"
)

// receiptTrailer names the preview that a commit was made from.
const receiptTrailer = "Amux-Receipt"

// Commit commits the tree that was shown or nothing, and only if the caller still holds the grant under the
// publish lock. Under consent.ExpertConflicts it replays the proposal on a main that has moved, for as long
// as that is still the change that was confirmed. The commit also gets the extra trailers.
func (p *Pipeline) Commit(
	ctx context.Context, caller turn.Caller, confirmed *Proposal, shown consent.Shown, extra ...gitops.Trailer,
) (gitops.Revision, error) {
	trailers, err := p.trailers(ctx, caller, confirmed, shown, extra)
	if err != nil {
		return "", err
	}
	// This is the only call of Library.Publish.
	publish := func(proposal *Proposal, tree gitops.TreeID) (gitops.Revision, error) {
		revision, err := p.Library.Publish(ctx, gitops.Publication{
			Change: proposal.Change, Tree: tree, Subject: shown.Subject, Body: shown.Reason,
			Trailers: slices.Concat(trailers, proposal.effects),
			Guard: func(result *gitops.Preview) error {
				if err := p.checkResult(ctx, caller, proposal.Edit, result); err != nil {
					return err
				}
				return caller.Authorize()
			},
		})
		if err == nil {
			p.remote.published(caller, revision)
		}
		return revision, err
	}
	if p.Policy.Conflicts != consent.ExpertConflicts || confirmed.rules.wholeLibrary {
		return publish(confirmed, shown.Tree)
	}
	p.committing.Lock()
	defer p.committing.Unlock()
	revision, err := publish(confirmed, shown.Tree)
	// Each round is lost only to a commit of another process, so somebody always makes progress.
	for refusal.Is(err, refusal.RevisionConflict) && confirmed.Preview.Tree == shown.Tree {
		replayed, fault := p.replay(ctx, caller, confirmed)
		if fault != nil {
			return "", fault
		} else if replayed == nil {
			break
		}
		revision, err = publish(replayed, replayed.Preview.Tree)
	}
	return revision, err
}

// trailers returns those that say what a commit is, who approved it, and how it fared in comparisons and tests.
func (p *Pipeline) trailers(
	ctx context.Context, caller turn.Caller, confirmed *Proposal, shown consent.Shown, extra []gitops.Trailer,
) ([]gitops.Trailer, error) {
	changed := confirmed.changed(confirmed.Result)
	trailers := []gitops.Trailer{{Key: gitops.OperationTrailer, Value: string(confirmed.Operation)}}
	for _, expert := range changed {
		trailers = append(trailers, gitops.Trailer{Key: gitops.ExpertTrailer, Value: expert.String()})
	}
	trailers = slices.Concat(trailers, []gitops.Trailer{
		{Key: gitops.ApproverTrailer, Value: caller.Sender.ID},
		{Key: receiptTrailer, Value: string(shown.ID)},
	}, confirmed.Trailers)
	// A comparison is of one expert, and a history would show its verdict as that of each.
	if verdict, err := p.Store.Verdicts().Of(ctx, shown.Change()); err != nil {
		return nil, err
	} else if verdict != "" && len(changed) == 1 {
		trailers = append(trailers, gitops.Trailer{Key: experts.EvaluationTrailer, Value: string(verdict)})
	}
	trailers = append(trailers, extra...)
	for _, expert := range changed {
		race, err := p.Store.Races().Of(ctx, consent.Change{Target: expert, Base: shown.Base, Tree: shown.Tree})
		switch {
		case err != nil:
			return nil, err
		case race.Counts == "":
		case len(changed) > 1:
			trailers = append(trailers, gitops.Trailer{Key: testsTrailer, Value: expert.String() + ": " + race.Counts})
		default:
			trailers = append(trailers, gitops.Trailer{Key: testsTrailer, Value: race.Counts})
		}
	}
	return trailers, nil
}

// Committed returns the commit that a preview of base has become, if there is
// one. It asks git, so the answer holds after a crash.
func (p *Pipeline) Committed(ctx context.Context, id turn.PreviewID, base gitops.Revision) (gitops.Revision, error) {
	main, err := p.Library.Current(ctx, skills.Local)
	if err != nil || main.Revision == base {
		return "", err
	}
	commits, err := p.Library.Log(ctx,
		gitops.Query{Since: base, Trailer: &gitops.Trailer{Key: receiptTrailer, Value: string(id)}, Limit: 1})
	if refusal.Is(err, refusal.NotFound) || err == nil && len(commits) == 0 {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return commits[0].Revision, nil
}

// subject says in one line what p changes.
func (p *Proposal) subject(paths []string) string {
	changed := p.changed(p.Result)
	switch {
	case p.Subject != "":
		return p.Subject
	case !p.Source.IsZero():
		return fmt.Sprintf("%s: fork %s", p.Target, p.Source)
	case len(changed) > 1:
		return subjectOfSeveral(len(changed), paths)
	case p.Operation != turn.Edit:
		return fmt.Sprintf("%s: %s", p.Target, p.Operation)
	}
	const named = 2
	var names []string
	for _, path := range paths {
		names = append(names, strings.TrimPrefix(path, string(skills.ProfileUnit(changed[0].Name))+"/"))
	}
	return fmt.Sprintf("%s: edit %s", cmp.Or(changed[0].String(), "library"), shorten.List(names, named))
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
	units := slices.Concat(p.units(p.Result), experts.UnitsOf(p.Result.Before, p.Target.Name),
		p.Also.Units(p.Result.Before), []skills.Unit{skills.ManifestUnit})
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
