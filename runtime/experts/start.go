package experts

import (
	"fmt"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// An Action says what a patch starts from.
type Action string

// The actions.
const (
	Create Action = "create" // the template
	Fork   Action = "fork"   // a copy of another expert
	Update Action = "update" // the expert as it is
)

// UnmarshalText implements encoding.TextUnmarshaler. Empty text is no Action.
func (a *Action) UnmarshalText(text []byte) error {
	*a = Action(text)
	switch *a {
	case "", Create, Fork, Update:
		return nil
	}
	if operation := turn.Operation(text); operation == turn.Rename || operation == turn.Retire {
		return fmt.Errorf("no tool can %s an expert; tell the owner to send /%[1]s", operation)
	}
	return fmt.Errorf("%q is not an operation; use create, fork or update", text)
}

// CheckTarget refuses an expert that cannot be changed.
func CheckTarget(target skills.Ref) error {
	if target.Namespace != skills.Local {
		return refusal.New(refusal.InvalidRequest,
			"Only local experts can be changed, and %q is not one. Name a local/NAME; to start from a builtin expert, fork it.", target)
	}
	return nil
}

// A Start says which files a patch for an expert is written against.
type Start struct {
	Action Action
	Target skills.Ref
	Source skills.Ref // for Fork
}

// Files returns the files that are added to base before the patch applies.
func (r Start) Files(base, builtin *gitops.View) (skills.Files, error) {
	if err := CheckTarget(r.Target); err != nil {
		return nil, err
	}
	_, exists := base.Pack.Profile(r.Target.Name)
	switch {
	case r.Action != Fork && !r.Source.IsZero():
		return nil, refusal.New(refusal.InvalidRequest, "Only a fork has a source_ref. Leave it out, or set operation to fork.")
	case r.Action == Fork && r.Source.Namespace != skills.Builtin && r.Source.Namespace != skills.Local:
		return nil, refusal.New(refusal.InvalidRequest, "A fork copies a published expert. Name it as local/NAME or builtin/NAME.")
	case r.Action == Update:
		_, err := base.Snapshot(r.Target)
		return nil, err
	case exists:
		return nil, refusal.New(refusal.AlreadyExists, "%s already exists. Update it, or choose another name.", r.Target)
	case r.Action == Create:
		return skills.Template(r.Target.Name), nil
	}
	from := builtin
	if r.Source.Namespace == skills.Local {
		from = base
	}
	source, err := from.Snapshot(r.Source)
	if err != nil {
		return nil, err
	}
	return skills.Fork(source.FS, source.Profile, r.Target.Name, base.Pack)
}
