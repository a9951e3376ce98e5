package eval

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/suite"
)

// A runner runs versions of an expert on cases, for one command and within one budget of runs. A run is
// one Task of the expert; judges and graders are not counted.
type runner struct {
	// progress, if set, is told as saved cases end, by one goroutine at a time.
	progress func(turn.TestProgress)

	evaluator  *Evaluator
	caller     turn.Caller
	worker     string // of the first version, so that all run on one machine
	grader     *task.Job
	conditions turn.Conditions // of its plan

	mu         sync.Mutex
	left, runs int
	cutShort   bool
	usage      agent.Usage
}

// newRunner returns a runner that starts at most maxRuns runs.
func newRunner(evaluator *Evaluator, caller turn.Caller, maxRuns int) *runner {
	return &runner{evaluator: evaluator, caller: caller, worker: caller.Conversation.Worker, left: maxRuns}
}

// A version is a frozen expert that is ready to run.
type version struct {
	job     task.Job
	effects bool // its Profile lets it do more than answer
	// unfit is the result of a run that could not begin. Its others get the same, rather than each wait for a dead server.
	unfit atomic.Pointer[task.JobResult]
}

var errNoSharedModel = refusal.New(refusal.NoAgent,
	"The two versions share no model, so any difference could be the model's. Nothing was run.")

// resolve decides how versions will run on the runner's machine. One alone runs as it would if it were
// published. Two are matched for a comparison: they get one model, and the lower of their permissions.
// Even with an error, there is an entry for each.
func (r *runner) resolve(ctx context.Context, want task.Preferences, versions ...*gitops.Snapshot) (_ []task.Resolved, err error) {
	if len(versions) == 2 {
		want.Permission = cmp.Or(want.Permission, new(min(versions[0].Profile.Permission, versions[1].Profile.Permission)))
	}
	resolved := make([]task.Resolved, len(versions))
	for i, version := range versions {
		want.Worker = r.worker
		if resolved[i], err = r.evaluator.Starter.Place(ctx, r.caller, version, want); err != nil {
			return resolved, err
		}
		r.worker = resolved[i].Placement.Worker
	}
	if len(versions) == 2 {
		return resolved, shareModel(resolved, versions, want.Model)
	}
	resolved[0].Model, err = resolved[0].Placement.Model(versions[0].Profile.Models, want.Model)
	return resolved, err
}

// shareModel gives two versions the model that was asked for, or else the first that suits both.
func shareModel(resolved []task.Resolved, versions []*gitops.Snapshot, model string) error {
	suits := func(model string) error {
		_, baselineErr := resolved[0].Placement.Model(versions[0].Profile.Models, model)
		_, changedErr := resolved[1].Placement.Model(versions[1].Profile.Models, model)
		return cmp.Or(baselineErr, changedErr)
	}
	var models []string
	for i, version := range versions {
		models = slices.Concat(models, version.Profile.Models, resolved[i].Placement.Models)
	}
	if len(models) > 0 { // otherwise any will do
		shared := slices.IndexFunc(models, func(model string) bool { return suits(model) == nil })
		if shared < 0 {
			return errNoSharedModel
		}
		model = cmp.Or(model, models[shared])
	}
	resolved[0].Model, resolved[1].Model = model, model
	return suits(model)
}

// conditionsOf says how versions will run, on the worker that was asked for. It names each agent and model once.
func conditionsOf(worker string, versions []task.Resolved) turn.Conditions {
	conditions := turn.Conditions{Worker: worker, Given: versions[0].Permission}
	var agents, models []string
	for _, v := range versions {
		agents, models = append(agents, v.Placement.Agent), append(models, v.Model)
		conditions.Permission = max(conditions.Permission, v.Effective())
	}
	conditions.Agent = strings.Join(slices.Compact(agents), " / ")
	conditions.Model = strings.Join(slices.Compact(models), " / ")
	return conditions
}

// job returns a Job, with no prompt yet, that runs expert in an empty folder.
func (r *runner) job(ctx context.Context, expert *gitops.Snapshot, want task.Preferences, timeout time.Duration) (task.Job, error) {
	resolved, err := r.resolve(ctx, want, expert)
	if err != nil {
		return task.Job{}, err
	}
	resolved[0].Workspace = ""
	return task.NewJob(r.caller, expert, resolved[0], task.JobOptions{Timeout: timeout}), nil
}

// prepare makes expert ready to run, and the grader too if one of the cases needs it. It starts nothing.
func (r *runner) prepare(ctx context.Context, expert *gitops.Snapshot, cases []suite.Case) (*version, error) {
	job, err := r.job(ctx, expert, task.Preferences{}, task.DefaultTimeout)
	if err != nil {
		return nil, err
	}
	if r.grader == nil && slices.ContainsFunc(cases, func(c suite.Case) bool { return c.Skipped == "" && len(c.Sentences()) > 0 }) {
		grader, err := r.builtin(ctx, "grader", task.DefaultTimeout)
		if err != nil {
			return nil, err
		}
		r.grader = &grader
	}
	return &version{job: job, effects: mayHaveEffects(ctx, r.evaluator.Library, expert)}, nil
}

// builtin returns a read-only Job for an expert that amux runs for its own work.
func (r *runner) builtin(ctx context.Context, name skills.Name, timeout time.Duration) (task.Job, error) {
	ref := skills.Ref{Namespace: skills.Builtin, Name: name}
	expert, err := r.evaluator.Library.Latest(ctx, ref)
	if refusal.Is(err, refusal.NotFound) {
		return task.Job{}, refusal.New(refusal.NotFound,
			"This needs %s, which this home's builtin Pack is too old to have. Run amux update, and try again.", ref)
	} else if err != nil {
		return task.Job{}, err
	}
	return r.job(ctx, expert, task.Preferences{Permission: new(skills.ReadOnly)}, timeout)
}

// plan describes running the cases on the versions, at most runs times in all. effects
// says that this may do more than produce answers, so the owner must confirm it first.
func (r *runner) plan(cases []suite.Case, runs int, versions ...*version) (plan turn.Plan, effects bool) {
	var resolved []task.Resolved
	for _, v := range versions {
		resolved, effects = append(resolved, v.job.Resolved), effects || v.effects
	}
	plan = turn.Plan{Runs: min(runs, r.Left()), Conditions: conditionsOf(r.caller.Conversation.Worker, resolved)}
	for _, c := range suite.Ready(cases) {
		plan.Cases = append(plan.Cases, c.ID)
	}
	if r.grader != nil {
		plan.Permission = max(plan.Permission, r.grader.Effective())
	}
	r.conditions = plan.Conditions
	return plan, effects || plan.Permission > skills.ReadOnly
}

// A scorer is given each version's answer to a case, in their order. A grader scores each
// answer by itself, and a judge weighs one against the other.
type scorer func(answers []task.JobResult) error

// trial runs a case once on each version, side by side, and scores the answers. Only a bug makes it fail.
func (r *runner) trial(ctx context.Context, c suite.Case, versions []*version, score scorer) error {
	answers := make([]task.JobResult, len(versions))
	if err := r.sideBySide(len(versions), func(i int) { answers[i] = r.answer(ctx, versions[i], c) }); err != nil {
		return err
	}
	return task.CatchPanic(r.evaluator.Log, func() error { return score(answers) })
}

// answer runs a case, and applies its exact checks. A run that did not succeed passes none.
func (r *runner) answer(ctx context.Context, v *version, c suite.Case) (ran task.JobResult) {
	if unfit := v.unfit.Load(); unfit != nil {
		ran = *unfit
	} else {
		job := v.job.Asking(c.Question())
		job.Inputs, job.NeedsAll, job.ReadWritten = c.Files(), true, len(c.Sentences()) > 0
		if ran = r.execute(ctx, job); ran.Unfit {
			v.unfit.Store(new(ran))
		}
	}
	for _, check := range c.Checks {
		passed := ran.Status == turn.Succeeded && check.Passes(suite.Answer{Text: ran.Output, Final: ran.Final, Skills: ran.Skills})
		ran.Checks = append(ran.Checks, turn.Check{Name: check.Name, Passed: passed})
	}
	return ran
}

// firstFailed returns the index of the first check that a run failed, or -1.
func firstFailed(run turn.Run) int {
	return slices.IndexFunc(run.Checks, func(c turn.Check) bool { return !c.Passed })
}

// sideBySide does n pieces of work at once. It returns an error if one of them panics.
func (r *runner) sideBySide(n int, work func(i int)) error {
	var running errgroup.Group
	for i := range n {
		running.Go(func() error { return task.CatchPanic(r.evaluator.Log, func() error { work(i); return nil }) })
	}
	return running.Wait()
}

// execute runs a Job outside the budget, and counts its tokens.
func (r *runner) execute(ctx context.Context, job task.Job) task.JobResult {
	result := r.evaluator.Executor.Run(ctx, r.caller, job)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.usage.Known = r.usage.Known || result.Usage.Known
	r.usage.Partial = r.usage.Partial || result.Usage.Partial || !result.Usage.Known
	r.usage.Input += result.Usage.Input
	r.usage.Output += result.Usage.Output
	return result
}

// Left returns how many runs the budget still allows.
func (r *runner) Left() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.left
}

// spend takes n runs from the budget, or none.
func (r *runner) spend(n int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n > r.left {
		return false
	}
	r.left, r.runs = r.left-n, r.runs+n
	return true
}

// CutShort reports whether a case has been left undecided, for want of runs or because ctx ended.
func (r *runner) CutShort() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.cutShort
}

// report returns the results, the worst first, with all that the runner has spent.
func (r *runner) report(target skills.Ref, revision gitops.Revision, results []turn.CaseResult) turn.TestReport {
	r.mu.Lock()
	defer r.mu.Unlock()
	report := turn.TestReport{
		Target: target, Revision: revision, Runs: r.runs, CutShort: r.cutShort,
		Cases: append([]turn.CaseResult{}, results...), Warnings: []skills.Warning{}, BadSuites: []string{},
		Time: time.Now().Truncate(time.Millisecond), Agent: r.conditions.Agent, Model: r.conditions.Model,
	}
	for _, c := range results {
		if c.Runs.NeverPassed() {
			report.NeverPassed++
		}
	}
	if r.usage.Known {
		report.Usage = turn.Tokens{Input: new(r.usage.Input), Output: new(r.usage.Output), Partial: r.usage.Partial}
	}
	order := turn.CaseStatuses()
	slices.SortStableFunc(report.Cases, func(a, b turn.CaseResult) int {
		return slices.Index(order, a.Status) - slices.Index(order, b.Status)
	})
	return report
}
