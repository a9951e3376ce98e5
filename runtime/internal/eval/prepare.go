package eval

import (
	"context"

	"amux/gitops"
	"amux/runtime/internal/approval"
	"amux/runtime/internal/core"
	"amux/runtime/internal/pipeline"
	"amux/runtime/turn"
	"amux/skills"
)

// A ConditionsFunc says how two versions would be run. Evaluator.Conditions is one.
type ConditionsFunc func(ctx context.Context, caller turn.Caller, baseline, changed *gitops.Snapshot) (approval.Conditions, error)

// Prepare previews an agent's request, and makes the result its Session's candidate. That
// takes the owner's request and, if either version may have effects, a confirmed plan.
func Prepare(ctx context.Context, c *core.Core, caller turn.Caller, request pipeline.Request, token string, plan approval.TestPlan,
	conditions ConditionsFunc,
) (approval.Previewed, error) {
	return approval.WithGrant(ctx, c.Sessions, caller, func(ctx context.Context, call *approval.Call) (none approval.Previewed, err error) {
		if err := approval.CheckPlan(plan); err != nil {
			return none, err
		}
		e := approval.Evaluation{Plan: plan, TTL: c.Policy.CandidateTTL}
		if e.Proposal, err = call.ProposeRequest(ctx, request, token); err != nil {
			return none, err
		}
		if err := call.Planner().MayEvaluate(e.Proposal); err != nil {
			return none, err
		}
		if e.Baseline, e.Changed, err = Versions(ctx, c.Library, e.Proposal); err != nil {
			return none, err
		}
		if e.Conditions, err = conditions(ctx, caller, e.Baseline, e.Changed); err != nil {
			return none, err
		}
		e.Effects = e.Conditions.Reach > skills.ReadOnly || MayHaveEffects(ctx, c.Library, e.Baseline, e.Changed)
		return call.Planner().MakeCandidate(ctx, e)
	})
}

// Versions freezes both sides of a proposal. The baseline is the target as it is, a
// fork's source, or the template. The changed version gets a hidden candidate's ref.
func Versions(ctx context.Context, library *gitops.Library, p *pipeline.Proposal) (baseline, changed *gitops.Snapshot, err error) {
	hidden := skills.Ref{Namespace: skills.CandidateNamespace(string(p.Preview.ID)), Name: p.Target.Name}
	if changed, err = p.Result.After.Snapshot(hidden); err != nil {
		return nil, nil, err
	}
	baseline, err = baselineOf(ctx, library, p)
	return baseline, changed, err
}

func baselineOf(ctx context.Context, library *gitops.Library, p *pipeline.Proposal) (*gitops.Snapshot, error) {
	switch {
	case !p.Source.IsZero():
		return library.Latest(ctx, p.Source)
	case p.Operation == turn.Create:
		template, err := library.Preview(ctx, gitops.Change{Base: p.Change.Base, Put: p.Change.Put, SkipDiff: true})
		if err != nil {
			return nil, err
		}
		return template.After.Snapshot(p.Target)
	}
	return p.Result.Before.Snapshot(p.Target)
}
