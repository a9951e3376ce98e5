package interop

import (
	"fmt"
	"path"
	"regexp"

	"amux/skills"
	"amux/skills/internal/frontmatter"
	"amux/skills/shorten"
)

// skill names a Skill, and reads it if it is wanted.
func (r *reader) skill(f folder) *item {
	written, unnamed := f.name, r.namesNoSkill(f)
	var declared string
	if f.main.entry != nil && (unnamed || len(r.only) > 0) {
		declared = r.declaredName(f.main)
	}
	if _, usable := skills.NameFrom(declared); unnamed && usable {
		written = declared
	} else if unnamed {
		written = r.nameAbove(f.dir)
	}
	it := named(f.dir, written, skills.SkillUnit)
	it.alias(f.name)
	it.declare(declared)
	if it.fault != nil || !r.wants(it) {
		return it
	}
	r.readUnit(it, f, skillFile)
	if it.fault != nil && len(f.nested) > 0 {
		it.fault.Reason += ". Besides, " + nestedSkills(f)
	}
	if it.fault != nil {
		return it
	}
	it.declare(declaredName(it.files[path.Join(string(it.unit()), skillFile)].Data))
	if f.main.path != skillFile {
		it.warn(warnRenamed, "its %s is %s here", f.main.path, skillFile)
	}
	if len(f.nested) > 0 {
		it.warn(warnNestedSkills, "%s", nestedSkills(f))
	}
	if found := subagentsIn(it, f); len(found) > 0 {
		it.warn(warnNestedSubagents, "it holds subagents, which count only as its files: %s; "+
			"to import one as an expert, name it with --only", firstFew(found))
	}
	return it
}

// subagentsIn lists a Skill's files that a coding agent would load as subagents. Many a Skill
// has an agents folder of plain prompts, which are none.
func subagentsIn(skill *item, f folder) (found []string) {
	for _, file := range f.files {
		if !isMarkdown(file.path) && !isTOML(file.path) || !agentsFolder.MatchString("/"+file.path) {
			continue
		}
		data := skill.files[path.Join(string(skill.unit()), file.path)].Data
		if doc, err := frontmatter.Parse(data); err == nil && doc.Text("description") != "" || subagentText.Match(data) {
			found = append(found, path.Join(f.dir, file.path))
		}
	}
	return found
}

func nestedSkills(f folder) string {
	return fmt.Sprintf("it holds further Skills, which count only as its files: %s; to import one by itself, "+
		"name it with --only", firstFew(f.nested))
}

// firstFew lists the first few of many names.
func firstFew[T ~string](names []T) string {
	return shorten.List(names, 8)
}

var (
	// genericFolder says what a folder is for, which version it holds, or which tool, but not which Skill.
	genericFolder = regexp.MustCompile(`(?i)^(skills?|src|source|dist|build|out|main|master|latest|current|` +
		`v?\d+(\.\d+)+|v\d+|\.?(claude(-code|-skill)?|codex|agents?))$`)
	// downloadedFolder is what a host's or a browser's download unpacks to.
	downloadedFolder = regexp.MustCompile(`(?i)(-(main|master|v?\d+(\.\d+)+)| \(\d+\))$`)
)

// namesNoSkill reports whether nobody chose a folder's name as that of its Skill.
func (s Source) namesNoSkill(f folder) bool {
	return genericFolder.MatchString(f.name) || downloadedFolder.MatchString(f.name) || f.dir == "." && s.Packaged
}

// nameAbove returns the name of the nearest folder that is not generic, from dir upwards.
func (s Source) nameAbove(dir string) string {
	for dir != "." && genericFolder.MatchString(path.Base(dir)) {
		dir = path.Dir(dir)
	}
	return s.base(dir)
}
