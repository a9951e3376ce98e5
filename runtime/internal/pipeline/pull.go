package pipeline

import (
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
		if len(added) > 0 && !slices.ContainsFunc(added, keepsLabels) {
			reasons = append(reasons, reason(refusal.Labels, gone.Name,
				"it is removed, and if one of the new experts is its new name, that lacks the label %s; label it, or first /retire this one", skills.Labels(gone.Labels)))
		}
	}
	return reasons
}
