package eval

import (
	"cmp"
	"context"
	"strings"

	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
)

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
	comparison, err := e.arrange(ctx, caller, candidate, request)
	if err != nil {
		return task.Result{}, err
	}
	if !candidate.Claim() {
		return task.Result{}, refusal.New(refusal.InvalidRequest, "This candidate is already being compared. Call task_wait with that task_id.")
	}
	return e.Tasks.Report(ctx, caller, func(ctx context.Context) task.Result { return e.compare(ctx, caller, candidate, comparison) })
}

// arrange sets up the comparison of a candidate, within what its plan allows.
func (e *Evaluator) arrange(ctx context.Context, caller turn.Caller, c *approval.Candidate, request CompareRequest) (*Comparison, error) {
	if err := request.check(); err != nil {
		return nil, err
	}
	repeats := cmp.Or(request.Repeats, defaultRepeats)
	if c.Plan != nil {
		repeats = cmp.Or(request.Repeats, 1)
	}
	want, err := request.Preferences(caller, c.Plan)
	if err != nil {
		return nil, err
	}
	comparison, err := e.Arrange(ctx, caller, Pairing{
		Baseline: c.Baseline, Changed: c.Changed, Change: c.Change, Goal: request.Goal, Cases: request.Cases, Repeats: repeats,
		Preferences: want, Options: request.JobOptions(),
	})
	if err != nil {
		return nil, err
	}
	return comparison, task.Permit(c, comparison.Effective, comparison.Prompts, c.Baseline, c.Changed)
}

func (e *Evaluator) compare(ctx context.Context, caller turn.Caller, candidate *approval.Candidate, comparison *Comparison) task.Result {
	post := func(p turn.Post) {
		if _, err := caller.Outlet.Post(context.WithoutCancel(ctx), p); err != nil {
			e.Log.Error().Err(err).Type("post", p).Msg("could not post to the chat")
		}
	}
	report := comparison.Run(ctx, func(p turn.Progress) { post(p) })
	result := task.Result{Status: turn.Succeeded, Reason: report.Reason, Revision: candidate.Change.Base, Model: report.Model, Comparison: task.Summarize(report)}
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
