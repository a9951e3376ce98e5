package interop

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"amux/skills"
	"amux/skills/yamlfile"
)

// Counterpart returns the Part that an expert takes when it starts to follow this Source. had
// is its Part of the previous Source, if there was one.
func (c *Collection) Counterpart(expert skills.Name, had Part) Part {
	switch {
	case c.oneFile && len(c.experts) == 1 && c.experts[0].name != "":
		had.Subagent = c.experts[0].name
	case !slices.ContainsFunc(c.experts, func(it *item) bool { return it.doubt == "" }) && had.Subagent == "":
		// The Source has only Skills.
	case best(c.experts, expert) != nil, had.Subagent == "" && len(had.Skills) == 0:
		had.Subagent = expert
	}
	return had
}

// Refresh plans to update an expert to the current content of its Part of the Source. It
// replaces a Skill only if the Part lists it, it came from this source, or no other expert uses it.
func (c *Collection) Refresh(into Library, expert skills.Profile, part Part) (Plan, error) {
	p, err := newPlanner(into)
	if err != nil {
		return Plan{}, err
	}
	own, err := skills.ReadUnits(into.FS, skills.ProfileUnit(expert.Name))
	if err != nil {
		return Plan{}, err
	}
	manifest := string(skills.ProfileUnit(expert.Name)) + "/" + profileFile
	found := adopt(c.skills, func(name skills.Name) bool { return slices.Contains(part.Skills, name) || into.imported(name) })
	if part.Subagent == "" {
		if err := p.refreshSkills(found, namesOf(found), expert, part); err != nil {
			return Plan{}, err
		}
		maps.Copy(p.Files, own)
		err := p.relist(manifest, expert, part)
		return p.finish(), err
	}

	it := best(adopt(c.experts, func(name skills.Name) bool { return name == part.Subagent }), part.Subagent)
	if it == nil {
		return Plan{}, fmt.Errorf("it has no subagent named %s; name that subagent's file as the source, or another source",
			part.Subagent)
	} else if it.fault != nil {
		return Plan{}, unusable(it)
	}
	var kept profileOnlyKeys
	err = errors.Join(p.refreshSkills(found, it.skillNames(), expert, part), yaml.Unmarshal(own[manifest].Data, &kept))
	if err != nil {
		return Plan{}, err
	}
	p.delegated = expert.Delegates
	it = it.renamed(expert.Name)
	if clean := p.withoutUnsafeFiles(it); clean.fault == nil { // else the key stays, and the change is refused for it
		it = clean
	} else if clean.fault.Reason == onlyAPointer {
		return Plan{}, unusable(clean)
	}
	p.putExpert(it, kept)
	p.Experts[0].Subagent = part.Subagent
	return p.finish(), nil
}

func namesOf(items []*item) (names []skills.Name) {
	for _, it := range items {
		names = append(names, it.name)
	}
	return names
}

// best returns the item of that name, preferring a usable one, or nil.
func best(items []*item, name skills.Name) (found *item) {
	for _, it := range items {
		if it.name == name && (found == nil || it.fault == nil) {
			found = it
		}
	}
	return found
}

func unusable(it *item) error { return fmt.Errorf("%s: %s", it.fault.Path, it.fault.Reason) }

func (p *planner) refreshSkills(found []*item, names []skills.Name, expert skills.Profile, part Part) error {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		it, unit, followed := best(found, name), skills.SkillUnit(name), slices.Contains(part.Skills, name)
		if it == nil {
			continue
		}
		// If a followed Skill needs a file that holds a key, the key stays, and the pipeline refuses the change.
		if clean := p.withoutUnsafeFiles(it); clean.fault == nil || !followed {
			it = clean
		}
		switch {
		case it.fault != nil && followed:
			return unusable(it)
		case it.fault != nil:
			p.Skipped = append(p.Skipped, *it.fault)
		case p.claim(unit):
			p.putSkill(it)
		case p.matches(it):
		case followed || slices.Equal(p.into.Pack.Users(name), []skills.Name{expert.Name}) || p.into.imported(name):
			p.putSkill(it)
		default:
			p.warn(warnSkillKept, unit, "the library has a Skill of this name that is not the source's, and keeps it")
		}
	}
	return nil
}

// relist updates an expert's list of Skills: it drops those that the Source no longer has, and
// adds the new ones.
func (p *planner) relist(manifest string, expert skills.Profile, part Part) error {
	sourced := p.usable(expert.Name)
	if len(sourced) == 0 {
		return errors.New("it has no Skill that can be taken; mend it, or name another source")
	}
	p.Experts = []Expert{{expert.Name, Part{Skills: sourced}}}
	listed := slices.DeleteFunc(slices.Clone(expert.Skills), func(name skills.Name) bool {
		return slices.Contains(part.Skills, name) && !p.sourced[name]
	})
	for _, name := range sourced {
		if !slices.Contains(listed, name) {
			listed = append(listed, name)
		}
	}
	if slices.Equal(listed, expert.Skills) {
		return nil
	}
	file, err := yamlfile.Edit(p.Files[manifest].Data)
	if err != nil {
		return err
	}
	if err := file.Set(listed, "skills"); err != nil {
		return err
	}
	data, err := file.Bytes()
	p.Files[manifest] = skills.File{Data: data}
	return err
}
