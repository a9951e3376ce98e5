package eval

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/turn"
)

// An entrant is one of the experts that a preview changes, with its race.
type entrant struct {
	proposal *change.Proposal
	*test
}

// entrants returns those of a preview's experts that have a case or a faulty suite. If none has, it returns
// the first, whose report says so.
func (e *Evaluator) entrants(ctx context.Context, owner Asker, p *change.Proposal, only string) ([]entrant, error) {
	var all []entrant
	for _, one := range p.Each() {
		t, err := e.raceOf(ctx, owner, one, only)
		if err != nil {
			return nil, err
		}
		all = append(all, entrant{one, t})
	}
	first := all[0]
	if all = slices.DeleteFunc(all, func(one entrant) bool { return len(one.cases)+len(one.badSuites) == 0 }); len(all) > 0 {
		return all, nil
	}
	return []entrant{first}, first.refuseEmptyPick()
}

// jointPlan prepares the races, and returns one plan for all of them and whether the owner must confirm it.
func jointPlan(ctx context.Context, entrants []entrant) (_ approval.Plan, ask bool, _ error) {
	var joint approval.Plan
	var agents, models []string
	post, tokensKnown := turn.Plan{Command: "/test", Unpublished: true, Harmless: true}, true
	for _, one := range entrants {
		plan, asks, err := one.prepare(ctx)
		if err != nil {
			return joint, false, err
		} else if len(one.versions) == 0 {
			continue
		}
		perRun, _ := one.runner.tokensPerRun(ctx, plan) // a plan may go without them
		ask, tokensKnown = ask || asks, tokensKnown && perRun > 0
		agents, models = append(agents, plan.Agent), append(models, plan.Model)
		joint.Digests = append(joint.Digests, one.snapshots[0].Digest)
		post.Preview.Experts, post.Cases = append(post.Preview.Experts, one.target), append(post.Cases, plan.Cases...)
		post.Runs, post.FirstRuns = post.Runs+plan.Runs, post.FirstRuns+plan.FirstRuns
		post.FirstTokens, post.Harmless = post.FirstTokens+perRun*plan.FirstRuns, post.Harmless && plan.Harmless
		post.Worker = cmp.Or(post.Worker, plan.Worker)
		post.Given, post.Permission = max(post.Given, plan.Given), max(post.Permission, plan.Permission)
	}
	if !tokensKnown {
		post.FirstTokens = 0
	}
	distinct := func(names []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
	}
	post.Agent, post.Model = distinct(agents), distinct(models)
	joint.Post = post
	return joint, ask || post.FirstRuns > maxUnaskedRuns, nil
}
