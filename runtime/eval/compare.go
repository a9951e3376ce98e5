package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/suite"
)

// Prepare previews an agent's request, and makes the first expert that it changes its Session's candidate. That
// takes the owner's request and, if either version may have effects, a confirmed plan.
func (e *Evaluator) Prepare(
	ctx context.Context, call *approval.Call, request change.Patch, token string, plan approval.TestPlan,
) (approval.Previewed, error) {
	var none approval.Previewed
	var err error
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
	if evaluation.Baseline, evaluation.Changed, err = freeze(ctx, e.Library, evaluation.Proposal.Each()[0]); err != nil {
		return none, err
	}
	if evaluation.Conditions, err = e.conditions(ctx, call.Caller(), evaluation.Baseline, evaluation.Changed); err != nil {
		return none, err
	}
	evaluation.Effects = evaluation.Conditions.Permission > skills.ReadOnly ||
		mayHaveEffects(ctx, e.Library, evaluation.Baseline, evaluation.Changed)
	return call.MakeCandidate(ctx, evaluation)
}

// conditions says how the caller's Session would run both versions, for a test plan.
func (e *Evaluator) conditions(ctx context.Context, caller turn.Caller, baseline, changed *gitops.Snapshot) (turn.Conditions, error) {
	// The Session's own worker is named, because "any" could be another by the time the plan is confirmed.
	worker := cmp.Or(caller.Agent, &turn.AgentInfo{}).Worker
	r := newRunner(e, caller, 0)
	r.worker = worker
	resolved, err := r.resolve(ctx, task.Preferences{}, baseline, changed)
	if refusal.Is(err, refusal.NoAgent) {
		err = nil // the comparison will say so
	}
	return conditionsOf(worker, resolved), err
}

const defaultRepeats = 2

// A CompareRequest asks for a comparison of a candidate with its baseline.
type CompareRequest struct {
	task.Parameters

	Candidate skills.Ref `json:"candidate_ref"`
	Goal      string     `json:"goal"`
	Cases     []Case     `json:"cases"`
	Repeats   int        `json:"repeats"`
}

func (r CompareRequest) check() error {
	switch {
	case strings.TrimSpace(r.Goal) == "" || len(r.Goal) > task.MaxPrompt:
		return refusal.New(refusal.InvalidRequest, "Give a goal that says, in a few sentences, what a better answer does.")
	case len(r.Cases) == 0 || len(r.Cases) > approval.MaxCases:
		return refusal.New(refusal.InvalidRequest, "Give 1 to %d cases.", approval.MaxCases)
	case r.Repeats < 0 || r.Repeats > task.MaxRepeats:
		return refusal.New(refusal.InvalidRequest, "repeats is from 1 to %d.", task.MaxRepeats)
	}
	return nil
}

// Compare begins a blind comparison and waits a while for it. When it ends, its
// report is posted and the candidate ends too.
func (e *Evaluator) Compare(ctx context.Context, caller turn.Caller, request CompareRequest) (task.Result, error) {
	candidate := e.Approvals.Candidate(caller)
	if candidate == nil || candidate.Changed.Ref != request.Candidate {
		return task.Result{}, cmp.Or[error](caller.Live(), task.ErrNoCandidate)
	}
	c, err := e.arrange(ctx, caller, candidate, request)
	if err != nil {
		return task.Result{}, err
	}
	if !candidate.Claim() {
		return task.Result{}, refusal.New(refusal.InvalidRequest,
			"This candidate is already being compared. Call task_wait with that task_id.")
	}
	return e.Tasks.Report(ctx, caller, func(ctx context.Context) task.Result { return e.conclude(ctx, c) })
}

// A comparison is a CompareRequest that is ready to run, once.
type comparison struct {
	runner    *runner
	candidate *approval.Candidate
	goal      string
	cases     []suite.Case
	versions  []*version // the baseline first; none if they cannot run
	judge     task.Job
	report    turn.Report
}

// arrange refuses a request that is faulty, or that the candidate's plan does not allow, before anything runs.
// If the versions cannot run at all, that is not the caller's fault, so the comparison's report says why.
func (e *Evaluator) arrange(
	ctx context.Context, caller turn.Caller, candidate *approval.Candidate, request CompareRequest,
) (*comparison, error) {
	if err := request.check(); err != nil {
		return nil, err
	}
	want, err := request.Preferences(caller, candidate.Plan)
	if err != nil {
		return nil, err
	}
	c := &comparison{runner: newRunner(e, caller, 0), candidate: candidate, goal: request.Goal}
	if c.cases, err = compile(request.Cases); err != nil {
		return nil, err
	}
	c.runner.worker = want.Worker
	snapshots, options := []*gitops.Snapshot{candidate.Baseline, candidate.Changed}, request.JobOptions()
	resolved, err := c.runner.resolve(ctx, want, snapshots...)
	if err == nil {
		c.judge, err = c.runner.builtin(ctx, "judge", options.Timeout)
	}
	conditions := conditionsOf(want.Worker, resolved)
	c.report = turn.Report{
		Target: experts.PublishedRef(candidate.Changed.Ref), NotRun: candidate.Others, Agent: conditions.Agent, Model: conditions.Model,
	}
	switch {
	case errors.Is(err, errNoSharedModel):
		c.report.Verdict, c.report.Reason = turn.Incomparable, err.Error()
		return c, nil
	case refusal.Is(err, refusal.NoAgent):
		c.report.Verdict, c.report.Reason = turn.Inconclusive, err.Error()
		return c, nil
	case err != nil:
		return nil, err
	}
	for i, snapshot := range snapshots {
		c.versions = append(c.versions, &version{job: task.NewJob(caller, snapshot, resolved[i], options)})
	}
	repeats := cmp.Or(request.Repeats, defaultRepeats)
	if candidate.Plan != nil {
		repeats = cmp.Or(request.Repeats, 1)
	}
	var prompts []string
	for i, one := range c.cases {
		for repeat := range repeats {
			prompts = append(prompts, one.Prompt)
			c.report.Pairs = append(c.report.Pairs, turn.Pair{Case: i + 1, Repeat: repeat + 1, Prompt: one.Prompt})
		}
	}
	return c, task.Permit(candidate, conditions.Permission, prompts, snapshots...)
}

// run makes a judged trial for every pair, side by side. It calls progress as pairs are decided.
func (c *comparison) run(ctx context.Context, progress func(turn.Progress)) turn.Report {
	began, pairs := time.Now(), c.report.Pairs
	decided := make(chan struct{}, len(pairs))
	for i := range pairs {
		go func() {
			pair := &pairs[i]
			judge := func(answers []task.JobResult) error { return c.judgePair(ctx, pair, answers) }
			if err := c.runner.trial(ctx, c.cases[pair.Case-1], c.versions, judge); err != nil {
				pair.Verdict, pair.Reason = turn.Inconclusive, err.Error()
			}
			decided <- struct{}{}
		}()
	}
	for done := range pairs {
		if ctx.Err() == nil {
			progress(turn.Progress{Done: done, Pairs: len(pairs)})
		}
		<-decided
	}
	c.report.Took = time.Since(began)
	tally(&c.report)
	return c.report
}

// conclude runs a comparison, posts its progress and its report, and ends its candidate.
func (e *Evaluator) conclude(ctx context.Context, c *comparison) task.Result {
	caller, candidate := c.runner.caller, c.candidate
	post := func(p turn.Post) {
		if _, err := caller.Outlet.Post(context.WithoutCancel(ctx), p); err != nil {
			e.Log.Error().Err(err).Type("post", p).Msg("could not post to the chat")
		}
	}
	report := c.run(ctx, func(p turn.Progress) { post(p) })
	result := task.Result{
		Status: turn.Succeeded, Reason: report.Reason, Revision: candidate.Change.Base, Model: report.Model,
		Comparison: task.Summarize(report),
	}
	verdict := report.Recorded()
	if ctx.Err() != nil {
		result.Status, result.Reason = turn.Cancelled, task.WhyCancelled(ctx)
		result.Verdict, result.Significant, verdict = turn.Inconclusive, false, ""
	} else {
		post(report)
	}
	if err := e.Approvals.Conclude(context.WithoutCancel(ctx), caller.Session, candidate, verdict); err != nil {
		e.Log.Error().Err(err).Msg("could not store a comparison's verdict")
	}
	return result
}

// maxChecks is how many checks one case may have.
const maxChecks = 30

// A Case is a prompt, and what any good answer to it satisfies.
type Case struct {
	Prompt         string   `json:"prompt"`
	MustContain    []string `json:"must_contain"`
	MustNotContain []string `json:"must_not_contain"`
	Pattern        string   `json:"pattern"`
	JSON           bool     `json:"json"`
}

// compile returns the cases in the form that a runner takes.
func compile(cases []Case) ([]suite.Case, error) {
	compiled := make([]suite.Case, len(cases))
	for i, c := range cases {
		compiled[i].Prompt = c.Prompt
		err := task.CheckPrompt(c.Prompt)
		if err == nil {
			compiled[i].Checks, err = c.checks()
		}
		if err != nil {
			return nil, refusal.New(refusal.From(err).Code, "Case %d: %v", i+1, err)
		}
	}
	return compiled, nil
}

func (c Case) checks() (checks []suite.Check, err error) {
	add := func(kind, text string, passes func(suite.Answer) bool) {
		checks = append(checks, suite.Check{Name: fmt.Sprintf("%s %.60q", kind, text), Passes: passes})
	}
	for _, text := range c.MustContain {
		add("must_contain", text, func(a suite.Answer) bool { return strings.Contains(a.Text, text) })
	}
	for _, text := range c.MustNotContain {
		add("must_not_contain", text, func(a suite.Answer) bool { return !strings.Contains(a.Text, text) })
	}
	if c.Pattern != "" {
		pattern, err := regexp.Compile(c.Pattern)
		if err != nil {
			return nil, refusal.New(refusal.InvalidRequest,
				"The pattern is not valid (%v). Write it in RE2 syntax, which has no look-around or back-references.", err)
		}
		add("pattern", c.Pattern, func(a suite.Answer) bool { return a.Matches(pattern) })
	}
	if c.JSON {
		checks = append(checks, suite.IsJSON())
	}
	if len(checks) > maxChecks {
		return nil, refusal.New(refusal.InvalidRequest,
			"A case has %d checks at most. Keep those that every good answer must pass.", maxChecks)
	}
	return checks, nil
}
