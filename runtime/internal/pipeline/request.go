package pipeline

import (
	"context"
	"fmt"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/internal/access"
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

// A Request is a change that is written as a patch.
type Request struct {
	Action Action
	Target skills.Ref
	Source skills.Ref // for Fork
	Base   gitops.Revision
	Patch  string
	// Amends is the receipt of the preview whose files Patch is against. With none, Patch is the whole change.
	Amends string
	Reason string // why, in one line
}

// RequestFor returns the Request for a person's patch: an update if target exists, else a create.
func RequestFor(base *gitops.View, target skills.Ref, patch string) Request {
	if _, exists := base.Pack.Profile(target.Name); exists {
		return Request{Action: Update, Target: target, Patch: patch}
	}
	return Request{Action: Create, Target: target, Patch: patch}
}

// OperationOf returns what the commit of r records.
func OperationOf(r Request) turn.Operation {
	if r.Action == Update {
		return turn.Edit
	}
	return turn.Create
}

// CheckTarget refuses an expert that cannot be changed.
func CheckTarget(target skills.Ref) error {
	if target.Namespace != skills.Local {
		return refusal.New(refusal.InvalidRequest,
			"Only local experts can be changed, and %q is not one. Name a local/NAME; to start from a builtin expert, fork it.", target)
	}
	return nil
}

// Patch is the Writer for a Request.
func (p *Pipeline) Patch(r Request, author access.Reader) Writer {
	return func(ctx context.Context, base *gitops.View) (Edit, error) {
		builtin, err := p.Library.Current(ctx, skills.Builtin)
		if err != nil {
			return Edit{}, err
		}
		start, err := StartingFiles(r, base, builtin)
		if err != nil {
			return Edit{}, err
		}
		return Edit{
			Operation: OperationOf(r), Target: r.Target, Source: r.Source, Author: author,
			Change: gitops.Change{Base: base.Revision, Target: r.Target.Name, Put: start, Patch: r.Patch, Template: r.Action == Create},
		}, nil
	}
}

// StartingFiles returns the files that r adds to base before the patch applies.
func StartingFiles(r Request, base, builtin *gitops.View) (skills.Files, error) {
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
