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
func jointPlan(ctx context.Context, entrants []entrant) (joint approval.Plan, ask bool, _ error) {
	var plans []turn.Plan
	tokens, tokensKnown := 0, true
	for _, one := range entrants {
		plan, asks, err := one.prepare(ctx)
		if err != nil {
			return joint, false, err
		} else if len(one.versions) == 0 {
			continue
		}
		perRun, _ := one.runner.tokensPerRun(ctx, plan) // a plan may go without them
		ask, tokens, tokensKnown = ask || asks, tokens+perRun*plan.FirstRuns, tokensKnown && perRun > 0
		plan.Preview.Target = one.target
		plans, joint.Digests = append(plans, plan), append(joint.Digests, one.snapshots[0].Digest)
	}
	if joint.Post = joinPlans("/test", plans); tokensKnown {
		joint.Post.FirstTokens = tokens
	}
	return joint, ask || joint.Post.FirstRuns > maxUnaskedRuns, nil
}

// joinPlans returns one plan of a command, for those of the experts that a preview changes.
func joinPlans(command string, plans []turn.Plan) turn.Plan {
	joint := turn.Plan{Command: command, Unpublished: true, Harmless: true}
	var agents, models []string
	for _, plan := range plans {
		agents, models = append(agents, plan.Agent), append(models, plan.Model)
		joint.Preview.Experts, joint.Cases = append(joint.Preview.Experts, plan.Preview.Target), append(joint.Cases, plan.Cases...)
		joint.Runs, joint.FirstRuns = joint.Runs+plan.Runs, joint.FirstRuns+plan.FirstRuns
		joint.Harmless, joint.Worker = joint.Harmless && plan.Harmless, cmp.Or(joint.Worker, plan.Worker)
		joint.Given, joint.Permission = max(joint.Given, plan.Given), max(joint.Permission, plan.Permission)
	}
	distinct := func(names []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
	}
	joint.Agent, joint.Model = distinct(agents), distinct(models)
	return joint
}
