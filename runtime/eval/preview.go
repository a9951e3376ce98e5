package eval

import (
	"context"
	"slices"

	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
)

// TestShown races each expert of the shown preview against its baseline, and posts the reports.
// only is as in TestOptions.
func (e *Evaluator) TestShown(ctx context.Context, owner *approval.Call, only string) error {
	p, err := owner.ShownToRun()
	if err != nil {
		return err
	}
	entrants, err := e.entrants(ctx, owner, p, only)
	if err != nil {
		return err
	}
	if plan, ask, err := jointPlan(ctx, entrants); err != nil {
		return err
	} else if ask {
		plan.Change = p.Record().Change()
		plan.Again = func(ctx context.Context, call *approval.Call) error { return e.TestShown(ctx, call, only) }
		if confirmed, err := owner.ConfirmPlan(ctx, plan); !confirmed {
			return err
		}
	}
	for _, one := range entrants {
		if err := e.race(ctx, owner, one.proposal, one.test); err != nil {
			return err
		}
	}
	return nil
}

// TestPending races the preview that the caller's turn is about to show, if authoring.always_test
// lists its expert, it has not been raced yet, and it needs no plan. A member's
// text starts no race: it could write both the cases and the expert that runs them.
// If the expert has a suite and no case can run, it posts the report that says so.
func (e *Evaluator) TestPending(ctx context.Context, caller turn.Caller) error {
	if len(e.Pipeline.Policy.AlwaysTest) == 0 || !caller.IsOwner() || !caller.HasOwnerAccess() {
		return nil
	}
	return e.Approvals.Do(ctx, caller, e.testPending)
}

func (e *Evaluator) testPending(ctx context.Context, owner *approval.Call) error {
	pending := owner.Pending()
	if pending == nil {
		return nil
	}
	for _, one := range pending.Each() {
		if !slices.Contains(e.Pipeline.Policy.AlwaysTest, one.Target) {
			continue
		}
		if err := e.testUnasked(ctx, owner, one); err != nil {
			return err
		}
	}
	return nil
}

// testUnasked is TestPending for one expert.
func (e *Evaluator) testUnasked(ctx context.Context, owner *approval.Call, p *change.Proposal) error {
	p, err := e.Pipeline.Retested(ctx, p) // for the warnings of this expert alone
	if err != nil {
		return err
	}
	untested := slices.ContainsFunc(p.Preview.Warnings, func(w skills.Warning) bool { return w.Code == change.Untested })
	if raceable := p.Raceable() == nil; !untested && !raceable {
		return nil
	}
	t, err := e.raceOf(ctx, owner, p, "")
	if err != nil {
		return err
	}
	if !untested {
		if listed := t.report(listCases(t.cases)); !listed.OK() {
			return owner.Tell(ctx, listed)
		}
		return nil
	}
	if _, ask, err := t.prepare(ctx); ask || err != nil {
		return err
	}
	if err := e.race(ctx, owner, p, t); err != nil {
		return err
	}
	return owner.Retested(ctx)
}

func (e *Evaluator) raceOf(ctx context.Context, owner Asker, p *change.Proposal, only string) (*test, error) {
	baseline, changed, err := freeze(ctx, e.Library, p)
	if err != nil {
		return nil, err
	}
	return e.newTest(ctx, owner, TestOptions{Expert: p.Target, Only: only}, baseline, changed), nil
}

// race runs a prepared race, and records it before it posts the report.
func (e *Evaluator) race(ctx context.Context, owner Asker, p *change.Proposal, t *test) error {
	report := t.run(ctx)
	report.Tree = p.Preview.Tree
	if report.Runs > 0 && ctx.Err() == nil {
		if err := e.Pipeline.RecordRace(ctx, p.Record().Change(), report); err != nil {
			return err
		}
	}
	return owner.Tell(ctx, report)
}

// Try puts one message to the shown preview's version of each expert that it changes, and posts the answers.
func (e *Evaluator) Try(ctx context.Context, owner *approval.Call, message string) error {
	if err := task.CheckPrompt(message); err != nil {
		return err
	}
	p, err := owner.ShownToRun()
	if err != nil {
		return err
	}
	each := p.Each()
	r := newRunner(e, owner.Caller(), len(each))
	versions, plans, ask := make([]*version, len(each)), make([]turn.Plan, len(each)), false
	for i, one := range each {
		_, changed, err := freeze(ctx, e.Library, one)
		if err != nil {
			return err
		}
		if versions[i], err = r.prepare(ctx, changed, nil); err != nil {
			return err
		}
		plan, effects := r.plan(nil, 1, versions[i])
		plan.Preview.Target = one.Target
		plans[i], ask = plan, ask || effects
	}
	if ask {
		plan := approval.Plan{Post: joinPlans("/try", plans), Change: p.Record().Change()}
		plan.Post.Message = message
		plan.Again = func(ctx context.Context, call *approval.Call) error { return e.Try(ctx, call, message) }
		if confirmed, err := owner.ConfirmPlan(ctx, plan); !confirmed {
			return err
		}
	}
	for i, one := range each {
		if len(each) > 1 {
			if err := owner.Tell(ctx, turn.Trying{Expert: one.Target}); err != nil {
				return err
			}
		}
		ran := r.execute(ctx, versions[i].job.Asking(message))
		if len(ran.Lacks) > 0 {
			if err := owner.Tell(ctx, ran.Lacks); err != nil {
				return err
			}
		}
		var answer turn.Post = turn.Reply(ran.Output)
		if ran.Status != turn.Succeeded {
			answer = turn.Failure{Err: refusal.New(refusal.AgentFailed,
				"The previewed version gave no answer (%s). %s", ran.Status, ran.Reason)}
		}
		if err := owner.Tell(ctx, answer); err != nil {
			return err
		}
	}
	return nil
}
