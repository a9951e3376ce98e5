package skills

import (
	"bytes"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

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
		c.fail(file, 1, `%v; the file must start with the lines "---", "name: %s", `+
			`"description: what it does and when to use it" and "---"`, err, name)
		return skill
	}
	skill.Description = doc.Text("description")
	if skill.Description == "" {
		c.fail(file, max(doc.Line("description"), 1), `the front matter has no description; write "description: what it does `+
			`and when to use it", with the key in lower case and a plain colon and space after it`)
		return skill
	}

	if !utf8.Valid(data) {
		c.warn(NotUTF8, file, "line %d is not UTF-8, so agents will misread it and no patch can change the file; "+
			"save it as UTF-8", firstBinaryLine(data))
	}
	if doc.Recovered {
		c.warn(FrontMatterRecovered, file, `the front matter is not valid YAML, `+
			`so it was read field by field and other tools may skip it; put quotes around values that hold ": " or span lines`)
	}
	if declared := doc.Text("name"); declared == "" {
		c.warn(NameMismatch, file, `the front matter has no name, so the folder's is used; add "name: %s"`, name)
	} else if declared != string(name) {
		c.warn(NameMismatch, file, `the front matter's name is %.80q, but the folder's is used; write "name: %s"`, declared, name)
	}
	if length := utf8.RuneCountInString(skill.Description); length > longDescription {
		c.warn(LongDescription, file, "the description has %d characters, and some agents drop a Skill with more than %d; "+
			"shorten it", length, longDescription)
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

var markdown = goldmark.DefaultParser()

// checkLinks warns of the relative links in body that reach nothing.
func (c *checker) checkLinks(skill *folder, file string, body []byte) {
	if linksOnlyToOwnFiles(skill, body) {
		return
	}
	seen := map[string]bool{}
	for _, link := range links(body) {
		relative, _ := CutSkillFolder(link)
		if inPlugin, ok := strings.CutPrefix(link, "${CLAUDE_PLUGIN_ROOT}/"); ok { // a plugin keeps its Skills where a Pack does
			relative = "../../" + inPlugin
		}
		target, err := url.Parse(relative)
		if err != nil || target.Scheme != "" || target.Path == "" || strings.HasPrefix(link, "/") {
			continue
		}
		name := path.Join(skill.dir, target.Path)
		if _, own := skill.sizes[name]; own || seen[name] {
			continue
		}
		seen[name] = true
		if _, err := fs.Stat(c.fsys, name); err != nil {
			c.warn(DeadLink, file, "the link to %.200q reaches nothing in the Pack; add the file, or correct the link", link)
		}
	}
}

// linksOnlyToOwnFiles reports whether all that could be a link in body plainly names a file
// of the Skill. That is the usual case, and knowing it saves parsing the Markdown.
func linksOnlyToOwnFiles(skill *folder, body []byte) bool {
	for _, after := range bytes.Split(body, []byte("]("))[1:] {
		link, _, _ := bytes.Cut(after, []byte(")"))
		if _, own := skill.sizes[skill.dir+"/"+string(link)]; !own || bytes.ContainsAny(link, `%&\(<#?${ `) {
			return false
		}
	}
	return !bytes.Contains(body, []byte("]:"))
}

// links returns the destinations of the links and images outside code.
func links(source []byte) []string {
	if !bytes.Contains(source, []byte("](")) && !bytes.Contains(source, []byte("]:")) || isTooComplex(source) {
		return nil
	}
	var found []string
	add := func(destination []byte) {
		found = append(found, string(util.ResolveEntityNames(util.UnescapePunctuations(destination))))
	}
	// The walk fails only if its function does.
	_ = ast.Walk(markdown.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if link, ok := node.(*ast.Link); ok && entering {
			add(link.Destination)
		} else if image, ok := node.(*ast.Image); ok && entering {
			add(image.Destination)
		}
		return ast.WalkContinue, nil
	})
	return found
}

// isTooComplex reports whether the Markdown parser could take more than about a second on
// source. The parser may rescan a whole paragraph for each markup character in it.
func isTooComplex(source []byte) bool {
	const budget = 1 << 28
	var work, length, marks int64
	for line := range bytes.Lines(source) {
		if util.IsBlank(line) {
			work, length, marks = work+length*marks, 0, 0
		}
		length += int64(len(line))
		for _, b := range line {
			if util.IsPunct(b) {
				marks++
			}
		}
	}
	return work+length*marks > budget
}
