package change

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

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
	then, old := former.View, former.Profile
	return func(ctx context.Context, base Base) (Edit, error) {
		lineage, err := base.pipeline.Library.Lineage(ctx, base.View)
		if err != nil {
			return Edit{}, err
		}
		id := lineage.At(old.Name, then.Revision)
		if name, _ := lineage.Named(expert.Name).NameAt(then.Revision); name != old.Name || id.Name() != expert.Name {
			return Edit{}, refusal.New(refusal.NotFound, "%s is no longer the expert that was to be restored. Send /history %[1]s, and choose again.", expert)
		}
		if id.Retired() {
			if err := base.pipeline.keepsLabels(ctx, id, old); err != nil {
				return Edit{}, err
			}
		}
		files, warnings, err := restoredFiles(lineage, former)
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
			Operation: turn.Revert, Target: expert, Subject: fmt.Sprintf("%s: restore revision %s", expert, then.Revision.Short()), Warnings: warnings,
			Unchanged: fmt.Sprintf("%s is already as that revision has it, so there is nothing to restore. Send /history %[1]s to choose another.", expert),
			Change:    gitops.Change{Base: base.Revision, Target: expert.Name, Remove: added, Put: files.MoveProfile(old.Name, expert.Name)},
		}, nil
	}
}

// keepsLabels refuses to bring a retired expert back without a label that it was retired with.
// For any other expert the pipeline checks that.
func (p *Pipeline) keepsLabels(ctx context.Context, id gitops.Identity, old skills.Profile) error {
	view, err := p.Library.Unchecked(ctx, id.Last())
	if err != nil {
		return err
	}
	last, _ := view.Pack.Profile(id.Name())
	lost := skills.Labels(last.Labels).Without(old.Labels)
	if len(lost) == 0 {
		return nil
	}
	refused := refusal.New(refusal.Incompatible, "That revision is from before the expert was labelled, so nothing was changed. Restore %s, its last.", id.Last().Short())
	refused.Reasons = []refusal.Reason{{Kind: refusal.Labels, Message: fmt.Sprintf("%s would lose the label %s", id.Name().Local(), lost)}}
	return refused
}

// delegateRetired warns that a restored expert no longer delegates to one that has been retired.
const delegateRetired skills.WarningCode = "delegate_retired"

// restoredFiles returns an expert's files as they were, with its delegates under the names that they have now.
func restoredFiles(lineage *gitops.Lineage, former experts.Former) (_ skills.Files, warnings []skills.Warning, _ error) {
	then, old := former.View, former.Profile
	files, err := skills.ReadUnits(then.FS, old.Units()...)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, refusal.New(refusal.ContractViolation, "Revision %s lacks part of the expert (%v), so it cannot be used. Choose another.", then.Revision.Short(), err)
	} else if err != nil {
		return nil, nil, err
	}
	replacements := map[skills.Ref]skills.Ref{}
	for _, delegate := range old.Delegates {
		id := lineage.At(delegate.Name, then.Revision)
		switch {
		case delegate.Namespace != skills.Local:
		case !id.Known() || id.Retired() && delegate.Name != old.Name:
			replacements[delegate] = skills.Ref{}
			warnings = append(warnings, skills.Warning{Code: delegateRetired, Message: fmt.Sprintf("the delegate %s is gone, so it is left out", delegate)})
		case id.Name() != delegate.Name:
			replacements[delegate] = id.Name().Local()
		}
	}
	if len(replacements) > 0 {
		err = files.ReplaceDelegates(old.Name, replacements)
	}
	return files, warnings, err
}

// RestoreLibrary commits the whole library as it was at a revision, and returns what that
// breaks. It is the way out of an invalid main, so only three things stop it: a label that would be lost,
// a key that would come back, and a stored value that would fail.
func (p *Pipeline) RestoreLibrary(ctx context.Context, caller turn.Caller, to gitops.Revision) (revision gitops.Revision, broken []refusal.Reason, err error) {
	if err := caller.Authorize(); err != nil {
		return "", nil, err
	}
	check := func(current, restored *gitops.View) (err error) {
		if err := p.refuseIfLabelLifted(ctx, current, restored); err != nil {
			return err
		}
		if err := p.RefuseAddedKeys(current, restored); err != nil {
			return err
		}
		if broken, err = p.Breaks(ctx, current, restored, restored.Pack.Profiles()); err != nil {
			return err
		}
		return refuseIfValueFails(broken, "restore")
	}
	revision, err = p.Library.RestoreChecked(ctx, to, check, gitops.Trailer{Key: gitops.ApproverTrailer, Value: caller.Sender.ID})
	return revision, broken, err
}

// refuseIfLabelLifted refuses a revision that holds an expert or a Skill without a label that it has been given since.
func (p *Pipeline) refuseIfLabelLifted(ctx context.Context, current, restored *gitops.View) error {
	later, err := p.Library.LaterLabels(ctx, restored, current)
	if err != nil {
		return err
	}
	lifted := LiftedLabels(later, current, restored)
	if len(lifted) == 0 {
		return nil
	}
	refused := refusal.New(refusal.Incompatible, "That revision would open to members what is confidential, so nothing was changed. "+
		"Restore a later one, or put single experts back with /restore.")
	refused.Reasons = lifted
	return refused
}
