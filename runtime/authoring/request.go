package authoring

import (
	"context"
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
	Fork   Action = "fork"   // a copy of a builtin expert
	Update Action = "update" // the expert as it is
)

// UnmarshalText implements encoding.TextUnmarshaler. Empty text is no Action.
func (a *Action) UnmarshalText(text []byte) error {
	*a = Action(text)
	switch *a {
	case "", Create, Fork, Update:
		return nil
	}
	return fmt.Errorf("%q is not an operation; use create, fork or update", text)
}

// A Request is a change that is written as a patch.
type Request struct {
	Action Action
	Target skills.Ref
	Source skills.Ref // for Fork
	Base   gitops.Revision
	Patch  string
}

func (r Request) operation() turn.Operation {
	if r.Action == Update {
		return turn.Edit
	}
	return turn.Create
}

func (r Request) checkTarget() error {
	if r.Target.Namespace != skills.Local {
		return refusal.New(refusal.InvalidRequest,
			"Only local experts can be changed, and %q is not one. Name a local/NAME; to start from a builtin expert, fork it.", r.Target)
	}
	return nil
}

// patching is the writer for a Request.
func (e *Editor) patching(r Request) writer {
	return func(ctx context.Context, base *gitops.View) (edit, error) {
		builtin, err := e.library.Current(ctx, skills.Builtin)
		if err != nil {
			return edit{}, err
		}
		start, err := r.start(base, builtin)
		if err != nil {
			return edit{}, err
		}
		return edit{
			operation: r.operation(), target: r.Target, source: r.Source,
			change: gitops.Change{Base: base.Revision, Target: r.Target.Name, Put: start, Patch: r.Patch},
		}, nil
	}
}

// start returns the files that the action adds to base before the patch applies.
func (r Request) start(base, builtin *gitops.View) (skills.Files, error) {
	if err := r.checkTarget(); err != nil {
		return nil, err
	}
	_, exists := base.Pack.Profile(r.Target.Name)
	switch {
	case r.Action != Fork && !r.Source.IsZero():
		return nil, refusal.New(refusal.InvalidRequest, "Only a fork has a source_ref. Leave it out, or set operation to fork.")
	case r.Action == Fork && r.Source.Namespace != skills.Builtin:
		return nil, refusal.New(refusal.InvalidRequest, "A fork copies a builtin expert. Set source_ref to builtin/NAME.")
	case r.Action == Update:
		_, err := base.Snapshot(r.Target)
		return nil, err
	case exists:
		return nil, refusal.New(refusal.AlreadyExists, "%s already exists. Update it, or choose another name.", r.Target)
	case r.Action == Create:
		return skills.Template(r.Target.Name), nil
	}
	source, err := builtin.Snapshot(r.Source)
	if err != nil {
		return nil, err
	}
	return skills.Fork(source.FS, source.Profile, r.Target.Name, base.Pack)
}
