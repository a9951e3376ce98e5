package eval

import (
	"context"
	"errors"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/consent"
	"amux/runtime/experts"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/suite"
)

// ImproveOptions say which expert to improve.
type ImproveOptions struct {
	Expert  skills.Ref
	MaxRuns int // zero is the default
}

// Improve looks for an edit that passes more of an expert's saved tests, and tells the owner what it found.
// It offers a gain as any other change, and returns a revision if the owner confirmed that there and then.
func (e *Evaluator) Improve(ctx context.Context, owner Asker, request ImproveOptions) (gitops.Revision, error) {
	if err := owner.Caller().Authorize(); err != nil {
		return "", err
	}
	a, err := e.newAttempt(ctx, owner, request)
	if err != nil {
		return "", err
	}
	if plan, ask := a.plan(ctx); ask {
		confirmed, err := owner.ConfirmPlan(ctx, approval.Plan{
			Post: plan, Change: consent.Change{Target: request.Expert}, Digests: []string{a.expert.Digest},
			Again: func(ctx context.Context, call *approval.Call) error {
				_, err := e.Improve(ctx, call, request)
				return err
			},
		})
		if !confirmed {
			return "", err
		}
	}
	found, err := a.run(ctx)
	if err != nil {
		return "", err
	}
	if err := owner.Tell(ctx, found); err != nil || found.Outcome != turn.Improved {
		return "", err
	}
	edit := change.Patch{Action: experts.Update, Target: found.Target, Patch: found.Diff}
	revision, err := e.Pipeline.Offer(ctx, owner, edit.By(experts.Reader{}))
	return revision, explainStale(found, err)
}

// explainStale rewords the refusal of an edit that main has overtaken, and hands the edit over, since it cost many runs.
func explainStale(found turn.Improvement, err error) error {
	if !refusal.Is(err, refusal.BadPatch) {
		return err
	}
	return refusal.New(refusal.RevisionConflict,
		"%s was changed meanwhile, and this edit no longer applies. "+
			"Improve it again, or make the edit by hand:\n%s", found.Target, found.Diff)
}

// An attempt connects one search to real agents, and to the expert as it was when the attempt began.
type attempt struct {
	evaluator *Evaluator
	owner     Asker
	base      *gitops.View
	expert    *gitops.Snapshot
	suite     suite.Suite

	runner    *runner
	published *version
	improver  task.Job
}

// newAttempt refuses all that can be refused before anything runs.
func (e *Evaluator) newAttempt(ctx context.Context, owner Asker, request ImproveOptions) (_ *attempt, err error) {
	if err := experts.CheckTarget(request.Expert); err != nil {
		return nil, err
	}
	a := &attempt{evaluator: e, owner: owner}
	if a.base, err = e.Pipeline.Base(ctx); err != nil {
		return nil, err
	}
	if a.expert, err = a.base.Snapshot(request.Expert); err != nil {
		return nil, err
	}
	if err := owner.Caller().MaySee(a.expert.Labels); err != nil {
		return nil, err
	}
	a.suite = suite.Read(a.expert.FS, a.expert.Profile.Units()...)
	a.runner = newRunner(e, owner.Caller(), limitFor(request.MaxRuns, a.suite.Cases))
	if a.published, err = a.runner.prepare(ctx, a.expert, a.suite.Cases); err != nil {
		return nil, err
	}
	if a.improver, err = a.runner.builtin(ctx, "improver", task.DefaultTimeout); err != nil {
		return nil, err
	}
	if a.improver.Effective() > skills.ReadOnly {
		return nil, refusal.New(refusal.NotAuthorized,
			"The improver may have no shell, since it could read the held-out cases, and the agent %s cannot be confined. "+
				"Make the default agent one that can.", a.improver.Placement.Agent)
	}
	a.improver.Author = true
	return a, nil
}

// plan says what would run, and whether the owner must confirm it.
// An edit changes only words, so it can do no more than the expert.
func (a *attempt) plan(ctx context.Context) (_ turn.Plan, ask bool) {
	ready := len(suite.Ready(a.suite.Cases))
	plan, effects := a.runner.plan(a.suite.Cases, mostRunsPerCase*ready, a.published)
	plan.Command, plan.Preview.Target, plan.Unpublished = "/improve", a.expert.Ref, true
	ask = a.runner.estimate(ctx, &plan, runsPerCase*ready, effects)
	return plan, ask && plan.Runs > 0 && a.suiteRuns()
}

// suiteRuns reports whether the saved tests can judge an edit. It could break the cases of a suite that cannot be read.
func (a *attempt) suiteRuns() bool {
	return len(a.suite.Unreadable()) == 0 && (len(a.suite.Cases) == 0 || len(suite.Ready(a.suite.Cases)) > 0)
}

var errImproveStopped = errors.New("it was stopped, and nothing was changed")

func (a *attempt) run(ctx context.Context) (turn.Improvement, error) {
	enter := func(stage turn.ImproveStage, round int) { a.enter(ctx, stage, round) }
	s := &search{runner: a.runner, cases: a.suite.Cases, published: a.published, propose: a.propose, enter: enter}
	var best *candidate
	outcome := turn.ImproveError
	if a.suiteRuns() {
		outcome, best = s.run(ctx)
	} else {
		s.results = listCases(a.suite.Cases)
	}
	if ctx.Err() != nil {
		return turn.Improvement{}, errImproveStopped
	}
	found := s.report
	found.TestReport = a.runner.report(a.expert.Ref, a.expert.Revision, s.results)
	found.Outcome, found.Raced, found.CutShort = outcome, found.HeldOut != nil, outcome == turn.OutOfBudget
	found.Rounds, found.Warnings = append([]turn.Round{}, found.Rounds...), append(found.Warnings, a.suite.Warnings...)
	found.Warnings = append(found.Warnings, suite.Unchecked(a.suite.Cases)...)
	found.BadSuites = append(found.BadSuites, a.suite.Unreadable()...)
	if found.CutShort {
		found.RunsNeeded = found.Runs + s.wanted
	}
	if outcome == turn.Improved {
		found.Diff, found.Tree = best.proposal.Preview.Diff, best.proposal.Preview.Tree
	}
	if found.Runs > 0 {
		kept := found.TestReport
		if best != nil { // its answers are the edit's, whatever became of that
			kept.Diff = best.proposal.Preview.Diff
		}
		found.TestReport = withUnkept(found.TestReport, a.evaluator.Results().keep(ctx, kept, a.expert))
	}
	if outcome != turn.Improved {
		return found, nil
	}
	return found, a.evaluator.Pipeline.RecordRace(ctx, best.proposal.Record().Change(), found.TestReport)
}

// enter has the progress that follows reported as that of a stage.
func (a *attempt) enter(ctx context.Context, stage turn.ImproveStage, round int) {
	a.runner.progress = func(p turn.TestProgress) {
		a.evaluator.tellProgress(ctx, a.owner, turn.ImproveProgress{TestProgress: p, Stage: stage, Round: round})
	}
	if stage == turn.Writing {
		a.runner.progress(turn.TestProgress{})
	}
}

// propose runs one fresh improver. An edit that it submitted counts even if it failed afterwards.
func (a *attempt) propose(ctx context.Context, b brief) (*candidate, error) {
	source, err := newImproverSource(a, b)
	if err != nil {
		return nil, err
	}
	assignment := a.evaluator.Tasks.NewAssignment(a.owner.Caller(), source)
	assignment.CheckPath = source.checkPath
	job := a.improver.Asking(improverPrompt(b, source.editable(), assignment.Handle))
	takeBack := assignment.GiveTo(job.Task)
	ran := a.runner.execute(ctx, job)
	takeBack()

	edit := source.submitted()
	switch {
	case edit == nil && !ran.Finished:
		return nil, errors.New("the improver did not finish: " + ran.Reason)
	case edit == nil:
		return nil, nil
	}
	_, changed, err := freeze(ctx, a.evaluator.Library, edit.proposal)
	if err != nil {
		return nil, err
	}
	if edit.version, err = a.runner.prepare(ctx, changed, nil); err != nil {
		return nil, err
	}
	return edit, nil
}
