package eval

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
)

// A resolvedPair says how the baseline and the changed version will run.
type resolvedPair [2]task.Resolved

func (p resolvedPair) effective() skills.Permission { return max(p[0].Effective(), p[1].Effective()) }

// agents names the agent, or both if the versions run on different ones.
func (p resolvedPair) agents() string {
	return strings.Join(slices.Compact([]string{p[0].Placement.Agent, p[1].Placement.Agent}), " / ")
}

var errNoSharedModel = refusal.New(refusal.NoAgent, "The two versions share no model, so any difference could be the model's. Nothing was run.")

// resolveBoth gives both versions the same machine, permission and model.
func (e *Evaluator) resolveBoth(ctx context.Context, caller turn.Caller, baseline, changed *gitops.Snapshot, want task.Preferences) (p resolvedPair, err error) {
	want.Permission = cmp.Or(want.Permission, new(min(baseline.Profile.Permission, changed.Profile.Permission)))
	var models []string
	for i, version := range []*gitops.Snapshot{baseline, changed} {
		if p[i], err = e.Starter.Place(ctx, caller, version, want); err != nil {
			return p, err
		}
		want.Worker = p[i].Placement.Worker
		models = slices.Concat(models, version.Profile.Models, p[i].Placement.Models)
	}
	suits := func(model string) error {
		_, baselineErr := p[0].Placement.Model(baseline.Profile.Models, model)
		_, changedErr := p[1].Placement.Model(changed.Profile.Models, model)
		return cmp.Or(baselineErr, changedErr)
	}
	model := want.Model
	if len(models) > 0 { // otherwise any will do
		shared := slices.IndexFunc(models, func(model string) bool { return suits(model) == nil })
		if shared < 0 {
			return p, errNoSharedModel
		}
		model = cmp.Or(model, models[shared])
	}
	p[0].Model, p[1].Model = model, model
	return p, suits(model)
}

// Conditions says how the caller's Session would run both versions, for a test plan.
func (e *Evaluator) Conditions(ctx context.Context, caller turn.Caller, baseline, changed *gitops.Snapshot) (turn.Conditions, error) {
	// The Session's own worker is named, because "any" could be another by the time the plan is confirmed.
	worker := cmp.Or(caller.Agent, &turn.AgentInfo{}).Worker
	both, err := e.resolveBoth(ctx, caller, baseline, changed, task.Preferences{Worker: worker})
	if refusal.Is(err, refusal.NoAgent) {
		err = nil // the comparison will say so
	}
	return turn.Conditions{Agent: both.agents(), Model: both[0].Model, Worker: worker, Given: both[0].Permission, Permission: both.effective()}, err
}
