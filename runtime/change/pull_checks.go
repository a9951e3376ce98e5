package change

import (
	"context"
	"fmt"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/skills"
)

// nameChanges returns what e does to names, if it is a pull.
func (e Edit) nameChanges() []gitops.NameChange {
	if e.Change.Merge == nil {
		return nil
	}
	return e.Change.Merge.Names
}

// frees reports whether e is a pull that takes a name from its expert. Any that has it afterwards is another.
func (e Edit) frees(name skills.Name) bool {
	return slices.ContainsFunc(e.nameChanges(), func(c gitops.NameChange) bool { return c.Frees() && c.From == name })
}

// removalBreaks lists what a pull would break by removing or renaming experts. No other edit
// can do that but a retirement or a rename, which knows its expert and checks it itself.
func (p *Pipeline) removalBreaks(edit Edit, result *gitops.Preview) (reasons []refusal.Reason) {
	var added []skills.Profile
	for _, unit := range result.Units {
		name, _ := unit.Profile()
		renamed := slices.ContainsFunc(edit.nameChanges(), func(c gitops.NameChange) bool { return c.From != "" && c.To == name })
		if after, ok := result.After.Pack.Profile(name); ok && !renamed && (!exists(result.Before, unit) || edit.frees(name)) {
			added = append(added, after)
		}
	}
	for _, change := range edit.nameChanges() {
		if !change.Frees() {
			continue
		}
		gone, _ := result.Before.Pack.Profile(change.From)
		reasons = append(reasons, p.Deployment.Dependents(change.From.Local())...)
		keepsLabels := func(heir skills.Profile) bool { return skills.Labels(heir.Labels).Covers(gone.Labels) }
		heirs := added // git may not recognise an expert that was much changed too
		if heir, renamed := result.After.Pack.Profile(change.To); renamed {
			heirs = []skills.Profile{heir}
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
	for _, change := range edit.nameChanges() {
		if !change.Frees() || change.To == "" {
			continue
		}
		before, _ := result.Before.Pack.Profile(change.From)
		after, _ := result.After.Pack.Profile(change.To)
		broken, err := p.settingBreaks(ctx, result.Before, before, after)
		if err != nil {
			return nil, err
		}
		reasons = append(reasons, broken...)
	}
	return reasons, nil
}

// pulledNames warns of each name that a pull passes from one expert to another, which a diff shows as an edit.
func (e Edit) pulledNames() (warnings []skills.Warning) {
	for _, change := range e.nameChanges() {
		taken := slices.ContainsFunc(e.nameChanges(), func(c gitops.NameChange) bool { return c.To == change.From })
		if !change.Frees() || !taken {
			continue
		}
		fate := "is retired"
		if change.To != "" {
			fate = "becomes " + change.To.Local().String()
		}
		warnings = append(warnings, skills.Warning{Code: nameReused, Path: string(skills.ProfileUnit(change.From)), Message: fmt.Sprintf(
			"today's %s %s, and another expert takes the name, with none of its settings or history", change.From.Local(), fate)})
	}
	return warnings
}
