package interop

import (
	"bytes"
	"maps"
	"path"
	"slices"

	"amux/skills"
)

// A Wanted is a Profile or a Skill of the library, whose present version is asked of its Source.
type Wanted struct {
	Unit skills.Unit
	Name skills.Name  // that it has in the Source
	Base skills.Files // what was last taken
	// Alone says that an expert brings no new Skill with it.
	Alone bool
	// Within, if set, is the part of the Source that it was taken from. What has its name elsewhere is
	// another, unless it is much like Base.
	Within string
	// Anywhere says that this part is not known, so that of several with its name, the one like Base is meant.
	Anywhere bool
}

// A Version is what a Source has now of one Profile or Skill, as the library would store it.
type Version struct {
	Path  string       // in the Source
	Files skills.Files // of the Unit
	// Shadowed says that its name alone would find another, and Moved that it has left the Wanted's Within.
	Shadowed, Moved bool
	// Skills are the files of the Skills that an expert lists, and that the library lacks.
	// SkillNames gives the name that each has in the Source.
	Skills     skills.Files
	SkillNames map[skills.Unit]skills.Name
	// Subagents is as in a Plan.
	Subagents map[skills.Name]string
	// Labels are those that the Source gives an expert.
	Labels skills.Labels
	// Fault says why it cannot be taken. If that is a key, Files still has it.
	Fault    *Skip
	Skipped  []Skip
	Warnings []skills.Warning
}

// Versions returns a function that finds the Version of a Unit, if the Source has one.
func (c *Collection) Versions(into Library) (func(Wanted) (Version, bool), error) {
	shared, err := newPlanner(into)
	return func(w Wanted) (Version, bool) {
		it := c.find(w)
		switch {
		case it == nil:
			return Version{}, false
		case it.shadowed:
			own := *it
			it, own.fault = &own, nil
		case it.fault != nil:
			return Version{Path: it.path, Fault: it.fault}, true
		}
		p := *shared
		p.Plan, p.sourced = emptyPlan(), map[skills.Name]bool{}
		return p.version(c, it.renamed(skills.Name(path.Base(string(w.Unit)))), w), true
	}, err
}

func (c *Collection) find(w Wanted) *item {
	items := c.experts
	if _, isSkill := w.Unit.Skill(); isSkill {
		items = c.skills
	}
	first := best(items, w.Name)
	if first == nil {
		at := slices.IndexFunc(items, func(it *item) bool { return it.answersTo(w.Name) })
		if at < 0 {
			return nil
		}
		first = items[at]
	}
	if w.Within == "" && !w.Anywhere {
		return first
	}
	namesakes := slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return it == first || !it.answersTo(w.Name) })
	namesakes = slices.Insert(namesakes, 0, first)
	if at := slices.IndexFunc(namesakes, w.holds); at >= 0 && !w.Anywhere {
		return namesakes[at]
	} else if at := slices.IndexFunc(namesakes, w.isLike); at >= 0 {
		return namesakes[at]
	} else if w.Anywhere {
		return first
	}
	return nil
}

func (w Wanted) holds(it *item) bool { return within(it.path, path.Clean(w.Within)) }

// isLike reports whether an item's SKILL.md or prompt shares half of its text with Base's, as git asks of a renamed file.
func (w Wanted) isLike(it *item) bool {
	main := promptFile
	if _, isSkill := w.Unit.Skill(); isSkill {
		main = skillFile
	}
	was, is := w.Base[path.Join(string(w.Unit), main)].Data, it.files[path.Join(string(it.unit()), main)].Data
	if it.subagent != nil {
		is = it.subagent.body
	}
	lines, shared := map[string]int{}, 0
	for line := range bytes.Lines(was) {
		lines[string(line)]++
	}
	for line := range bytes.Lines(is) {
		if lines[string(line)]--; lines[string(line)] >= 0 {
			shared += len(line)
		}
	}
	return 2*shared > max(len(was), len(is))
}

// AskedFor returns the Skills that were asked for by name.
func (c *Collection) AskedFor() (names []skills.Name) {
	for _, it := range c.skills {
		if c.askedFor(it) {
			names = append(names, it.name)
		}
	}
	return names
}

func (p *planner) version(c *Collection, it *item, w Wanted) Version {
	clean := p.withoutUnsafeFiles(it)
	v := Version{Path: it.path, Fault: clean.fault, Files: skills.Files{}, Skills: skills.Files{}}
	v.SkillNames, v.Shadowed, v.Moved = map[skills.Unit]skills.Name{}, it.shadowed, !w.holds(it)
	if clean.fault != nil {
		clean = it
	}
	for name, file := range it.files { // a file that is left out stays as it was last taken
		if kept, ok := clean.files[name]; ok && kept.Equal(file) {
			continue
		}
		delete(clean.files, name)
		if was, ok := w.Base[name]; ok {
			clean.files[name] = was
		}
	}
	if _, isSkill := w.Unit.Skill(); isSkill {
		p.putFiles(clean)
	} else {
		p.putExpertVersion(c, clean, w)
	}
	for name, file := range p.Files {
		if unit, _ := skills.UnitOf(name); unit == w.Unit {
			v.Files[name] = file
		} else {
			v.Skills[name], v.SkillNames[unit] = file, skills.Name(path.Base(string(unit)))
		}
	}
	if v.Subagents = p.Subagents; it.profile != nil {
		v.Labels = it.profile.Labels
	}
	if manifest := ManifestOf(w.Unit); manifest != "" {
		v.Files[manifest] = withOwnKeys(v.Files[manifest], w.Base[manifest], it)
	}
	if v.Fault != nil {
		p.Skipped = append(p.Skipped, *v.Fault)
	}
	p.hideKeys()
	if v.Fault != nil {
		v.Fault, p.Skipped = &p.Skipped[len(p.Skipped)-1], nil
	}
	// The import has said these, and they need not be true of the library's version.
	v.Skipped, v.Warnings = p.Skipped, slices.DeleteFunc(p.Warnings, func(w skills.Warning) bool {
		return w.Code == warnRenamed || w.Code == warnToolsDropped
	})
	return v
}

func (p *planner) putExpertVersion(c *Collection, it *item, w Wanted) {
	for _, name := range it.skillNames() {
		skill := best(c.skills, name)
		if skill == nil || w.Alone || p.taken[skills.Fold(string(skill.unit()))] {
			continue
		} else if skill = p.withoutUnsafeFiles(skill); skill.fault != nil {
			p.Skipped = append(p.Skipped, *skill.fault)
		} else {
			p.putSkill(skill)
		}
	}
	// What the library has accepted does not depend on this home's agents.
	own, _ := p.into.Pack.Profile(it.name)
	p.into.Models, p.delegated = slices.Concat(p.into.Models, own.Models), own.Delegates
	p.putExpert(it, profileOnlyKeys{})
}

// IsOwnExpert reports whether these are the files of an expert that an import made up to use its Skills.
func IsOwnExpert(files skills.Files) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(files)), func(name string) bool {
		return path.Base(name) == promptFile && string(files[name].Data) == skillsExpertPrompt
	})
}

// outdatedLinks warns of the paths in files that name a Skill's folder as the Source does, where the library's differs.
func (c *Collection) outdatedLinks(files skills.Files) []skills.Warning {
	renamed := map[string]skills.Name{}
	for _, it := range c.skills {
		if _, taken := files[path.Join(string(it.unit()), skillFile)]; taken && !genericFolder.MatchString(path.Base(it.path)) {
			renamed[path.Base(it.path)] = it.name
		}
	}
	for _, it := range c.skills {
		delete(renamed, string(it.name))
	}
	delete(renamed, ".")
	return files.OutdatedLinks(renamed)
}
