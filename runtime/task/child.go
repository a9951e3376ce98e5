package task

import (
	"context"
	"fmt"

	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// setUpChild sets t up to run the author child. Nothing that it writes reaches the
// caller, not even as the reason for a failure, since any text could be source.
func (r *Runner) setUpChild(ctx context.Context, caller turn.Caller, request Request, t *running) error {
	if err := caller.Authorize(); err != nil {
		return err
	}
	if request.Expert != experts.AuthorChild || request.Target.IsZero() || caller.Session == "" {
		return refusal.New(refusal.InvalidRequest, "To change an expert, call task_run in a chat, with profile_ref %s and that expert in target_ref.", experts.AuthorChild)
	}
	assignment, err := r.assign(ctx, caller, request.Target)
	if err != nil {
		return err
	}
	t.endsWithTurn, t.assignment = true, assignment
	expert, err := r.find(ctx, caller, request.Expert, nil)
	if err != nil {
		return err
	}
	request.Isolation = Fresh
	want, err := request.Preferences(caller, nil)
	if err != nil {
		return err
	}
	resolved, err := r.options.Starter.Resolve(ctx, caller, expert, want)
	if err != nil {
		return err
	}
	resolved.Permission, resolved.Workspace = skills.ReadOnly, ""
	if resolved.Effective() > skills.ReadOnly {
		return refusal.New(refusal.NotAuthorized, "The author child may have no shell, and the agent %s cannot be confined. "+
			"The owner can use /edit, or make the default agent one that can.", resolved.Placement.Agent)
	}

	j := NewJob(caller, expert, resolved, request.JobOptions()).Asking(fmt.Sprintf("%s\n\nhandle: %s", request.Prompt, assignment.Handle))
	j.Task, j.Author = t.Result.ID, true
	t.Result.Revision, t.Result.Model, t.Result.Worker = expert.Revision, resolved.Model, resolved.Placement.Worker
	t.work = func(ctx context.Context) Result {
		result, ran := t.Result, r.options.Executor.Run(ctx, caller, j)
		result.Status, result.Outcome = turn.Succeeded, t.outcome(ran.Finished)
		if !ran.Finished {
			result.Status, result.Reason = ran.Status, "The author child did not finish. outcome says what it had done by then."
			r.options.Log.Warn().Str("reason", ran.Reason).Msg("the author child did not finish")
		}
		return result
	}
	return nil
}

// outcome is nil unless t is the author child. finished says that it ended normally.
func (t *running) outcome(finished bool) *Outcome {
	if t.assignment == nil {
		return nil
	}
	return new(t.assignment.Outcome(finished))
}

// Assignment returns the work of the author child that is calling.
func (r *Runner) Assignment(caller turn.Caller) (*Assignment, error) {
	if err := caller.Live(); err != nil {
		return nil, err
	}
	if t := r.lookup(caller.Task()); t != nil && t.assignment != nil {
		return t.assignment, nil
	}
	return nil, refusal.New(refusal.NotAuthorized, "Only the author child has this tool. An owner's turn can start one with task_run.")
}
