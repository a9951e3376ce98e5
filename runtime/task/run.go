package task

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/approval"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

const maxTimeout = 24 * time.Hour

// An Isolation says which folder a Task works in.
type Isolation string

// The isolations.
const (
	Fresh    Isolation = "fresh"    // an empty one, the default
	Worktree Isolation = "worktree" // a throw-away copy of the Session's workspace
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (i *Isolation) UnmarshalText(text []byte) error {
	*i = Isolation(text)
	if *i != "" && *i != Fresh && *i != Worktree {
		return fmt.Errorf("%q is not an isolation; use %s or %s", text, Fresh, Worktree)
	}
	return nil
}

// Parameters say how to run an expert. The zero value leaves everything to amux.
type Parameters struct {
	Model      string             `json:"model"`
	Permission *skills.Permission `json:"permission"`
	Isolation  Isolation          `json:"isolation"`
	Seconds    float64            `json:"timeout_s"`
	Worker     string             `json:"worker"`
}

// JobOptions returns the timeout and the isolation.
func (p Parameters) JobOptions() JobOptions {
	return JobOptions{Timeout: time.Duration(p.Seconds * float64(time.Second)), Isolated: p.Isolation == Worktree}
}

// Preferences checks the parameters, and chooses the worker. Under a plan, they must be as it was posted.
func (p Parameters) Preferences(caller turn.Caller, plan *approval.ConfirmedPlan) (Preferences, error) {
	if p.Seconds < 0 || p.Seconds > maxTimeout.Seconds() {
		return Preferences{}, refusal.New(refusal.InvalidRequest,
			"timeout_s is from 1 to %.0f. Leave it out for %.0f.", maxTimeout.Seconds(), DefaultTimeout.Seconds())
	}
	if plan != nil {
		return p.under(plan)
	}
	worker := caller.Conversation.Worker
	if p.Worker != "" && p.Worker != worker && (!caller.IsOwner() || caller.MembersText) {
		return Preferences{}, refusal.New(refusal.NotAuthorized, "Only an owner's turn may choose a worker. Leave worker out.")
	}
	if p.Isolation == Worktree && caller.Agent != nil {
		worker = caller.Agent.Worker // where the workspace is
	}
	return Preferences{Worker: cmp.Or(p.Worker, worker), Model: p.Model, Permission: p.Permission}, nil
}

// under returns what a confirmed plan allows, and refuses parameters that ask for anything else.
func (p Parameters) under(plan *approval.ConfirmedPlan) (Preferences, error) {
	differs := func(asked, posted string) bool { return asked != "" && asked != posted }
	if differs(p.Model, plan.Model) || differs(p.Worker, plan.Worker) || p.Isolation == Worktree ||
		p.Permission != nil && *p.Permission != plan.Given {
		return Preferences{}, refusal.New(refusal.NotInPlan,
			"The owner confirmed the plan as it was posted. Leave out model, permission, isolation and worker.")
	}
	return Preferences{Worker: plan.Worker, Model: plan.Model, Permission: &plan.Given}, nil
}

// A Request asks for one Task.
type Request struct {
	Parameters

	Expert skills.Ref
	Prompt string
	// Transcript adds a line to the output for each tool that the expert uses.
	Transcript bool
	// Target is what the author child is to change.
	Target skills.Ref
	// KeepAs, if set, is the Task's id. Its folder then outlasts it, and the caller must have that removed.
	KeepAs turn.TaskID
}

// A Result says what has become of a Task.
type Result struct {
	ID     turn.TaskID `json:"task_id"`
	Status turn.Status `json:"status"`
	Reason string      `json:"reason,omitempty"` // why it did not succeed
	// Lacked are the servers and secrets of its expert's that it went without, so its output may be worth little.
	Lacked turn.Lacks `json:"lacked,omitempty"`

	// Revision is what ran, or what a candidate is a change to.
	Revision gitops.Revision `json:"revision,omitempty"`
	Model    string          `json:"model,omitempty"`
	Worker   string          `json:"worker,omitempty"`

	*Comparison
	Outcome *Outcome `json:"outcome,omitempty"` // the author child's, in place of Output
	Output  *string  `json:"output,omitempty"`
}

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
			result := Result{Status: turn.Failed, Reason: err.Error()}
			if t.outcome != nil {
				result.Outcome = t.outcome(false)
			}
			return result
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
	if caller.Agent != nil && caller.Task() == "" { // a Task could name ones that it was not given
		j.Attachments = agent.NamedAttachments(request.Prompt, string(caller.Session), resolved.Member)
	}
	if !evaluated {
		j.filesTo = taskOutlet{caller}
	}
	t.work = func(ctx context.Context) Result {
		result, ran := t.Result, r.options.Executor.Run(ctx, caller, j)
		result.Status, result.Reason, result.Output, result.Lacked = ran.Status, ran.Reason, &ran.Output, ran.Lacks
		return result
	}
	return nil
}

// find returns the expert that ref names, if the caller may run it.
func (r *Runner) find(
	ctx context.Context, caller turn.Caller, ref skills.Ref, candidate *approval.Candidate,
) (*gitops.Snapshot, error) {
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
			"Outside an owner's turn, or on a member's suggestion, an expert may run only its delegates, "+
				"%d levels deep at most. Answer without %s.", MaxDepth, ref)
	}
	if caller.Agent != nil && slices.Contains(caller.Agent.Delegates, ref) {
		return experts.Successor(ctx, r.options.Catalog.Library, ref, caller.Agent.Revision)
	}
	return r.options.Catalog.Library.Latest(ctx, ref)
}

// ErrNoCandidate refuses a ref that names no live candidate of the Session.
var ErrNoCandidate = refusal.New(refusal.NotFound,
	"There is no such candidate, or it has ended. The owner must ask again for another evaluation.")

// Permit refuses runs of a candidate's versions that its plan does not list. With no plan, they must be read-only.
func Permit(c *approval.Candidate, effective skills.Permission, prompts []string, versions ...*gitops.Snapshot) error {
	switch {
	case c.Plan != nil:
		return c.Plan.Spend(prompts, versions...)
	case effective > skills.ReadOnly:
		return refusal.New(refusal.TestPlanRequired,
			"The agent on that worker may have effects, and the owner has confirmed no plan. Leave worker out.")
	}
	return nil
}
