package interop

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"amux/skills"
	"amux/skills/keyscan"
)

// A Library is the Pack that a Collection would go into.
type Library struct {
	FS     fs.FS
	Pack   *skills.Pack
	Models []string        // that a configured agent offers
	Keys   keyscan.Scanner // finds the files to leave out
	// Imported, if set, reports whether the library's Skill of that name is as it was
	// last taken from the Collection's source.
	Imported func(skills.Name) bool
	// EverImported, if set, reports whether a Unit was once taken from that source, although it may have been edited since.
	EverImported func(skills.Unit) bool
	// Discarded holds the Units of that source that the library has removed or renamed.
	// They are not added again, unless they are asked for by name or a new expert needs them.
	Discarded map[skills.Unit]bool
}

func (l Library) imported(name skills.Name) bool {
	_, exists := l.Pack.Skill(name)
	return exists && l.Imported != nil && l.Imported(name)
}

// cameFromSource reports whether the library's Skill of that name was once taken from the Collection's source.
func (l Library) cameFromSource(name skills.Name) bool {
	return l.EverImported != nil && l.EverImported(skills.SkillUnit(name))
}

// has reports whether the library holds a version of the expert, rather than something else of the same name.
func (l Library) has(it *item) bool {
	own, ok := l.Pack.Profile(it.name)
	return ok && (it.subagent != nil && own.Description == it.subagent.description ||
		it.profile != nil && own.Description == it.profile.Description)
}

// A Plan is what a Collection would bring to a Library.
type Plan struct {
	Files    skills.Files // whole Units
	Experts  []Expert
	Skills   []skills.Name
	Skipped  []Skip
	Warnings []skills.Warning
	// Present says that something is skipped only because the library has it already, perhaps in another version.
	Present bool
	// Subagents has the SHA-256 of the file that each expert is made of, by which an export knows that file again.
	Subagents map[skills.Name]string
}

func emptyPlan() Plan { return Plan{Files: skills.Files{}, Subagents: map[skills.Name]string{}} }

// An Expert is one that a Plan writes, and the part of the Source that it is made of.
type Expert struct {
	Name skills.Name
	Part
}

// A Part is what one expert takes from a Source.
type Part struct {
	// Subagent names the subagent, or the expert of a Pack, that the Profile is made from. If it is
	// empty, the expert keeps its own Profile and takes every Skill.
	Subagent skills.Name `json:"subagent,omitempty"`
	// Skills lists the expert's Skills that came from the Source.
	Skills []skills.Name `json:"skills,omitempty"`
}

// A planner builds a Plan.
type planner struct {
	Plan

	into  Library
	taken map[string]bool // the folded paths of what is in profiles/ and skills/
	// sourced holds the Skills that are the Source's once the Plan is applied.
	sourced   map[skills.Name]bool
	arriving  map[skills.Name]bool // the experts that the Plan adds
	delegated []skills.Ref         // the delegates that the owner has already accepted for the expert that is refreshed
	labels    skills.Labelling
}

func newPlanner(into Library) (*planner, error) {
	p := &planner{
		Plan: emptyPlan(), into: into, labels: into.Pack.Labelling(),
		taken: map[string]bool{}, sourced: map[skills.Name]bool{}, arriving: map[skills.Name]bool{},
	}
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

// Add plans to add every Skill and expert whose name is free in the library. If as is set,
// it also adds an expert of that name which uses the Skills.
func (c *Collection) Add(into Library, as skills.Name) (Plan, error) {
	p, err := newPlanner(into)
	if err != nil {
		return Plan{}, err
	}
	discarded := func(it *item) bool {
		return into.Discarded[it.unit()] && !c.askedFor(it) && !p.taken[skills.Fold(string(it.unit()))]
	}
	needed := map[skills.Name]bool{}
	for _, it := range c.experts {
		if it.fault == nil && !discarded(it) && !p.taken[skills.Fold(string(it.unit()))] {
			for _, name := range it.skillNames() {
				needed[name] = true
			}
		}
	}
	for _, it := range adopt(c.skills, into.cameFromSource) {
		if discarded(it) && !needed[it.name] {
			p.skipDiscarded(it)
		} else {
			p.addSkill(p.withoutUnsafeFiles(it))
		}
	}
	var experts []*item
	for _, it := range c.experts {
		switch {
		case it.fault != nil:
			p.Skipped = append(p.Skipped, *it.fault)
		case discarded(it):
			p.skipDiscarded(it)
		case it.doubt != "" && !c.askedFor(it):
			p.skip(it, "looks like %s, and not like a subagent; if it is one, name it with --only", it.doubt)
		case into.EverImported != nil && into.EverImported(it.unit()):
			p.Present = true
			p.skip(it, "the library already has local/%s; to preview merging the source's changes, add --update", it.name)
		case !p.claim(it.unit()):
			p.Present = p.Present || p.into.has(it)
			p.skip(it, "the library already has local/%s; to replace it, send /follow local/%[1]s SOURCE in a chat", it.name)
		default:
			if it = p.withoutUnsafeFiles(it); it.fault != nil {
				p.Skipped = append(p.Skipped, *it.fault)
			} else {
				experts, p.arriving[it.name] = append(experts, it), true
			}
		}
	}
	for _, it := range experts {
		p.putExpert(it, profileOnlyKeys{})
	}
	for _, it := range c.unreadable {
		p.Skipped = append(p.Skipped, *it.fault)
	}
	if as != "" {
		err = p.putSkillsExpert(as)
	}
	p.Warnings = append(p.Warnings, c.outdatedLinks(p.Files)...)
	return p.finish(), err
}

func (p *planner) addSkill(it *item) {
	switch {
	case it.fault != nil:
		p.Skipped = append(p.Skipped, *it.fault)
	case p.claim(it.unit()):
		p.putSkill(it)
	case p.matches(it):
		p.Present = true
		p.skip(it, "the library already has the Skill %s, with the same files", it.name)
	case p.into.imported(it.name):
		p.Present = true
		p.sourced[it.name] = true // so an expert that follows the source takes the change at its first update
		p.skip(it, "the Skill %s has changed since it was imported; to preview the update, add --update", it.name)
	case p.into.cameFromSource(it.name):
		p.Present = true
		p.skip(it, "the Skill %s has been edited here; to preview merging the source's changes, add --update", it.name)
	default:
		p.skip(it, "the library already has another Skill named %s; to preview replacing it, "+
			"add --update --only %[1]s --prefer theirs, and to have both, import a renamed copy", it.name)
	}
}

func (p *planner) skipDiscarded(it *item) {
	p.Present = true
	p.skip(it, "it was removed from the library; to have it again, name it with --only")
}

func (p *planner) skip(it *item, format string, args ...any) {
	p.Skipped = append(p.Skipped, Skip{it.path, fmt.Sprintf(format, args...)})
}

func (p *planner) warn(code skills.WarningCode, unit skills.Unit, format string, args ...any) {
	p.Warnings = append(p.Warnings, warning(code, unit, format, args...))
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
	if err != nil || !files.Equal(it.files) {
		return false
	}
	p.sourced[it.name] = true
	p.Skipped = append(p.Skipped, it.dropped...)
	return true
}

func (p *planner) putSkill(it *item) {
	p.putFiles(it)
	p.Skills = append(p.Skills, it.name)
}

func (p *planner) putFiles(skill *item) {
	maps.Copy(p.Files, skill.files)
	p.sourced[skill.name] = true
	p.Skipped = append(append(p.Skipped, skill.omitted...), skill.dropped...)
	p.Warnings = append(p.Warnings, skill.warnings...)
}

// putExpert makes an expert of a subagent or a Profile, once its Skills have been put.
func (p *planner) putExpert(it *item, kept profileOnlyKeys) {
	if it.profile != nil {
		p.Skipped = append(p.Skipped, it.dropped...)
		p.putProfile(it, kept)
		return
	}
	from := it.subagent
	p.Warnings = append(p.Warnings, it.warnings...)
	listed, part := p.pickSkills(it.name, it.skillNames())
	part.Subagent = it.name
	written := profile{Description: from.description, Skills: listed, Export: from.export, profileOnlyKeys: kept}
	p.Subagents[it.name] = digest(from.source)
	if slices.Contains(p.into.Models, from.model) {
		written.Models = []string{from.model}
	} else if from.model != "" && from.model != "inherit" {
		p.warn(warnModelDropped, it.unit(), "no configured agent lists the model %.80q, so it runs on any", from.model)
	}
	maps.Copy(p.Files, written.files(it.name, from.body))
	p.Experts = append(p.Experts, Expert{it.name, part})
}

// pickSkills returns those of the wanted Skills that an expert can have, and a Part with the ones from the Source.
func (p *planner) pickSkills(expert skills.Name, wanted []skills.Name) (listed []skills.Name, part Part) {
	unit := skills.ProfileUnit(expert)
	for _, skill := range wanted {
		switch _, inLibrary := p.into.Pack.Skill(skill); {
		case slices.Contains(listed, skill):
		case p.withholds(skill, expert):
			p.warn(warnSkillMissing, unit, "it lists the Skill %s, which is confidential in this library", skill)
		case p.sourced[skill]:
			listed, part.Skills = append(listed, skill), append(part.Skills, skill)
		case inLibrary:
			listed = append(listed, skill)
		default:
			p.warn(warnSkillMissing, unit,
				"it lists the Skill %q, which is neither in this import nor in the library", skill)
		}
	}
	return listed, part
}

// withholds reports whether a Skill of the library has a label that the expert lacks.
func (p *planner) withholds(skill, expert skills.Name) bool {
	return !p.labels[skills.ProfileUnit(expert)].Covers(p.labels[skills.SkillUnit(skill)])
}

// usable lists the Source's Skills that the expert may use.
func (p *planner) usable(expert skills.Name) []skills.Name {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.sourced)),
		func(skill skills.Name) bool { return p.withholds(skill, expert) })
}

const skillsExpertPrompt = `Before you answer, look at your Skills. If one fits the request, read it and follow it.
If none does, say so, and answer as well as you can.
`

// putSkillsExpert adds an expert that uses all of the Source's Skills.
func (p *planner) putSkillsExpert(name skills.Name) error {
	used := p.usable(name)
	switch {
	case !p.claim(skills.ProfileUnit(name)):
		return fmt.Errorf("the library or the source already has an expert named %s; give --as another name", name)
	case len(used) == 0:
		return fmt.Errorf("no Skill would be imported for local/%s to use; import without --as to see why", name)
	}
	description := "Works with the Skills " + firstFew(used) + "."
	if len(used) == 1 {
		description = "Works with the Skill " + firstFew(used) + "."
	}
	written := profile{Description: description, Skills: used}
	maps.Copy(p.Files, written.files(name, []byte(skillsExpertPrompt)))
	p.Experts = append(p.Experts, Expert{name, Part{Skills: used}})
	return nil
}

func (p *planner) finish() Plan {
	p.hideKeys()
	slices.Sort(p.Skills)
	slices.SortFunc(p.Experts, func(a, b Expert) int { return strings.Compare(string(a.Name), string(b.Name)) })
	slices.SortStableFunc(p.Skipped, func(a, b Skip) int { return strings.Compare(a.Path, b.Path) })
	return p.Plan
}
