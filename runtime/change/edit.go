package change

import (
	"context"
	"slices"
	"strings"

	"amux/gitops/refusal"
	"amux/runtime/internal/access"
	"amux/runtime/internal/approval"
	"amux/runtime/internal/pipeline"
	"amux/runtime/turn"
	"amux/skills"
)

// Apply previews the owner's own patch: an update if target exists, else a create.
func (s *Service) Apply(ctx context.Context, caller turn.Caller, target skills.Ref, patch string) error {
	return s.core.Sessions.Do(ctx, caller, func(ctx context.Context, call *approval.Call) error {
		base, err := s.core.Pipeline.Base(ctx)
		if err != nil {
			return err
		}
		return call.Preview(ctx, s.core.Pipeline.Patch(pipeline.RequestFor(base, target, patch), access.Reader{}))
	})
}

// Edit passes the files of target to edit, and previews what that returns. They are those of the
// shown preview if that is of target, so that the result continues it, and the template if target is new.
func (s *Service) Edit(ctx context.Context, caller turn.Caller, target skills.Ref, edit func(skills.Files) (skills.Files, error)) error {
	return s.core.Sessions.Do(ctx, caller, func(ctx context.Context, call *approval.Call) error {
		if err := pipeline.CheckTarget(target); err != nil {
			return err
		}
		shown, _ := call.Shown() // there need not be one
		before, writer, err := s.editable(ctx, caller, target, shown)
		if err != nil {
			return err
		}
		after, err := edit(before)
		if err != nil {
			return err
		}
		// As a patch, the edit keeps whatever others publish before it is confirmed.
		patch, err := s.core.Library.Diff(ctx, before, after)
		if err != nil {
			return err
		}
		err = call.Preview(ctx, writer(patch))
		if refusal.Is(err, refusal.BadPatch) {
			return refusal.Reword(err, "Someone has changed the same lines while you were editing, so nothing was previewed.")
		}
		return err
	})
}

// editable returns the files that an edit of target starts from, and the Writer for a patch against them.
func (s *Service) editable(ctx context.Context, caller turn.Caller, target skills.Ref, shown *pipeline.Proposal) (skills.Files, func(patch string) pipeline.Writer, error) {
	p := s.core.Pipeline
	base, err := p.Base(ctx)
	if err != nil {
		return nil, nil, err
	}
	view, writer := base, func(patch string) pipeline.Writer {
		return p.Patch(pipeline.RequestFor(base, target, patch), access.Reader{})
	}
	if shown != nil && shown.Target == target && len(access.UnitsOf(shown.Result.After, target.Name)) > 0 {
		if shown.Preview.Base != base.Revision {
			if shown, err = p.Propose(ctx, caller, base, shown.Writer); err != nil {
				return nil, nil, refusal.New(refusal.RevisionConflict,
					"The library has changed, and the preview of %s no longer applies. Send /discard, and then /edit %[1]s to start from its files as they are now.", target)
			}
		}
		view, writer = shown.Result.After, func(patch string) pipeline.Writer {
			return p.Amend(caller, shown.Writer.With(takenOver(shown)), patch)
		}
	}
	units := access.UnitsOf(view, target.Name)
	if len(units) == 0 {
		return skills.Template(target.Name), writer, nil
	}
	files, err := skills.ReadUnits(view.FS, units...)
	return files, writer, err
}

// takenOver makes the edit of a proposal the owner's own. Once they have changed it by hand,
// it is no longer an earlier revision, nor what an origin has.
func takenOver(p *pipeline.Proposal) func(*pipeline.Edit) {
	operation := pipeline.OperationOf(pipeline.RequestFor(p.Result.Before, p.Target, ""))
	return func(e *pipeline.Edit) {
		e.Action, e.Author, e.Origins = "", access.Reader{Knows: e.Author.Knows}, nil
		if e.Operation == turn.Revert || e.From != "" {
			e.Operation, e.Subject, e.From, e.Trailers = operation, "", "", nil
		}
	}
}

// Carry makes in current the edits that turned original into edited, or refuses if they clash with what has changed there.
func (s *Service) Carry(ctx context.Context, original, edited, current skills.Files) (skills.Files, error) {
	carried, clashes, err := s.core.Library.Carry(ctx, original, edited, current)
	units := current.Units()
	for _, unit := range carried.Units() {
		if !slices.Contains(units, unit) { // the expert no longer uses it
			clashes = append(clashes, string(unit))
		}
	}
	if len(clashes) > 0 {
		return nil, refusal.New(refusal.RevisionConflict, "Both change %s.", strings.Join(clashes, ", "))
	}
	return carried, err
}
