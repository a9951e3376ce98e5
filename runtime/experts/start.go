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

// StartFiles returns the files that are added to base before a patch for target applies. Only a fork has a source.
func (a Action) StartFiles(target, source skills.Ref, base, builtin *gitops.View) (skills.Files, error) {
	if err := CheckTarget(target); err != nil {
		return nil, err
	}
	_, exists := base.Pack.Profile(target.Name)
	switch {
	case a != Fork && !source.IsZero():
		return nil, refusal.New(refusal.InvalidRequest, "Only a fork has a source_ref. Leave it out, or set operation to fork.")
	case a == Fork && source.Namespace != skills.Builtin && source.Namespace != skills.Local:
		return nil, refusal.New(refusal.InvalidRequest, "A fork copies a published expert. Name it as local/NAME or builtin/NAME.")
	case a == Update:
		_, err := base.Snapshot(target)
		return nil, err
	case exists:
		return nil, refusal.New(refusal.AlreadyExists, "%s already exists. Update it, or choose another name.", target)
	case a == Create:
		return skills.Template(target.Name), nil
	}
	from := builtin
	if source.Namespace == skills.Local {
		from = base
	}
	copied, err := from.Snapshot(source)
	if err != nil {
		return nil, err
	}
	return skills.Fork(copied.FS, copied.Profile, target.Name, base.Pack)
}
