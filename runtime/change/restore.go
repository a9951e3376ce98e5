package change

import (
	"context"
	"fmt"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/internal/approval"
	"amux/runtime/internal/pipeline"
	"amux/runtime/turn"
	"amux/skills"
)

// Restore previews a new commit that puts an expert and its Skills back as they
// were. which is a number from its history, or a revision.
func (s *Service) Restore(ctx context.Context, caller turn.Caller, expert skills.Ref, which string) error {
	return s.core.Sessions.Do(ctx, caller, func(ctx context.Context, call *approval.Call) error {
		then, err := s.catalog.Version(ctx, caller, expert, which)
		if err != nil {
			return err
		}
		return call.Preview(ctx, restoring(expert, then))
	})
}

func restoring(expert skills.Ref, then *gitops.View) pipeline.Writer {
	return func(_ context.Context, base *gitops.View) (pipeline.Edit, error) {
		old, existed := then.Pack.Profile(expert.Name)
		if !existed {
			return pipeline.Edit{}, refusal.New(refusal.NotFound, "%s did not exist at revision %s. Send /history %[1]s, and choose from it.", expert, then.Revision.Short())
		}
		files, err := skills.ReadUnits(then.FS, old.Units()...)
		if err != nil {
			return pipeline.Edit{}, err
		}
		// Skills that were added for it later are removed, unless another expert uses them.
		var added []skills.Unit
		now, _ := base.Pack.Profile(expert.Name)
		for _, skill := range now.Skills {
			if _, old := then.Pack.Skill(skill); !old && len(base.Pack.Users(skill)) == 1 {
				added = append(added, skills.SkillUnit(skill))
			}
		}
		return pipeline.Edit{
			Operation: turn.Revert, Target: expert, Subject: fmt.Sprintf("%s: restore revision %s", expert, then.Revision.Short()),
			Change: gitops.Change{Base: base.Revision, Target: expert.Name, Remove: added, Put: files},
		}, nil
	}
}

// RestoreLibrary commits the whole library as it was at a revision, and returns what that
// breaks. It is the way out of an invalid main, so only a stored value that would fail stops it.
func (s *Service) RestoreLibrary(ctx context.Context, caller turn.Caller, to gitops.Revision) (revision gitops.Revision, broken []refusal.Reason, err error) {
	if err := caller.Authorize(); err != nil {
		return "", nil, err
	}
	check := func(current, restored *gitops.View) (err error) {
		if broken, err = s.core.Pipeline.Breaks(ctx, current, restored, restored.Pack.Profiles()); err != nil {
			return err
		}
		broken = append(broken, pipeline.LostLabels(current, restored)...)
		return refuseIfValueFails(broken, "restore")
	}
	revision, err = s.core.Library.RestoreChecked(ctx, to, check, gitops.Trailer{Key: pipeline.ApproverTrailer, Value: caller.Sender.ID})
	return revision, broken, err
}
