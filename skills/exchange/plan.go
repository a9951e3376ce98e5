package exchange

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"amux/skills"
)

// A Library is the Pack that a Collection would go into.
type Library struct {
	FS     fs.FS
	Pack   *skills.Pack
	Models []string // that a configured agent offers
}

// A Plan is what a Collection would bring to a Library.
type Plan struct {
	Files    skills.Files // whole Units
	Experts  []Expert
	Skills   []skills.Name
	Skipped  []Skip
	Warnings []skills.Warning
}

// An Expert is one that a Plan writes, and the part of the Source that it is made of.
type Expert struct {
	Name skills.Name
	Part
}

// A Part is what one expert takes from a Source.
type Part struct {
	// Subagent names the subagent that the Profile is made from. If it is empty, the expert keeps
	// its own Profile and takes every Skill.
	Subagent skills.Name `json:"subagent,omitempty"`
	// Skills lists the expert's Skills that came from the Source.
	Skills []skills.Name `json:"skills,omitempty"`
}

// A planner builds a Plan.
type planner struct {
	Plan

	into  Library
	taken map[string]bool // the folded paths of what is in profiles/ and skills/
	// sourced holds the Skills that will match the Source once the Plan is applied.
	sourced map[skills.Name]bool
	labels  skills.Labelling
}

func newPlanner(into Library) (*planner, error) {
	p := &planner{Plan: Plan{Files: skills.Files{}}, into: into, taken: map[string]bool{}, sourced: map[skills.Name]bool{}, labels: into.Pack.Labelling()}
	for _, dir := range []string{"profiles", "skills"} {
		entries, err := fs.ReadDir(into.FS, dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			p.taken[skills.Fold(path.Join(dir, entry.Name()))] = true
		}
	}
	return p, nil
}

// Add plans to add every Skill and subagent whose name is free in the library. If as is set,
// it also adds an expert of that name which uses the Skills.
func (c *Collection) Add(into Library, as skills.Name) (Plan, error) {
	p, err := newPlanner(into)
	if err != nil {
		return Plan{}, err
	}
	for _, it := range c.skills {
		switch {
		case it.fault != nil:
			p.Skipped = append(p.Skipped, *it.fault)
		case p.claim(skills.SkillUnit(it.name)):
			p.putSkill(it)
		case p.matches(it):
			p.Skipped = append(p.Skipped, Skip{it.path, fmt.Sprintf("the library already has the Skill %s, with the same files", it.name)})
		default:
			p.Skipped = append(p.Skipped, Skip{it.path, fmt.Sprintf("the library already has another Skill named %s; rename the folder to have both", it.name)})
		}
	}
	for _, it := range c.subagents {
		switch {
		case it.fault != nil:
			p.Skipped = append(p.Skipped, *it.fault)
		case p.claim(skills.ProfileUnit(it.name)):
			p.putExpert(it.name, it, profileOnlyKeys{})
		default:
			p.Skipped = append(p.Skipped, Skip{it.path, fmt.Sprintf("the library already has local/%s; to replace it, send /follow local/%[1]s SOURCE in a chat", it.name)})
		}
	}
	for _, it := range c.unreadable {
		p.Skipped = append(p.Skipped, *it.fault)
	}
	if as != "" {
		err = p.putUser(as, c.name)
	}
	return p.finish(), err
}

// claim takes a Unit's name, if that is free.
func (p *planner) claim(unit skills.Unit) bool {
	key := skills.Fold(string(unit))
	free := !p.taken[key]
	p.taken[key] = true
	return free
}

// matches reports whether the library has a Skill just as the Source does.
func (p *planner) matches(it *item) bool {
	files, err := skills.ReadUnits(p.into.FS, skills.SkillUnit(it.name))
	if err != nil || !maps.EqualFunc(files, it.files, sameFile) {
		return false
	}
	p.sourced[it.name] = true
	return true
}

func sameFile(a, b skills.File) bool {
	return a.Executable == b.Executable && bytes.Equal(a.Data, b.Data)
}

func (p *planner) putSkill(it *item) {
	maps.Copy(p.Files, it.files)
	p.sourced[it.name] = true
	p.Skills = append(p.Skills, it.name)
	p.Skipped = append(p.Skipped, it.omitted...)
	p.Warnings = append(p.Warnings, it.warnings...)
}

// putExpert makes an expert of a subagent, once its Skills have been put.
func (p *planner) putExpert(name skills.Name, it *item, kept profileOnlyKeys) {
	unit, from := skills.ProfileUnit(name), it.subagent
	written := profile{Description: from.description, profileOnlyKeys: kept}
	part := Part{Subagent: it.name}
	for _, w := range it.warnings {
		w.Path = string(unit)
		p.Warnings = append(p.Warnings, w)
	}
	for _, listed := range from.skills {
		skill := skillName(listed)
		switch _, inLibrary := p.into.Pack.Skill(skill); {
		case slices.Contains(written.Skills, skill):
		case p.withholds(skill, name):
			p.Warnings = append(p.Warnings, warning(SkillMissing, unit, "it lists the Skill %s, which is confidential in this library", skill))
		case p.sourced[skill]:
			written.Skills, part.Skills = append(written.Skills, skill), append(part.Skills, skill)
		case inLibrary:
			written.Skills = append(written.Skills, skill)
		default:
			p.Warnings = append(p.Warnings, warning(SkillMissing, unit, "it lists the Skill %.80q, which is neither in this import nor in the library", listed))
		}
	}
	if slices.Contains(p.into.Models, from.model) {
		written.Models = []string{from.model}
	} else if from.model != "" && from.model != "inherit" {
		p.Warnings = append(p.Warnings, warning(ModelDropped, unit, "no configured agent lists the model %.80q, so it runs on any", from.model))
	}
	maps.Copy(p.Files, written.files(name, from.body))
	p.Experts = append(p.Experts, Expert{name, part})
}

// withholds reports whether a Skill of the library has a label that the expert lacks.
func (p *planner) withholds(skill, expert skills.Name) bool {
	return !p.labels[skills.ProfileUnit(expert)].Covers(p.labels[skills.SkillUnit(skill)])
}

// usable lists the Source's Skills that the expert may use.
func (p *planner) usable(expert skills.Name) []skills.Name {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.sourced)), func(skill skills.Name) bool { return p.withholds(skill, expert) })
}

// skillName reads an entry of a subagent's skills, which may begin with its plugin's name and a colon.
func skillName(listed string) skills.Name {
	name, _ := skills.NameFrom(listed[strings.LastIndexByte(listed, ':')+1:])
	return name
}

const userPrompt = `Before you answer, look at your Skills. If one fits the request, read it and follow it.
If none does, say so, and answer as well as you can.
`

// putUser adds an expert that uses all of the Source's Skills.
func (p *planner) putUser(name skills.Name, source string) error {
	used := p.usable(name)
	switch {
	case !p.claim(skills.ProfileUnit(name)):
		return fmt.Errorf("the library or the source already has an expert named %s; give --as another name", name)
	case len(used) == 0:
		return fmt.Errorf("no Skill would be imported for local/%s to use; import without --as to see why", name)
	}
	written := profile{Description: fmt.Sprintf("Works with the Skills from %q.", source), Skills: used}
	maps.Copy(p.Files, written.files(name, []byte(userPrompt)))
	p.Experts = append(p.Experts, Expert{name, Part{Skills: used}})
	return nil
}

func (p *planner) finish() Plan {
	slices.Sort(p.Skills)
	slices.SortFunc(p.Experts, func(a, b Expert) int { return strings.Compare(string(a.Name), string(b.Name)) })
	slices.SortStableFunc(p.Skipped, func(a, b Skip) int { return strings.Compare(a.Path, b.Path) })
	return p.Plan
}
