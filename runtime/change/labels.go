package change

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// checkReadAccess refuses an edit whose author may not read its experts. It also has each
// Unit that the patch names checked before it is read, since a patch's errors quote lines.
func (p *Pipeline) checkReadAccess(ctx context.Context, caller turn.Caller, base *gitops.View, edit *Edit) error {
	labelling, author := base.Pack.Labelling(), edit.Author
	edit.Change.Visit = func(unit skills.Unit) error { return author.MayRead(caller, labelling[unit]) }
	builtin, err := experts.ViewAt(ctx, p.Library, skills.Builtin, "")
	if err != nil {
		return err
	}
	source := builtin.Labels(experts.UnitsOf(builtin.View, edit.Source.Name)...)
	if edit.Source.Namespace == skills.Local {
		source = labelling.Of(experts.UnitsOf(base, edit.Source.Name)...)
	}
	own := slices.Concat(experts.UnitsOf(base, edit.Target.Name), edit.Also.Units(base))
	return author.MayRead(caller, labelling.Of(own...).With(source))
}

// units returns the Units that e changes, and those of its experts.
func (e Edit) units(result *gitops.Preview) []skills.Unit {
	return slices.Concat(experts.UnitsOf(result.After, e.Target.Name), e.Also.Units(result.After), result.Units)
}

// mayShow refuses a result that involves what its author may not read, or what this chat may not see.
func (e Edit) mayShow(caller turn.Caller, result *gitops.Preview) error {
	units := e.units(result)
	if e.rules.wholeLibrary {
		units = slices.AppendSeq(units, maps.Keys(result.After.Pack.Labelling()))
	}
	if err := e.Author.MayRead(caller, result.Before.Pack.Labelling().Of(units...)); err != nil {
		return err
	}
	return caller.MaySee(result.After.Pack.Labelling().Of(units...))
}

// Confidential reports whether anything that p involves would carry a label.
func (p *Proposal) Confidential() bool {
	return len(p.Result.After.Pack.Labelling().Of(p.units(p.Result)...)) > 0
}

// leaks lists the ways in which e would make something less confidential, or would
// make an expert confidential without giving it the label.
func (e Edit) leaks(result *gitops.Preview) (reasons []refusal.Reason) {
	add := func(format string, args ...any) {
		reasons = append(reasons, refusal.Reason{Kind: refusal.Labels, Message: fmt.Sprintf(format, args...)})
	}
	before, after := result.Before.Pack.Labelling(), result.After.Pack.Labelling()
	for _, unit := range result.Units {
		name, isProfile := unit.Profile()
		lost, missing := before[unit].Without(after[unit]), e.Author.Knows.Without(after[unit])
		if isProfile && (!exists(result.After, unit) || frees(e.rules.names, name)) {
			lost = nil // labels outlast a rename and a retirement
		}
		switch {
		case isProfile && len(lost) > 0:
			add("%s would lose the label %s; keep it", name.Local(), lost)
		case len(missing) > 0 && len(lost) == 0 && exists(result.After, unit):
			add("%s does not carry the label %s, and the author of this change has read what does; "+
				"make the change in a /new Session", unit, missing)
		}
		if !isProfile {
			continue
		}
		kept, _ := result.Before.Pack.Profile(name)
		for _, skill := range kept.Skills {
			unit := skills.SkillUnit(skill)
			if freed := before[unit].Without(after[unit]).Without(lost); len(freed) > 0 && exists(result.After, unit) {
				add("%s would lose the label %s once %s no longer uses it; delete the Skill too", unit, freed, name.Local())
			}
		}
	}
	if e.Source.Namespace == skills.Local {
		source := before.Of(experts.UnitsOf(result.Before, e.Source.Name)...)
		if lost := source.Without(after[skills.ProfileUnit(e.Target.Name)]); len(lost) > 0 {
			add("%s would be a copy of %s without the label %s; add it to the labels of %[2]s first", e.Target, e.Source, lost)
		}
	}
	if len(after) == 0 {
		return reasons
	}
	for _, profile := range result.After.Pack.Profiles() {
		had := before.Of(experts.UnitsOf(result.Before, e.startsAs(profile.Name))...)
		if gained := after.Of(profile.Units()...).Without(had.With(profile.Labels)); len(gained) > 0 {
			add("%s would use a Skill that is labelled %s, and does not carry that label; "+
				"label it too, or give it a Skill of its own", profile.Name.Local(), gained)
		}
	}
	return reasons
}

func exists(view *gitops.View, unit skills.Unit) bool {
	if name, isSkill := unit.Skill(); isSkill {
		_, ok := view.Pack.Skill(name)
		return ok
	}
	name, isProfile := unit.Profile()
	_, ok := view.Pack.Profile(name)
	return ok || !isProfile
}

// liftedLabels lists what restored holds without a label that it was given later. An expert
// also answers for the labels of the one that has its name in current.
func liftedLabels(later skills.Labelling, current, restored *gitops.View) (reasons []refusal.Reason) {
	due := skills.Labelling{}
	maps.Copy(due, later)
	for _, profile := range current.Pack.Profiles() {
		unit := skills.ProfileUnit(profile.Name)
		due[unit] = due[unit].With(profile.Labels)
	}
	carried := restored.Pack.Labelling()
	for _, unit := range slices.Sorted(maps.Keys(due)) {
		if lost := due[unit].Without(carried[unit]); len(lost) > 0 && exists(restored, unit) {
			reasons = append(reasons,
				refusal.Reason{Kind: refusal.Labels, Message: fmt.Sprintf("%s would lose the label %s", unit, lost)})
		}
	}
	return reasons
}
