package eval

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/suite"
)

// DefaultMaxRuns is the budget of a command that names none.
const DefaultMaxRuns = 400

// A Runner runs the cases of one command, within one budget of runs. A run is one Task
// of the expert; graders are not counted. Call one of its methods at a time.
type Runner struct {
	// Progress, if set, is told as cases end, by one goroutine at a time.
	Progress func(turn.TestProgress)

	evaluator *Evaluator
	caller    turn.Caller
	worker    string // of the first version, so that all run on one machine
	grader    *task.Job

	mu         sync.Mutex
	left, runs int
	cutShort   bool
	usage      agent.Usage
}

// NewRunner returns a Runner that starts at most maxRuns runs, or DefaultMaxRuns if that is zero.
func NewRunner(evaluator *Evaluator, caller turn.Caller, maxRuns int) *Runner {
	return &Runner{evaluator: evaluator, caller: caller, worker: caller.Conversation.Worker, left: cmp.Or(maxRuns, DefaultMaxRuns)}
}

// A Version is a frozen expert that is ready to run.
type Version struct {
	job     task.Job
	effects bool // its Profile lets it do more than answer
	// unfit is the result of a run that could not begin. Its others get the same, rather than each wait for a dead server.
	unfit atomic.Pointer[turn.CaseRun]
}

// Prepare decides how expert will run: as it would if it were published, in an empty
// folder. It prepares the grader too, if one of the cases needs it. It starts nothing.
func (r *Runner) Prepare(ctx context.Context, expert *gitops.Snapshot, cases []suite.Case) (*Version, error) {
	job, err := r.job(ctx, expert, nil)
	if err != nil {
		return nil, err
	}
	if r.grader == nil && slices.ContainsFunc(cases, func(c suite.Case) bool { return c.Skipped == "" && len(c.Sentences()) > 0 }) {
		grader, err := r.Builtin(ctx, "grader")
		if err != nil {
			return nil, err
		}
		r.grader = &grader
	}
	return &Version{job: job, effects: MayHaveEffects(ctx, r.evaluator.Library, expert)}, nil
}

// Builtin returns a read-only Job, with no prompt yet, for an expert that amux runs for its own work.
func (r *Runner) Builtin(ctx context.Context, name skills.Name) (task.Job, error) {
	ref := skills.Ref{Namespace: skills.Builtin, Name: name}
	expert, err := r.evaluator.Library.Latest(ctx, ref)
	if refusal.Is(err, refusal.NotFound) {
		return task.Job{}, refusal.New(refusal.NotFound, "This needs %s, which this home's builtin Pack is too old to have. Run amux update, and try again.", ref)
	} else if err != nil {
		return task.Job{}, err
	}
	return r.job(ctx, expert, new(skills.ReadOnly))
}

func (r *Runner) job(ctx context.Context, expert *gitops.Snapshot, permission *skills.Permission) (task.Job, error) {
	resolved, err := r.evaluator.Starter.Resolve(ctx, r.caller, expert, task.Preferences{Worker: r.worker, Permission: permission})
	if err != nil {
		return task.Job{}, err
	}
	r.worker, resolved.Workspace = resolved.Placement.Worker, ""
	return task.NewJob(r.caller, expert, resolved, task.JobOptions{}), nil
}

// Plan describes running the cases on the versions, at most runs times in all. effects
// says that this may do more than produce answers, so the owner must confirm it first.
func (r *Runner) Plan(cases []suite.Case, runs int, versions ...*Version) (plan turn.Plan, effects bool) {
	plan = turn.Plan{Runs: min(runs, r.Left()), Conditions: turn.Conditions{Worker: r.caller.Conversation.Worker}}
	for _, c := range suite.Ready(cases) {
		plan.Cases = append(plan.Cases, c.ID)
	}
	var agents, models []string
	for _, v := range versions {
		agents, models = append(agents, v.job.Placement.Agent), append(models, v.job.Model)
		plan.Permission = max(plan.Permission, v.job.Effective())
		effects = effects || v.effects
	}
	if r.grader != nil {
		plan.Permission = max(plan.Permission, r.grader.Effective())
	}
	plan.Agent, plan.Model = strings.Join(slices.Compact(agents), " / "), strings.Join(slices.Compact(models), " / ")
	return plan, effects || plan.Permission > skills.ReadOnly
}

// Confirm refuses a plan of the command line unless accepts, which may be nil, agrees to it.
func Confirm(plan turn.Plan, accepts func(turn.Plan) bool) error {
	if accepts == nil || !accepts(plan) {
		return refusal.New(refusal.TestPlanUnconfirmed, "These runs may have effects, and the plan was not accepted, so nothing was run. Answer y, or pass --yes.")
	}
	return nil
}

// Ask puts one prompt to a version, outside the budget.
func (r *Runner) Ask(ctx context.Context, v *Version, prompt string) task.JobResult {
	return r.Execute(ctx, v.job.Asking(prompt))
}

// Execute runs a Job outside the budget, and counts its tokens.
func (r *Runner) Execute(ctx context.Context, job task.Job) task.JobResult {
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
func (r *Runner) Left() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.left
}

// spend takes n runs from the budget, or none.
func (r *Runner) spend(n int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n > r.left {
		return false
	}
	r.left, r.runs = r.left-n, r.runs+n
	return true
}

// CutShort reports whether a case has been left undecided, for want of runs or because ctx ended.
func (r *Runner) CutShort() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.cutShort
}

// Report returns the results, the worst first, with all that the Runner has spent.
func (r *Runner) Report(target skills.Ref, revision gitops.Revision, results []turn.CaseResult) turn.TestReport {
	r.mu.Lock()
	defer r.mu.Unlock()
	report := turn.TestReport{
		Target: target, Revision: revision, Runs: r.runs, CutShort: r.cutShort,
		Cases: append([]turn.CaseResult{}, results...), Warnings: []skills.Warning{}, BadSuites: []string{},
	}
	if r.usage.Known {
		report.Usage = turn.Tokens{Input: new(r.usage.Input), Output: new(r.usage.Output), Partial: r.usage.Partial}
	}
	order := turn.CaseStatuses()
	slices.SortStableFunc(report.Cases, func(a, b turn.CaseResult) int { return slices.Index(order, a.Status) - slices.Index(order, b.Status) })
	return report
}
