package eval

import (
	"context"
	"slices"

	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/consent"
	"amux/runtime/experts"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
)

// TestPublished runs an expert's saved tests, and posts the report. Like TestShown and
// Try, it posts a plan instead if the runs may have effects, and runs once that is confirmed.
func (s *Tester) TestPublished(ctx context.Context, caller turn.Caller, ref skills.Ref) error {
	return s.evaluator.Approvals.Do(ctx, caller, func(ctx context.Context, call *approval.Call) error {
		expert, err := experts.Visible(ctx, s.evaluator.Library, caller, ref)
		if err != nil {
			return err
		}
		t := s.newTest(caller, s.inChat(ctx, caller, ref), expert)
		plan, effects, err := t.prepare(ctx)
		if err != nil || effects && !confirms(ctx, call, approval.Plan{
			Post: plan, Change: consent.Change{Target: ref}, Digests: []string{expert.Digest},
			Again: func(ctx context.Context, again *approval.Call) error {
				caller := again.Caller()
				return s.TestPublished(ctx, caller, ref)
			},
		}) {
			return err
		}
		return post(ctx, caller, t.run(ctx))
	})
}

// TestShown races the shown preview against its baseline, and posts the report.
func (s *Tester) TestShown(ctx context.Context, caller turn.Caller) error {
	return s.evaluator.Approvals.Do(ctx, caller, func(ctx context.Context, call *approval.Call) error {
		p, err := call.ShownToRun()
		if err != nil {
			return err
		}
		t, err := s.raceOf(ctx, caller, p)
		if err != nil {
			return err
		}
		plan, effects, err := t.prepare(ctx)
		if err != nil || effects && !confirms(ctx, call, approval.Plan{
			Post: plan, Change: p.Record().Change(), Digests: []string{t.snapshots[0].Digest}, Again: func(ctx context.Context, again *approval.Call) error { return s.TestShown(ctx, again.Caller()) },
		}) {
			return err
		}
		return s.race(ctx, caller, p, t)
	})
}

// TestPending races the preview that the caller's turn is about to show, if authoring.always_test
// lists its expert, it has not been raced yet, and it can have no effects. A member's
// text starts no race: it could write both the cases and the expert that runs them.
// If the expert has a suite and no case can run, it posts the report that says so.
func (s *Tester) TestPending(ctx context.Context, caller turn.Caller) error {
	if len(s.evaluator.Pipeline.Policy.AlwaysTest) == 0 || !caller.IsOwner() || !caller.HasOwnerAccess() {
		return nil
	}
	return s.evaluator.Approvals.Do(ctx, caller, func(ctx context.Context, call *approval.Call) error {
		p := call.Pending()
		if p == nil || !slices.Contains(s.evaluator.Pipeline.Policy.AlwaysTest, p.Target) {
			return nil
		}
		untested := slices.ContainsFunc(p.Preview.Warnings, func(w skills.Warning) bool { return w.Code == change.Untested })
		if raceable := p.Raceable() == nil; !untested && !raceable {
			return nil
		}
		t, err := s.raceOf(ctx, caller, p)
		if err != nil {
			return err
		}
		if !untested {
			if listed := t.report(List(t.cases)); !listed.OK() {
				return post(ctx, caller, listed)
			}
			return nil
		}
		if _, effects, err := t.prepare(ctx); effects || err != nil {
			return err
		}
		if err := s.race(ctx, caller, p, t); err != nil {
			return err
		}
		return call.Retested(ctx)
	})
}

func (s *Tester) raceOf(ctx context.Context, caller turn.Caller, p *change.Proposal) (*test, error) {
	baseline, changed, err := Versions(ctx, s.evaluator.Library, p)
	if err != nil {
		return nil, err
	}
	return s.newTest(caller, s.inChat(ctx, caller, p.Target), baseline, changed), nil
}

// race runs a prepared race, and records it before it posts the report.
func (s *Tester) race(ctx context.Context, caller turn.Caller, p *change.Proposal, t *test) error {
	report := t.run(ctx)
	if report.Runs > 0 && ctx.Err() == nil {
		if err := s.evaluator.Pipeline.RecordRace(ctx, p.Record().Change(), report); err != nil {
			return err
		}
	}
	return post(ctx, caller, report)
}

// Try puts one message to the shown preview's version, and posts its answer.
func (s *Tester) Try(ctx context.Context, caller turn.Caller, message string) error {
	return s.evaluator.Approvals.Do(ctx, caller, func(ctx context.Context, call *approval.Call) error {
		if err := task.CheckPrompt(message); err != nil {
			return err
		}
		p, err := call.ShownToRun()
		if err != nil {
			return err
		}
		_, changed, err := Versions(ctx, s.evaluator.Library, p)
		if err != nil {
			return err
		}
		runner := NewRunner(s.evaluator, caller, 1)
		version, err := runner.Prepare(ctx, changed, nil)
		if err != nil {
			return err
		}
		plan, effects := runner.Plan(nil, 1, version)
		plan.Command, plan.Message, plan.Unpublished = "/try", message, true
		if effects && !confirms(ctx, call, approval.Plan{
			Post: plan, Change: p.Record().Change(),
			Again: func(ctx context.Context, again *approval.Call) error {
				caller := again.Caller()
				return s.Try(ctx, caller, message)
			},
		}) {
			return nil
		}
		ran := runner.Ask(ctx, version, message)
		if len(ran.Lacks) > 0 {
			if err := post(ctx, caller, ran.Lacks); err != nil {
				return err
			}
		}
		if ran.Status != turn.Succeeded {
			return refusal.New(refusal.AgentFailed, "The previewed version gave no answer (%s). %s", ran.Status, ran.Reason)
		}
		return post(ctx, caller, turn.Reply(ran.Output))
	})
}

// inChat returns the Request of a host command, which posts its progress.
func (s *Tester) inChat(ctx context.Context, caller turn.Caller, ref skills.Ref) TestOptions {
	return TestOptions{Expert: ref, Progress: func(p turn.TestProgress) {
		if p.Done == p.Cases {
			return // the report follows
		}
		if err := post(ctx, caller, p); err != nil && ctx.Err() == nil {
			s.evaluator.Log.Warn().Err(err).Msg("could not post a test's progress")
		}
	}}
}

// post posts nothing once the turn has been stopped.
func post(ctx context.Context, caller turn.Caller, p turn.Post) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := caller.Outlet.Post(ctx, p)
	return err
}

func confirms(ctx context.Context, call *approval.Call, plan approval.Plan) bool {
	confirmed, _ := call.ConfirmPlan(ctx, plan) // only an agent's plan can fail
	return confirmed
}
