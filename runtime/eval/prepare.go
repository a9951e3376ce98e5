package eval

import (
	"context"

	"amux/gitops"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/turn"
	"amux/skills"
)

// Prepare previews an agent's request, and makes the result its Session's candidate. That
// takes the owner's request and, if either version may have effects, a confirmed plan.
func (e *Evaluator) Prepare(ctx context.Context, caller turn.Caller, request change.Patch, token string, plan approval.TestPlan) (approval.Previewed, error) {
	return approval.WithGrant(ctx, e.Approvals, caller, func(ctx context.Context, call *approval.Call) (none approval.Previewed, err error) {
		if err := approval.CheckPlan(plan); err != nil {
			return none, err
		}
		evaluation := approval.Evaluation{Plan: plan, TTL: e.Pipeline.Policy.CandidateTTL}
		if evaluation.Proposal, err = call.ProposeRequest(ctx, request, token); err != nil {
			return none, err
		}
		if err := call.MayEvaluate(evaluation.Proposal); err != nil {
			return none, err
		}
		if evaluation.Baseline, evaluation.Changed, err = Versions(ctx, e.Library, evaluation.Proposal); err != nil {
			return none, err
		}
		if evaluation.Conditions, err = e.Conditions(ctx, caller, evaluation.Baseline, evaluation.Changed); err != nil {
			return none, err
		}
		evaluation.Effects = evaluation.Conditions.Permission > skills.ReadOnly || MayHaveEffects(ctx, e.Library, evaluation.Baseline, evaluation.Changed)
		return call.MakeCandidate(ctx, evaluation)
	})
}

// Versions freezes both sides of a proposal. The baseline is the target as it is, a
// fork's source, or the template. The changed version gets a hidden candidate's ref.
func Versions(ctx context.Context, library *gitops.Library, p *change.Proposal) (baseline, changed *gitops.Snapshot, err error) {
	hidden := skills.Ref{Namespace: skills.CandidateNamespace(string(p.Preview.ID)), Name: p.Target.Name}
	if changed, err = p.Result.After.Snapshot(hidden); err != nil {
		return nil, nil, err
	}
	baseline, err = baselineOf(ctx, library, p)
	return baseline, changed, err
}

func baselineOf(ctx context.Context, library *gitops.Library, p *change.Proposal) (*gitops.Snapshot, error) {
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
