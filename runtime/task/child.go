package task

import (
	"context"
	"fmt"

	"amux/gitops/refusal"
	"amux/runtime/authoring"
	"amux/runtime/turn"
	"amux/skills"
)

// child sets t up to run the author child. Nothing that it writes reaches the
// caller, not even as the reason for a failure, since any text could be source.
func (r *Runner) child(ctx context.Context, caller turn.Caller, request Request, t *task) error {
	if err := caller.Authorize(); err != nil {
		return err
	}
	if request.Expert != authoring.AuthorChild || request.Target.IsZero() || caller.Agent == nil {
		return refusal.New(refusal.InvalidRequest, "To change an expert, call task_run in a chat, with profile_ref %s and that expert in target_ref.", authoring.AuthorChild)
	}
	assignment, err := r.options.Editor.Assign(ctx, caller, request.Target)
	if err != nil {
		return err
	}
	t.tied, t.assignment = true, assignment
	expert, err := r.find(ctx, caller, request.Expert, nil)
	if err != nil {
		return err
	}
	request.Isolation = Fresh
	wish, err := request.wish(caller, nil)
	if err != nil {
		return err
	}
	terms, err := r.options.Starter.Settle(ctx, caller, expert, wish)
	if err != nil {
		return err
	}
	terms.Permission = skills.ReadOnly
	if terms.Reach() > skills.ReadOnly {
		return refusal.New(refusal.NotAuthorized, "The author child may have no shell, and the agent %s cannot be confined. "+
			"The owner can use /edit, or make the default agent one that can.", terms.Placement.Agent)
	}

	j := newJob(caller, expert, terms, request.Parameters).asking(fmt.Sprintf("%s\n\nhandle: %s", request.Prompt, assignment.Handle))
	j.Task, j.Author = t.Result.ID, true
	t.Result.Revision, t.Result.Model, t.Result.Worker = expert.Revision, terms.Model, terms.Placement.Worker
	t.work = func(ctx context.Context) Result {
		result, run := t.Result, r.execute(ctx, caller, j)
		result.Status, result.Outcome = turn.Succeeded, t.outcome(run.answered)
		if !run.answered {
			result.Status, result.Reason = run.Status, "The author child did not finish. outcome says what it had done by then."
			r.options.Log.Warn().Str("reason", run.Reason).Msg("the author child did not finish")
		}
		return result
	}
	return nil
}

// outcome is nil unless t is the author child. finished says that it ended normally.
func (t *task) outcome(finished bool) *authoring.Outcome {
	if t.assignment == nil {
		return nil
	}
	return new(t.assignment.Outcome(finished))
}

// Assignment returns the work of the author child that is calling.
func (r *Runner) Assignment(caller turn.Caller) (*authoring.Assignment, error) {
	if err := caller.Live(); err != nil {
		return nil, err
	}
	if t := r.lookup(caller.Task()); t != nil && t.assignment != nil {
		return t.assignment, nil
	}
	return nil, refusal.New(refusal.NotAuthorized, "Only the author child has this tool. An owner's turn can start one with task_run.")
}
