package change

import (
	"context"
	"io/fs"

	"amux/gitops"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// A Patch is a change that is written as a patch.
type Patch struct {
	Action experts.Action
	Target skills.Ref
	Source skills.Ref // for Fork
	Base   gitops.Revision
	Patch  string
	// Amends is the receipt of the preview whose files Patch is against. With none, Patch is the whole change.
	Amends string
	Reason string // why, in one line
}

// PatchFor returns the Request for a person's patch: an update if target exists, else a create.
func PatchFor(base *gitops.View, target skills.Ref, patch string) Patch {
	if _, exists := base.Pack.Profile(target.Name); exists {
		return Patch{Action: experts.Update, Target: target, Patch: patch}
	}
	return Patch{Action: experts.Create, Target: target, Patch: patch}
}

// OperationOf returns what the commit of r records.
func OperationOf(r Patch) turn.Operation {
	if r.Action == experts.Update {
		return turn.Edit
	}
	return turn.Create
}

// By returns the Writer for a patch that author has written.
func (r Patch) By(author experts.Reader) Writer {
	return func(ctx context.Context, base Base) (Edit, error) {
		builtin, err := base.pipeline.Library.Current(ctx, skills.Builtin)
		if err != nil {
			return Edit{}, err
		}
		start, err := r.Action.StartFiles(r.Target, r.Source, base.View, builtin)
		if err != nil {
			return Edit{}, err
		}
		return Edit{
			Operation: OperationOf(r), Target: r.Target, Source: r.Source, Author: author,
			Change: gitops.Change{Base: base.Revision, Target: r.Target.Name, Put: start, Patch: r.Patch, Template: r.Action == experts.Create},
		}, nil
	}
}

// Apply is a person's own patch: an update if target exists, else a create.
func Apply(target skills.Ref, patch string) Writer {
	return prepared(func(_ context.Context, base Base) (Writer, error) {
		return PatchFor(base.View, target, patch).By(experts.Reader{}), nil
	})
}

// Rewrite changes some files of an expert. edit returns them as base has them, and as they should be.
func Rewrite(target skills.Ref, author experts.Reader, edit func(base fs.FS) (before, after skills.Files, _ error)) Writer {
	return func(ctx context.Context, base Base) (Edit, error) {
		before, after, err := edit(base.FS)
		if err != nil {
			return Edit{}, err
		}
		patch, err := base.pipeline.Library.Differ().Files(ctx, before, after)
		if err != nil {
			return Edit{}, err
		}
		return Patch{Action: experts.Update, Target: target, Patch: patch}.By(author)(ctx, base)
	}
}
