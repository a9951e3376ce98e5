package exchange

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"amux/skills"
	"amux/skills/internal/frontmatter"
)

const profileFile, promptFile = "profile.yaml", "prompt.md"

// A subagent is what an expert keeps of a subagent's file.
type subagent struct {
	description string
	body        []byte
	model       string
	skills      []string
}

// readingTools are the tools for which a read-only expert has an equivalent.
var readingTools = []string{"Read", "Grep", "Glob", "LS"}

// subagent reads a document, and returns nil if it is not a subagent.
func (r *reader) subagent(d document) *item {
	data, err := r.readDocument(d.file)
	var doc *frontmatter.Document
	if err == nil {
		doc, err = parseSubagent(data)
	}
	if !d.expected && (err != nil || doc.Text("name") == "" || doc.Text("description") == "") {
		return nil
	}
	if err != nil {
		it := named(d.path, stem(d.path), skills.ProfileUnit)
		it.refuse(d.path, "%v", err)
		return it
	}
	it := named(d.path, cmp.Or(doc.Text("name"), stem(d.path)), skills.ProfileUnit)
	switch {
	case it.fault != nil || !r.wants(it.name):
	case !d.expected && strings.EqualFold(path.Base(d.path), skillFile):
		it.refuse(d.path, "looks like a Skill; rename it to exactly %s, or import this file by itself", skillFile)
	case doc.Text("description") == "":
		it.refuse(d.path, `the front matter has no description; write "description: what this expert does"`)
	default:
		it.translate(doc)
		r.room -= int64(len(data))
	}
	return it
}

func (s Source) readDocument(f file) ([]byte, error) {
	info, err := f.entry.Info()
	if err != nil {
		return nil, errors.New(unreadable(err))
	}
	if err := skills.CheckSizes(map[string]int64{f.entry.Name(): info.Size()}); err != nil {
		return nil, err
	}
	data, err := fs.ReadFile(s.FS, f.path)
	if err != nil {
		return nil, errors.New(unreadable(err))
	}
	return data, nil
}

func parseSubagent(data []byte) (*frontmatter.Document, error) {
	doc, err := frontmatter.Parse(data)
	switch {
	case err == nil:
		return doc, nil
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		return nil, errors.New("is saved as UTF-16; save it as UTF-8")
	}
	return nil, errors.New(err.Error() + `; a subagent starts with the lines "---", "name: its-name", "description: what it does" and "---"`)
}

// translate converts the parts of doc that do not depend on the target library.
func (it *item) translate(doc *frontmatter.Document) {
	it.subagent = &subagent{description: doc.Text("description"), body: doc.Body, model: doc.Text("model"), skills: doc.List("skills")}
	unit := skills.ProfileUnit(it.name)
	if findings := (profile{Description: it.subagent.description}).files(it.name, doc.Body).Findings(); len(findings) > 0 {
		it.refuse(it.path, "%s", explain(findings, unit, promptFile))
		return
	}
	warn := func(code skills.WarningCode, format string, args ...any) {
		it.warnings = append(it.warnings, warning(code, unit, format, args...))
	}
	if doc.Recovered {
		warn(skills.FrontMatterRecovered, "the front matter of %s is not valid YAML, so it was read field by field; check the description", it.path)
	}
	dropped := slices.DeleteFunc(doc.List("tools"), func(tool string) bool { return slices.Contains(readingTools, tool) })
	if doc.Text("tools") == "" {
		warn(ToolsDropped, "it had every tool, and is read-only here; raise its permission if it needs more")
	} else if len(dropped) > 0 {
		warn(ToolsDropped, "it is read-only here, without %.200s; raise its permission if it needs more", strings.Join(dropped, ", "))
	}
	for _, key := range []string{"hooks", "mcpServers"} {
		if doc.Line(key) > 0 {
			warn(KeyDropped, "its %s would have run a program, and amux has dropped them", key)
		}
	}
}

// A profile is the profile.yaml of an imported expert.
type profile struct {
	Description string        `yaml:"description"`
	Skills      []skills.Name `yaml:"skills,omitempty,flow"`
	Models      []string      `yaml:"models,omitempty,flow"`
	// Permission is always written, since a Pack's default may be higher.
	Permission skills.Permission `yaml:"permission"`

	profileOnlyKeys `yaml:",inline"`
}

// profileOnlyKeys are the keys of a profile.yaml that a subagent's file cannot express.
type profileOnlyKeys struct {
	Agent     yaml.Node `yaml:"agent,omitempty"`
	Delegates yaml.Node `yaml:"delegates,omitempty"`
	Settings  yaml.Node `yaml:"settings,omitempty"`
	Labels    yaml.Node `yaml:"labels,omitempty"`

	Scripts    yaml.Node `yaml:"scripts,omitempty"`
	Secrets    yaml.Node `yaml:"secrets,omitempty"`
	MCPServers yaml.Node `yaml:"mcp_servers,omitempty"`
}

func (p profile) files(name skills.Name, prompt []byte) skills.Files {
	dir := string(skills.ProfileUnit(name)) + "/"
	return skills.Files{dir + profileFile: {Data: encode(p)}, dir + promptFile: {Data: prompt}}
}

func encode(value any) []byte {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(value), encoder.Close()); err != nil {
		panic(err) // it is given only text, and YAML that has been parsed
	}
	return out.Bytes()
}
