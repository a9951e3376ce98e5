package skills

import (
	"strings"
	"unicode/utf8"

	"amux/skills/internal/frontmatter"
)

// A Skill is what an agent is told about a Skill before it opens it.
type Skill struct {
	Name        Name   `json:"name"`
	Description string `json:"description"`
	Scripts     bool   `json:"scripts,omitempty"` // it has scripts/ or an executable file
}

func (s *Skill) name() Name { return s.Name }

// The warnings of the Contract.
const (
	FrontMatterRecovered WarningCode = "front_matter_recovered"
	NameMismatch         WarningCode = "name_mismatch"
	LongDescription      WarningCode = "long_description"
	DeadLink             WarningCode = "dead_link"
	NotUTF8              WarningCode = "not_utf8"
	IgnoredFile          WarningCode = "ignored_file"
)

// checkSkill checks a Skill of a Pack.
func (c *checker) checkSkill(name Name) *Skill {
	if name == amuxSkillName {
		c.fail(string(SkillUnit(name)), 0, "the name %s belongs to amux's own Skill; rename the folder", name)
	}
	return c.readSkill(name)
}

func (c *checker) readSkill(name Name) *Skill {
	unit := SkillUnit(name)
	files := c.scan(string(unit))
	skill := &Skill{Name: name, Scripts: files.executable || files.hasScripts()}
	file := unit.file(skillFile)
	size, ok := c.require(files, file, "create it with a name and a description in its front matter, or remove the folder")
	if !ok {
		return skill
	}
	data, ok := c.read(file, size)
	if !ok {
		return skill
	}
	doc, err := frontmatter.Parse(data)
	if err != nil {
		c.fail(file, 1, `%v; the file must start with the lines "---", "name: %s", "description: what it does and when to use it" and "---"`, err, name)
		return skill
	}
	skill.Description = doc.Text("description")
	if skill.Description == "" {
		c.fail(file, max(doc.Line("description"), 1), `the front matter has no description; write "description: what it does and when to use it", with the key in lower case and a plain colon and space after it`)
		return skill
	}

	if !utf8.Valid(data) {
		c.warn(NotUTF8, file, "line %d is not UTF-8, so agents will misread it and no patch can change the file; save it as UTF-8", firstBinaryLine(data))
	}
	if doc.Recovered {
		c.warn(FrontMatterRecovered, file, `the front matter is not valid YAML, so it was read field by field and other tools may skip it; put quotes around values that hold ": " or span lines`)
	}
	if declared := doc.Text("name"); declared == "" {
		c.warn(NameMismatch, file, `the front matter has no name, so the folder's is used; add "name: %s"`, name)
	} else if declared != string(name) {
		c.warn(NameMismatch, file, `the front matter's name is %.80q, but the folder's is used; write "name: %s"`, declared, name)
	}
	if length := utf8.RuneCountInString(skill.Description); length > longDescription {
		c.warn(LongDescription, file, "the description has %d characters, and some agents drop a Skill with more than %d; shorten it", length, longDescription)
	}
	if !c.ignoreLinks {
		c.checkLinks(files, file, doc.Body)
	}
	return skill
}

func (f *folder) hasScripts() bool {
	for name := range f.sizes {
		if strings.HasPrefix(strings.ToLower(name[len(f.dir):]), "/scripts/") {
			return true
		}
	}
	return false
}
