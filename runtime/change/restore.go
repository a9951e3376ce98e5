package change

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/catalog"
	"amux/runtime/internal/approval"
	"amux/runtime/internal/pipeline"
	"amux/runtime/turn"
	"amux/skills"
)

// Restore previews a new commit that puts an expert and its Skills back as they
// were, under the name that it has now. It also brings back a retired expert.
// which is a number from its history, or a revision.
func (s *Service) Restore(ctx context.Context, caller turn.Caller, expert skills.Ref, which string) error {
	return s.core.Sessions.Do(ctx, caller, func(ctx context.Context, call *approval.Call) error {
		then, err := s.catalog.Former(ctx, caller, expert, which)
		if err != nil {
			return err
		}
		return call.Preview(ctx, s.writers.restoring(expert, then))
	})
}

func (w writers) restoring(expert skills.Ref, former catalog.Former) pipeline.Writer {
	then, old := former.View, former.Profile
	return func(ctx context.Context, base *gitops.View) (pipeline.Edit, error) {
		lineage, err := w.core.Library.Lineage(ctx, base)
		if err != nil {
			return pipeline.Edit{}, err
		}
		id := lineage.At(old.Name, then.Revision)
		if name, _ := lineage.Named(expert.Name).NameAt(then.Revision); name != old.Name || id.Name() != expert.Name {
			return pipeline.Edit{}, refusal.New(refusal.NotFound, "%s is no longer the expert that was to be restored. Send /history %[1]s, and choose again.", expert)
		}
		if id.Retired() {
			if err := w.keepsLabels(ctx, id, old); err != nil {
				return pipeline.Edit{}, err
			}
		}
		files, warnings, err := restoredFiles(lineage, former)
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
			Operation: turn.Revert, Target: expert, Subject: fmt.Sprintf("%s: restore revision %s", expert, then.Revision.Short()), Warnings: warnings,
			Change: gitops.Change{Base: base.Revision, Target: expert.Name, Remove: added, Put: files.MoveProfile(old.Name, expert.Name)},
		}, nil
	}
}

// keepsLabels refuses to bring a retired expert back without a label that it was retired with.
// For any other expert the pipeline checks that.
func (w writers) keepsLabels(ctx context.Context, id gitops.Identity, old skills.Profile) error {
	view, err := w.core.Library.Unchecked(ctx, id.Last())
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
func restoredFiles(lineage *gitops.Lineage, former catalog.Former) (_ skills.Files, warnings []skills.Warning, _ error) {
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
func (s *Service) RestoreLibrary(ctx context.Context, caller turn.Caller, to gitops.Revision) (revision gitops.Revision, broken []refusal.Reason, err error) {
	if err := caller.Authorize(); err != nil {
		return "", nil, err
	}
	check := func(current, restored *gitops.View) (err error) {
		if err := s.refuseIfLabelLifted(ctx, current, restored); err != nil {
			return err
		}
		if err := s.core.Pipeline.RefuseAddedKeys(current, restored); err != nil {
			return err
		}
		if broken, err = s.core.Pipeline.Breaks(ctx, current, restored, restored.Pack.Profiles()); err != nil {
			return err
		}
		return refuseIfValueFails(broken, "restore")
	}
	revision, err = s.core.Library.RestoreChecked(ctx, to, check, gitops.Trailer{Key: pipeline.ApproverTrailer, Value: caller.Sender.ID})
	return revision, broken, err
}

// refuseIfLabelLifted refuses a revision that holds an expert or a Skill without a label that it has been given since.
func (s *Service) refuseIfLabelLifted(ctx context.Context, current, restored *gitops.View) error {
	later, err := s.core.Library.LaterLabels(ctx, restored, current)
	if err != nil {
		return err
	}
	lifted := pipeline.LiftedLabels(later, current, restored)
	if len(lifted) == 0 {
		return nil
	}
	refused := refusal.New(refusal.Incompatible, "That revision would open to members what is confidential, so nothing was changed. "+
		"Restore a later one, or put single experts back with /restore.")
	refused.Reasons = lifted
	return refused
}
