package task

import (
	"cmp"
	"fmt"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/approval"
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

func (p Parameters) JobOptions() JobOptions {
	return JobOptions{Timeout: time.Duration(p.Seconds * float64(time.Second)), Isolated: p.Isolation == Worktree}
}

// Preferences checks the parameters, and chooses the worker. Under a plan, they must be as it was posted.
func (p Parameters) Preferences(caller turn.Caller, plan *approval.ConfirmedPlan) (Preferences, error) {
	if p.Seconds < 0 || p.Seconds > maxTimeout.Seconds() {
		return Preferences{}, refusal.New(refusal.InvalidRequest, "timeout_s is from 1 to %.0f. Leave it out for %.0f.", maxTimeout.Seconds(), DefaultTimeout.Seconds())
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
	if differs(p.Model, plan.Model) || differs(p.Worker, plan.Worker) || p.Isolation == Worktree || p.Permission != nil && *p.Permission != plan.Given {
		return Preferences{}, refusal.New(refusal.NotInPlan, "The owner confirmed the plan as it was posted. Leave out model, permission, isolation and worker.")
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
