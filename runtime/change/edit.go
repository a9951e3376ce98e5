package change

import (
	"context"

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

// Edit passes the files of target, or the template if it is new, to edit, and
// previews what that returns.
func (s *Service) Edit(ctx context.Context, caller turn.Caller, target skills.Ref, edit func(skills.Files) (skills.Files, error)) error {
	return s.core.Sessions.Do(ctx, caller, func(ctx context.Context, call *approval.Call) error {
		base, err := s.core.Pipeline.Base(ctx)
		if err != nil {
			return err
		}
		request := pipeline.RequestFor(base, target, "")
		if err := pipeline.CheckTarget(target); err != nil {
			return err
		}
		before := skills.Template(target.Name)
		if profile, exists := base.Pack.Profile(target.Name); exists {
			if before, err = skills.ReadUnits(base.FS, profile.Units()...); err != nil {
				return err
			}
		}
		after, err := edit(before)
		if err != nil {
			return err
		}
		// As a patch, the edit keeps whatever others publish before it is confirmed.
		if request.Patch, err = s.core.Library.Diff(ctx, before, after); err != nil {
			return err
		}
		return call.Preview(ctx, s.core.Pipeline.Patch(request, access.Reader{}))
	})
}
