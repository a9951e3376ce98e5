package task

import (
	"cmp"
	"context"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// Run begins a Task and waits for it: for a person until it ends, and for an agent only a while.
func (r *Runner) Run(ctx context.Context, caller turn.Caller, request Request) (Result, error) {
	if err := caller.Live(); err != nil {
		return Result{}, err
	}
	if err := CheckPrompt(request.Prompt); err != nil {
		return Result{}, err
	}
	setUp := r.setUpExpert
	if request.Expert == experts.AuthorChild || !request.Target.IsZero() {
		setUp = r.setUpChild
	}
	t := newTask(caller)
	if err := setUp(ctx, caller, request, t); refusal.Is(err, refusal.NoAgent) {
		t.work = func(context.Context) Result {
			return Result{Status: turn.Failed, Reason: err.Error(), Outcome: t.outcome(false)}
		}
	} else if err != nil {
		return Result{}, err
	}
	if err := r.begin(caller, t); err != nil {
		return Result{}, err
	}
	return t.await(ctx, caller), nil
}

// setUpExpert sets t up to run an expert.
func (r *Runner) setUpExpert(ctx context.Context, caller turn.Caller, request Request, t *running) error {
	candidate := r.options.Approvals.Candidate(caller)
	expert, err := r.find(ctx, caller, request.Expert, candidate)
	if err != nil {
		return err
	}
	var plan *approval.ConfirmedPlan
	evaluated := candidate != nil && (expert == candidate.Changed || expert == candidate.Baseline)
	if evaluated {
		plan = candidate.Plan
	}
	want, err := request.Preferences(caller, plan)
	if err != nil {
		return err
	}
	resolved, err := r.options.Starter.Resolve(ctx, caller, expert, want)
	if err != nil {
		return err
	}
	t.Result.Revision, t.Result.Model, t.Result.Worker = expert.Revision, resolved.Model, resolved.Placement.Worker
	if evaluated {
		if err := Permit(candidate, resolved.Effective(), []string{request.Prompt}, expert); err != nil {
			return err
		}
		t.Result.Revision = cmp.Or(expert.Revision, candidate.Change.Base)
	}
	options := request.JobOptions()
	options.Transcript = request.Transcript
	j := NewJob(caller, expert, resolved, options).Asking(request.Prompt)
	t.Result.ID = cmp.Or(request.KeepAs, t.Result.ID)
	j.Task, j.KeepFolder = t.Result.ID, request.KeepAs != ""
	t.work = func(ctx context.Context) Result {
		result, ran := t.Result, r.options.Executor.Run(ctx, caller, j)
		result.Status, result.Reason, result.Output, result.Lacked = ran.Status, ran.Reason, &ran.Output, ran.Lacks
		return result
	}
	return nil
}

// find returns the expert that ref names, if the caller may run it.
func (r *Runner) find(ctx context.Context, caller turn.Caller, ref skills.Ref, candidate *approval.Candidate) (*gitops.Snapshot, error) {
	switch {
	case candidate != nil && ref == candidate.Changed.Ref:
		return candidate.Changed, nil
	case candidate != nil && candidate.Plan != nil && ref == candidate.Baseline.Ref:
		return candidate.Baseline, nil
	case ref.Namespace.IsCandidate():
		return nil, ErrNoCandidate
	case caller.IsOwner() && (caller.HasOwnerAccess() || ref == experts.AuthorChild):
	case caller.Agent == nil || !slices.Contains(caller.Agent.Delegates, ref):
		return nil, refusal.New(refusal.NotAuthorized,
			"Outside an owner's turn, or on a member's suggestion, an expert may run only its delegates, %d levels deep at most. Answer without %s.", MaxDepth, ref)
	}
	if caller.Agent != nil && slices.Contains(caller.Agent.Delegates, ref) {
		return experts.Successor(ctx, r.options.Catalog.Library, ref, caller.Agent.Revision)
	}
	return r.options.Catalog.Library.Latest(ctx, ref)
}

var ErrNoCandidate = refusal.New(refusal.NotFound, "There is no such candidate, or it has ended. The owner must ask again for another evaluation.")

// Permit refuses runs of a candidate's versions that its plan does not list. With no plan, they must be read-only.
func Permit(c *approval.Candidate, effective skills.Permission, prompts []string, versions ...*gitops.Snapshot) error {
	switch {
	case c.Plan != nil:
		return c.Plan.Spend(prompts, versions...)
	case effective > skills.ReadOnly:
		return refusal.New(refusal.TestPlanRequired, "The agent on that worker may have effects, and the owner has confirmed no plan. Leave worker out.")
	}
	return nil
}
