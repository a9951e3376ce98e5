package task

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/authoring"
	"amux/runtime/internal/launch"
	"amux/runtime/turn"
	"amux/skills"
)

const (
	defaultTimeout = 10 * time.Minute
	maxTimeout     = 24 * time.Hour
	maxPrompt      = 1 << 20
)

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

func (p Parameters) timeout() time.Duration {
	return cmp.Or(time.Duration(p.Seconds*float64(time.Second)), defaultTimeout)
}

// wish checks the parameters, and fills in the place. Under a plan, it is as that was posted.
func (p Parameters) wish(caller turn.Caller, plan *authoring.ConfirmedPlan) (launch.Wish, error) {
	if p.Seconds < 0 || p.Seconds > maxTimeout.Seconds() {
		return launch.Wish{}, refusal.New(refusal.InvalidRequest, "timeout_s is from 1 to %.0f. Leave it out for %.0f.", maxTimeout.Seconds(), defaultTimeout.Seconds())
	}
	if plan != nil {
		return p.under(plan)
	}
	worker := caller.Conversation.Worker
	if p.Worker != "" && p.Worker != worker && !caller.IsOwner() {
		return launch.Wish{}, refusal.New(refusal.NotAuthorized, "Only an owner's turn may choose a worker. Leave worker out.")
	}
	if p.Isolation == Worktree && caller.Agent != nil {
		worker = caller.Agent.Worker // where the workspace is
	}
	return launch.Wish{Worker: cmp.Or(p.Worker, worker), Model: p.Model, Permission: p.Permission}, nil
}

// under returns the wish that a confirmed plan allows, if the parameters ask for no other.
func (p Parameters) under(plan *authoring.ConfirmedPlan) (launch.Wish, error) {
	differs := func(asked, posted string) bool { return asked != "" && asked != posted }
	if differs(p.Model, plan.Model) || differs(p.Worker, plan.Worker) || p.Isolation == Worktree || p.Permission != nil && *p.Permission != plan.Permission {
		return launch.Wish{}, refusal.New(refusal.NotInPlan, "The owner confirmed the plan as it was posted. Leave out model, permission, isolation and worker.")
	}
	return launch.Wish{Worker: plan.Worker, Model: plan.Model, Permission: &plan.Permission}, nil
}

func checkPrompt(prompt string) error {
	if strings.TrimSpace(prompt) == "" {
		return refusal.New(refusal.InvalidRequest, "The prompt is empty. Say what the expert should do.")
	}
	if len(prompt) > maxPrompt {
		return refusal.New(refusal.TooLarge, "A prompt holds %d MiB at most. Put longer material in the workspace.", maxPrompt>>20)
	}
	return nil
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
}

// A Result says what has become of a Task.
type Result struct {
	ID     turn.TaskID `json:"task_id"`
	Status turn.Status `json:"status"`
	Reason string      `json:"reason,omitempty"` // why it did not succeed

	// Revision is what ran, or what a candidate is a change to.
	Revision gitops.Revision `json:"revision,omitempty"`
	Model    string          `json:"model,omitempty"`
	Worker   string          `json:"worker,omitempty"`

	*Comparison
	Outcome *authoring.Outcome `json:"outcome,omitempty"` // the author child's, in place of Output
	Output  *string            `json:"output,omitempty"`
}
