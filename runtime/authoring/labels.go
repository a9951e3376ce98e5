package authoring

import (
	"context"
	"fmt"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/turn"
	"amux/skills"
)

// An author is whoever reads or writes source. The zero author is a person.
type author struct {
	model bool
	// cleared are the labels that a model may read, and knows those that it may have.
	cleared, knows skills.Labels
}

// agentOf is the author that a Session's own agent is. It is cleared for nothing.
func agentOf(d *desk) author { return author{model: true, knows: d.state().Read} }

// writing makes a the author of a writer's edits.
func (a author) writing(write writer) writer {
	return func(ctx context.Context, base *gitops.View) (edit, error) {
		edit, err := write(ctx, base)
		edit.author = a
		return edit, err
	}
}

func (a author) mayRead(caller turn.Caller, labels skills.Labels) error {
	switch {
	case !a.model || a.cleared.Covers(labels):
		return caller.MaySee(labels)
	case len(a.cleared) > 0:
		return refusal.New(refusal.ForbiddenPath, "That belongs to another confidential expert. Keep to this expert and its own Skills.")
	}
	return refusal.New(refusal.DelegationRequired, "That is a confidential expert, or one of its Skills, so it cannot be read, changed or shared here. "+
		"To change that expert, delegate: call task_run with profile_ref %s, the expert in target_ref, and the owner's request in prompt.", AuthorChild)
}

// unitsOf returns an expert's Units, or none if the Pack lacks it.
func unitsOf(view *gitops.View, name skills.Name) []skills.Unit {
	if profile, ok := view.Pack.Profile(name); ok {
		return profile.Units()
	}
	return nil
}

// screen refuses an edit whose author may not read its target. It also has each
// Unit that the patch names checked before it is read, since a patch's errors quote lines.
func (e *Editor) screen(ctx context.Context, caller turn.Caller, base *gitops.View, edit *edit) error {
	labelling, author := base.Pack.Labelling(), edit.author
	edit.change.Visit = func(unit skills.Unit) error { return author.mayRead(caller, labelling[unit]) }
	builtin, err := e.packAt(ctx, skills.Builtin, "")
	if err != nil {
		return err
	}
	source := builtin.labels(unitsOf(builtin.View, edit.source.Name)...)
	return author.mayRead(caller, labelling.Of(unitsOf(base, edit.target.Name)...).With(source))
}

// drawsOn returns the Units that an edit changes, and those of its target.
func (edit edit) drawsOn(result *gitops.Preview) []skills.Unit {
	return append(unitsOf(result.After, edit.target.Name), result.Units...)
}

// mayShow refuses a result that draws on what its author may not read, or that this chat may not see.
func (edit edit) mayShow(caller turn.Caller, result *gitops.Preview) error {
	units := edit.drawsOn(result)
	if err := edit.author.mayRead(caller, result.Before.Pack.Labelling().Of(units...)); err != nil {
		return err
	}
	return caller.MaySee(result.After.Pack.Labelling().Of(units...))
}

// lendable reports whether p is a patch that the Session's agent did not write,
// and may be given. Text that is about to become confidential may not.
func (p *proposal) lendable() bool {
	return (!p.byAgent || p.afresh) && p.change.Patch != "" && len(p.result.After.Pack.Labelling().Of(p.drawsOn(p.result)...)) == 0
}

// leaks lists the ways in which an edit would make something less confidential,
// or make an expert confidential that does not say so.
func (edit edit) leaks(result *gitops.Preview) (reasons []refusal.Reason) {
	add := func(format string, args ...any) {
		reasons = append(reasons, refusal.Reason{Kind: refusal.Labels, Message: fmt.Sprintf(format, args...)})
	}
	before, after := result.Before.Pack.Labelling(), result.After.Pack.Labelling()
	for _, unit := range result.Units {
		name, isProfile := unit.Profile()
		lost, missing := before[unit].Without(after[unit]), edit.author.knows.Without(after[unit])
		switch {
		case isProfile && len(lost) > 0:
			add("%s would lose the label %s; keep it", local(name), lost)
		case len(missing) > 0 && len(lost) == 0 && holds(result.After, unit):
			add("%s does not carry the label %s, and the author of this change has read what does; make the change in a /new Session", unit, missing)
		}
		if !isProfile {
			continue
		}
		kept, _ := result.Before.Pack.Profile(name)
		for _, skill := range kept.Skills {
			unit := skills.SkillUnit(skill)
			if freed := before[unit].Without(after[unit]).Without(lost); len(freed) > 0 && holds(result.After, unit) {
				add("%s would lose the label %s once %s no longer uses it; delete the Skill too", unit, freed, local(name))
			}
		}
	}
	if len(after) == 0 {
		return reasons
	}
	for _, profile := range result.After.Pack.Profiles() {
		had := before.Of(unitsOf(result.Before, profile.Name)...)
		if gained := after.Of(profile.Units()...).Without(had.With(profile.Labels)); len(gained) > 0 {
			add("%s would use a Skill that is labelled %s, and does not carry that label; label it too, or give it a Skill of its own", local(profile.Name), gained)
		}
	}
	return reasons
}

func holds(view *gitops.View, unit skills.Unit) bool {
	if name, isSkill := unit.Skill(); isSkill {
		_, exists := view.Pack.Skill(name)
		return exists
	}
	return true
}

func local(name skills.Name) skills.Ref { return skills.Ref{Namespace: skills.Local, Name: name} }

// published returns the expert that a candidate is a version of. Any other is its own.
func published(expert skills.Ref) skills.Ref {
	if expert.Namespace.IsCandidate() {
		return local(expert.Name)
	}
	return expert
}

// Admit refuses to let the caller run an expert that is confidential, or has
// since become so. Otherwise the Session counts as having read it, for good.
func (e *Editor) Admit(ctx context.Context, caller turn.Caller, expert *gitops.Snapshot) error {
	now, err := e.packAt(ctx, published(expert.Ref).Namespace, "")
	if err != nil {
		return err
	}
	labels := now.labels(expert.Profile.Units()...).With(expert.Labels)
	if err := caller.MaySee(labels); err != nil {
		return err
	}
	d := e.desk(caller.Session)
	read := d.state().Read
	if caller.Task() == "" && caller.MaySee(read) != nil {
		return refusal.New(refusal.NotAuthorized, "This Session has read something confidential, so it answers only an owner, in private. An owner can send /new.")
	}
	if read.Covers(labels) {
		return nil
	}
	return d.step(ctx, func(s *consent.State) { s.Read = s.Read.With(labels) })
}
