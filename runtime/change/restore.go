package change

import (
	"context"
	"fmt"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// Restore puts an expert and its Skills back as they were, under the name that it has now.
// It also brings back a retired expert. which is a number from its history, or a revision.
func Restore(expert skills.Ref, which string) Writer {
	return prepared(func(ctx context.Context, base Base) (Writer, error) {
		catalog := experts.Catalog{Library: base.pipeline.Library, Origins: base.pipeline.Origins}
		then, err := catalog.Former(ctx, base.Caller, expert, which)
		if err != nil {
			return nil, err
		}
		return restoring(expert, then), nil
	})
}

func restoring(expert skills.Ref, former experts.Former) Writer {
	then := former.View
	return func(ctx context.Context, base Base) (Edit, error) {
		files, warnings, err := former.Restored(ctx, base.pipeline.Library, base.View, expert)
		if err != nil {
			return Edit{}, err
		}
		// Skills that were added for it later are removed, unless another expert uses them.
		var added []skills.Unit
		now, _ := base.Pack.Profile(expert.Name)
		for _, skill := range now.Skills {
			if _, old := then.Pack.Skill(skill); !old && len(base.Pack.Users(skill)) == 1 {
				added = append(added, skills.SkillUnit(skill))
			}
		}
		return Edit{
			Operation: turn.Revert, Target: expert,
			Subject: fmt.Sprintf("%s: restore revision %s", expert, then.Revision.Short()), Warnings: warnings,
			Unchanged: fmt.Sprintf("%s is already as that revision has it, so there is nothing to restore. "+
				"Send /history %[1]s to choose another.", expert),
			Change: gitops.Change{Base: base.Revision, Target: expert.Name, Remove: added, Put: files},
		}, nil
	}
}

// RestoreLibrary commits the whole library as it was at a revision, and returns what that
// breaks. It is the way out of an invalid main, so only three things stop it: a label that would be lost,
// a key that would come back, and a stored value that would fail.
func (p *Pipeline) RestoreLibrary(
	ctx context.Context, caller turn.Caller, to gitops.Revision,
) (revision gitops.Revision, broken []refusal.Reason, err error) {
	if err := caller.Authorize(); err != nil {
		return "", nil, err
	}
	check := func(current, restored *gitops.View) (err error) {
		if err := p.refuseIfLabelLifted(ctx, current, restored); err != nil {
			return err
		}
		if err := p.refuseAddedKeys(current, restored); err != nil {
			return err
		}
		lineage, err := p.Library.Lineage(ctx, current)
		if err != nil {
			return err
		}
		if broken, err = p.breaks(ctx, current, restored, restored.Pack.Profiles(), lineage.NamesBackTo(to)); err != nil {
			return err
		}
		return refuseIfValueFails(broken, "restore")
	}
	revision, err = p.Library.Restore(ctx, to, check, gitops.Trailer{Key: gitops.ApproverTrailer, Value: caller.Sender.ID})
	return revision, broken, err
}

// refuseIfLabelLifted refuses a revision that holds an expert or a Skill without a label that it has been given since.
func (p *Pipeline) refuseIfLabelLifted(ctx context.Context, current, restored *gitops.View) error {
	later, err := p.Library.LaterLabels(ctx, restored, current)
	if err != nil {
		return err
	}
	lifted := liftedLabels(later, current, restored)
	if len(lifted) == 0 {
		return nil
	}
	refused := refusal.New(refusal.Incompatible,
		"That revision would open to members what is confidential, so nothing was changed. "+
			"Restore a later one, or put single experts back with /restore.")
	refused.Reasons = lifted
	return refused
}
