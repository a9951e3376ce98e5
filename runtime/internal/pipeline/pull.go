package pipeline

import (
	"context"
	"maps"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// removalBreaks lists what a pull would break by removing or renaming experts. No other edit
// can do that but a retirement or a rename, which knows its expert and checks it itself.
func (p *Pipeline) removalBreaks(edit Edit, result *gitops.Preview) (reasons []refusal.Reason) {
	if edit.Operation != turn.Pull {
		return nil
	}
	var removed, added []skills.Profile
	for _, unit := range result.Units {
		name, _ := unit.Profile()
		before, existed := result.Before.Pack.Profile(name)
		if after, exists := result.After.Pack.Profile(name); existed && !exists {
			removed = append(removed, before)
		} else if exists && !existed {
			added = append(added, after)
		}
	}
	for _, gone := range removed {
		reasons = append(reasons, p.Deployment.Dependents(gone.Name.Local())...)
		keepsLabels := func(heir skills.Profile) bool { return skills.Labels(heir.Labels).Covers(gone.Labels) }
		heirs := added // git may not recognise an expert that was much changed too
		if i := slices.IndexFunc(added, func(heir skills.Profile) bool { return edit.Change.Merge.RenamedFrom[heir.Name] == gone.Name }); i >= 0 {
			heirs = added[i : i+1]
		}
		if len(heirs) > 0 && !slices.ContainsFunc(heirs, keepsLabels) {
			reasons = append(reasons, reason(refusal.Labels, gone.Name,
				"it is removed, and if one of the new experts is its new name, that lacks the label %s; label it, or first /retire this one", skills.Labels(gone.Labels)))
		}
	}
	return reasons
}

// renameBreaks lists the settings that a pull would break in the experts that it renames, which keep their stored values.
func (p *Pipeline) renameBreaks(ctx context.Context, edit Edit, result *gitops.Preview) (reasons []refusal.Reason, _ error) {
	if edit.Operation != turn.Pull {
		return nil, nil
	}
	renamedFrom := edit.Change.Merge.RenamedFrom
	for _, name := range slices.Sorted(maps.Keys(renamedFrom)) {
		before, _ := result.Before.Pack.Profile(renamedFrom[name])
		after, _ := result.After.Pack.Profile(name)
		broken, err := p.settingBreaks(ctx, result.Before, before, after)
		if err != nil {
			return nil, err
		}
		reasons = append(reasons, broken...)
	}
	return reasons, nil
}
