package task

import (
	"cmp"
	"context"
	"strings"

	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/internal/approval"
	"amux/runtime/internal/eval"
	"amux/runtime/internal/run"
	"amux/runtime/turn"
	"amux/skills"
)

const (
	defaultRepeats = 2
	maxRepeats     = 10
)

type (
	// A Case is a prompt, and what any good answer to it satisfies.
	Case = eval.Case
	// A TestPlan says what would be run, and what that could touch.
	TestPlan = approval.TestPlan
)

// A CompareRequest asks for a comparison of a candidate with its baseline.
type CompareRequest struct {
	Parameters

	Candidate skills.Ref `json:"candidate_ref"`
	Goal      string     `json:"goal"`
	Cases     []Case     `json:"cases"`
	Repeats   int        `json:"repeats"`
}

// Trial is the former name of CompareRequest.
//
// Deprecated: Use CompareRequest.
type Trial = CompareRequest

func (r CompareRequest) check() error {
	switch {
	case strings.TrimSpace(r.Goal) == "" || len(r.Goal) > run.MaxPrompt:
		return refusal.New(refusal.InvalidRequest, "Give a goal that says, in a few sentences, what a better answer does.")
	case len(r.Cases) == 0 || len(r.Cases) > approval.MaxCases:
		return refusal.New(refusal.InvalidRequest, "Give 1 to %d cases.", approval.MaxCases)
	case r.Repeats < 0 || r.Repeats > maxRepeats:
		return refusal.New(refusal.InvalidRequest, "repeats is from 1 to %d.", maxRepeats)
	}
	return nil
}

// Prepare previews a change and makes it a candidate, if the owner has allowed that.
func (r *Runner) Prepare(ctx context.Context, caller turn.Caller, request change.Request, token string, plan TestPlan) (change.Previewed, error) {
	return eval.Prepare(ctx, r.options.Editor.Core(), caller, request, token, plan, r.evaluator.Conditions)
}

// Compare begins a blind comparison and waits a while for it. When it ends, its
// report is posted and the candidate ends too.
func (r *Runner) Compare(ctx context.Context, caller turn.Caller, request CompareRequest) (Result, error) {
	candidate := r.sessions().Candidate(caller)
	if candidate == nil || candidate.Changed.Ref != request.Candidate {
		return Result{}, cmp.Or[error](caller.Live(), errNoCandidate)
	}
	comparison, err := r.arrange(ctx, caller, candidate, request)
	if err != nil {
		return Result{}, err
	}
	if !candidate.Claim() {
		return Result{}, refusal.New(refusal.InvalidRequest, "This candidate is already being compared. Call task_wait with that task_id.")
	}
	t := newTask(caller)
	t.posts, t.work = true, func(ctx context.Context) Result { return r.compare(ctx, caller, candidate, comparison) }
	if err := r.begin(caller, t); err != nil {
		return Result{}, err
	}
	return t.await(ctx, caller), nil
}

// arrange sets up the comparison of a candidate, within what its plan allows.
func (r *Runner) arrange(ctx context.Context, caller turn.Caller, c *approval.Candidate, request CompareRequest) (*eval.Comparison, error) {
	if err := request.check(); err != nil {
		return nil, err
	}
	repeats := cmp.Or(request.Repeats, defaultRepeats)
	if c.Plan != nil {
		repeats = cmp.Or(request.Repeats, 1)
	}
	want, err := request.preferences(caller, c.Plan)
	if err != nil {
		return nil, err
	}
	comparison, err := r.evaluator.Arrange(ctx, caller, eval.Request{
		Baseline: c.Baseline, Changed: c.Changed, Change: c.Change, Goal: request.Goal, Cases: request.Cases, Repeats: repeats,
		Preferences: want, Options: request.runOptions(),
	})
	if err != nil {
		return nil, err
	}
	return comparison, permit(c, comparison.Effective, comparison.Prompts, c.Baseline, c.Changed)
}

func (r *Runner) compare(ctx context.Context, caller turn.Caller, candidate *approval.Candidate, comparison *eval.Comparison) Result {
	post := func(p turn.Post) {
		if _, err := caller.Outlet.Post(context.WithoutCancel(ctx), p); err != nil {
			r.options.Log.Error().Err(err).Type("post", p).Msg("could not post to the chat")
		}
	}
	report := comparison.Run(ctx, func(p turn.Progress) { post(p) })
	result := Result{Status: turn.Succeeded, Reason: report.Reason, Revision: candidate.Change.Base, Model: report.Model, Comparison: summarize(report)}
	verdict := report.Recorded()
	if ctx.Err() != nil {
		result.Status, result.Reason = turn.Cancelled, run.WhyCancelled(ctx)
		result.Verdict, result.Significant, verdict = turn.Inconclusive, false, ""
	} else {
		post(report)
	}
	if err := r.sessions().Conclude(context.WithoutCancel(ctx), caller.Session, candidate, verdict); err != nil {
		r.options.Log.Error().Err(err).Msg("could not store a comparison's verdict")
	}
	return result
}
