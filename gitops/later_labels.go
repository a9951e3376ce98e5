package gitops

import (
	"context"

	"amux/gitops/refusal"
	"amux/skills"
)

// LaterLabels returns the labels that protect Units of an earlier View of the local Pack because of
// what came after it: those that they have now, and those that they had when they were retired.
// An expert's labels follow it across a rename, and do not pass to another that takes its name.
func (l *Library) LaterLabels(ctx context.Context, then, now *View) (skills.Labelling, error) {
	lineage, err := l.Lineage(ctx, now)
	if err != nil {
		return nil, err
	}
	later := laterLabels{then: then, now: now, lineage: lineage, labelling: skills.Labelling{}}
	for _, profile := range labelledProfiles(now) {
		later.add(profile, lineage.Named(profile.Name))
	}
	since := lineage.position[then.Revision] // from the start, if it is not one of main's
	for i, s := range lineage.spans {
		if s.until == forever || s.until <= since || s.next != none && lineage.spans[s.next].from == s.until {
			continue
		}
		last, err := l.labelledBefore(ctx, lineage, s.until)
		if err != nil {
			return nil, err
		} else if len(last.profiles) == 0 {
			continue
		}
		id := lineage.identity(i)
		name, _ := id.NameAt(last.revision)
		if profile, labelled := last.profiles[name]; labelled {
			later.add(profile, id)
		}
	}
	return later.labelling, nil
}

type laterLabels struct {
	then, now *View
	lineage   *Lineage
	labelling skills.Labelling
}

// add protects what the earlier View holds of a labelled expert.
func (l laterLabels) add(profile skills.Profile, id Identity) {
	protect := func(unit skills.Unit) { l.labelling[unit] = l.labelling[unit].With(profile.Labels) }
	for _, skill := range profile.Skills {
		protect(skills.SkillUnit(skill))
	}
	_, onMain := l.lineage.position[l.then.Revision]
	nameThen, _ := id.NameAt(l.then.Revision)
	for _, s := range id.Spans {
		if onMain && s.Name != nameThen { // off main, any of its names may be the one
			continue
		}
		protect(skills.ProfileUnit(s.Name))
		earlier, _ := l.then.Pack.Profile(s.Name)
		for _, skill := range earlier.Skills {
			if _, kept := l.now.Pack.Skill(skill); !kept {
				protect(skills.SkillUnit(skill))
			}
		}
	}
}

func labelledProfiles(view *View) map[skills.Name]skills.Profile {
	profiles := map[skills.Name]skills.Profile{}
	for unit := range view.Pack.Labelling() {
		if name, ok := unit.Profile(); ok {
			profiles[name], _ = view.Pack.Profile(name)
		}
	}
	return profiles
}

// A labelledRevision holds the labelled Profiles of one revision.
type labelledRevision struct {
	revision Revision
	profiles map[skills.Name]skills.Profile
}

// labelledBefore reads the last revision before a position that keeps the Contract.
func (l *Library) labelledBefore(ctx context.Context, lineage *Lineage, position int) (labelledRevision, error) {
	key := lineage.revisionAt(position)
	if found, ok := l.lineages.labelled.Load(key); ok {
		return found.(labelledRevision), nil
	}
	var found labelledRevision
	for position--; position >= 0 && found.revision == ""; position-- {
		if view, err := l.At(ctx, skills.Local, lineage.revisionAt(position)); err == nil {
			found = labelledRevision{view.Revision, labelledProfiles(view)}
		} else if !refusal.Is(err, refusal.ContractViolation) {
			return found, err
		}
	}
	l.lineages.labelled.Store(key, found)
	return found, nil
}
