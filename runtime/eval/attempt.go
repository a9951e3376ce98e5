package eval

import (
	"context"
	"errors"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/suite"
)

// An attempt connects one search to real agents, and to the expert as it was when the attempt began.
type attempt struct {
	service *Improver
	caller  turn.Caller
	base    *gitops.View
	expert  *gitops.Snapshot
	suite   suite.Suite

	runner    *Runner
	published *Version
	improver  task.Job
	progress  func(turn.ImproveProgress)
}

// newAttempt refuses all that can be refused before anything runs.
func (s *Improver) newAttempt(ctx context.Context, caller turn.Caller, request ImproveOptions) (_ *attempt, err error) {
	if err := experts.CheckTarget(request.Expert); err != nil {
		return nil, err
	}
	a := &attempt{service: s, caller: caller, runner: NewRunner(s.evaluator, caller, request.MaxRuns), progress: request.Progress}
	if a.base, err = s.evaluator.Pipeline.Base(ctx); err != nil {
		return nil, err
	}
	if a.expert, err = a.base.Snapshot(request.Expert); err != nil {
		return nil, err
	}
	if err := caller.MaySee(a.expert.Labels); err != nil {
		return nil, err
	}
	a.suite = suite.Read(a.expert.FS, a.expert.Profile.Units()...)
	if a.published, err = a.runner.Prepare(ctx, a.expert, a.suite.Cases); err != nil {
		return nil, err
	}
	if a.improver, err = a.runner.Builtin(ctx, "improver"); err != nil {
		return nil, err
	}
	if a.improver.Effective() > skills.ReadOnly {
		return nil, refusal.New(refusal.NotAuthorized, "The improver may have no shell, since it could read the held-out cases, and the agent %s cannot be confined. "+
			"Make the default agent one that can.", a.improver.Placement.Agent)
	}
	a.improver.Author = true
	return a, nil
}

// plan says what would run, and whether the owner must confirm it. An edit changes only words, so it can do no more than the expert.
func (a *attempt) plan() (plan turn.Plan, effects bool) {
	plan, effects = a.runner.Plan(a.suite.Cases, mostRunsPerCase*len(suite.Ready(a.suite.Cases)), a.published)
	plan.Command, plan.Preview.Target, plan.Unpublished = "/improve", a.expert.Ref, true
	return plan, effects && plan.Runs > 0 && a.suiteRuns()
}

// suiteRuns reports whether the saved tests can judge an edit. It could break the cases of a suite that cannot be read.
func (a *attempt) suiteRuns() bool {
	return len(a.suite.Unreadable()) == 0 && (len(a.suite.Cases) == 0 || len(suite.Ready(a.suite.Cases)) > 0)
}

var errImproveStopped = errors.New("it was stopped, and nothing was changed")

func (a *attempt) run(ctx context.Context) (turn.Improvement, error) {
	s := &search{runner: a.runner, cases: a.suite.Cases, published: a.published, propose: a.propose, enter: a.enter}
	var best *candidate
	outcome := turn.ImproveError
	if a.suiteRuns() {
		outcome, best = s.run(ctx)
	} else {
		s.results = List(a.suite.Cases)
	}
	if ctx.Err() != nil {
		return turn.Improvement{}, errImproveStopped
	}
	found := s.report
	found.TestReport = a.runner.Report(a.expert.Ref, a.expert.Revision, s.results)
	found.Outcome, found.Raced, found.CutShort = outcome, found.HeldOut != nil, outcome == turn.OutOfBudget
	found.Rounds, found.Warnings = append([]turn.Round{}, found.Rounds...), append(found.Warnings, a.suite.Warnings...)
	found.BadSuites = append(found.BadSuites, a.suite.Unreadable()...)
	if found.CutShort {
		found.RunsNeeded = found.Runs + s.wanted
	}
	if outcome != turn.Improved {
		return found, nil
	}
	found.Diff = best.proposal.Preview.Diff
	return found, a.service.evaluator.Pipeline.RecordRace(ctx, best.proposal.Record().Change(), found.TestReport)
}

// enter has the progress that follows reported as that of a stage.
func (a *attempt) enter(stage turn.ImproveStage, round int) {
	if a.progress == nil {
		return
	}
	a.runner.Progress = func(p turn.TestProgress) {
		a.progress(turn.ImproveProgress{TestProgress: p, Stage: stage, Round: round})
	}
	if stage == turn.Writing {
		a.runner.Progress(turn.TestProgress{})
	}
}

// propose runs one fresh improver. An edit that it submitted counts even if it failed afterwards.
func (a *attempt) propose(ctx context.Context, b brief) (*candidate, error) {
	assignment, err := newAssignment(a, b)
	if err != nil {
		return nil, err
	}
	job := a.improver.Asking(improverPrompt(b, assignment.editable(), assignment.handle))
	a.service.assign(job.Task, assignment)
	ran := a.runner.Execute(ctx, job)
	a.service.unassign(job.Task)

	edit := assignment.submitted()
	switch {
	case edit == nil && !ran.Finished:
		return nil, errors.New("the improver did not finish: " + ran.Reason)
	case edit == nil:
		return nil, nil
	}
	_, changed, err := Versions(ctx, a.service.evaluator.Library, edit.proposal)
	if err != nil {
		return nil, err
	}
	if edit.version, err = a.runner.Prepare(ctx, changed, nil); err != nil {
		return nil, err
	}
	return edit, nil
}
