package interop

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/BurntSushi/toml"

	"amux/skills"
	"amux/skills/bom"
	"amux/skills/internal/frontmatter"
)

// A subagent is what a subagent's file says, in whichever format.
type subagent struct {
	name, description string
	body, source      []byte // source is the whole file
	model             string
	skills            []string
	export            skills.Export

	lostTools string   // what it can no longer do, as a warning says it
	programs  []string // its keys that would have run one
	recovered bool     // its front matter is not valid YAML
}

// subagent reads a document, and returns nil if it is not a subagent.
func (r *reader) subagent(d document) *item {
	from, doc, err := r.parseDocument(d.file)
	described := err == nil && from.description != "" && (from.name != "" || doc == nil || isOpenCodeAgent(doc) || r.deep)
	if !d.expected && !described && !r.isDamaged(d.file, doc, err) {
		// It has no name here, so that --only takes it only where nothing else has its file's name.
		if reason := r.passedOver(d, err == nil && from.description != ""); reason != "" {
			r.unreadable = append(r.unreadable, &item{path: d.path, fault: &Skip{d.path, reason}})
		}
		return nil
	}
	if err != nil {
		it := named(d.path, stem(d.path), skills.ProfileUnit)
		it.refuse(d.path, "%v", err)
		return it
	}
	it := named(d.path, cmp.Or(from.name, stem(d.path)), skills.ProfileUnit)
	if from.name == "" {
		it.alias(strings.TrimSuffix(path.Base(d.path), path.Ext(d.path)))
	}
	switch {
	case it.fault != nil || !r.wants(it):
	case !d.expected && strings.EqualFold(path.Base(d.path), skillFile):
		it.refuse(d.path, "looks like a Skill; rename it to exactly %s, or import this file by itself", skillFile)
	case from.description == "" && doc == nil:
		it.refuse(d.path, `it has no description; write description = "what this expert does"`)
	case from.description == "":
		it.refuse(d.path, `the front matter has no description; write "description: what this expert does"`)
	default:
		it.translate(from)
		r.room -= int64(len(from.body) + len(from.description))
		if it.inAgentsFolder = d.expected; doc != nil {
			it.doubt, it.folderDoubt = r.doubt(d, doc)
		}
	}
	return it
}

// subagentText is a name and a description after an opening line, or the key of Codex's prompt.
var subagentText = regexp.MustCompile(
	`\A\s*---(?s:.*)[\r\n](name:(?s:.*)[\r\n]description:|description:(?s:.*)[\r\n]name:)|(?m:^)developer_instructions *=`)

// isDamaged reports whether a file that parseDocument found wanting was meant as a subagent.
func (s Source) isDamaged(f file, doc *frontmatter.Document, err error) bool {
	switch {
	case err == nil:
		return doc != nil && doc.Text("name") != "" && hasAny(doc, agentKeys)
	case errors.Is(err, frontmatter.ErrMissing), errors.Is(err, errNoInstructions):
		return false
	}
	const opening = 8 << 10
	data, _ := s.readDocument(f) // what cannot be read shows no sign of being one
	text, _ := io.ReadAll(io.LimitReader(bom.NewReader(bytes.NewReader(data)), opening))
	return subagentText.Match(text)
}

// parseDocument also returns the front matter, unless the file is TOML.
func (s Source) parseDocument(f file) (*subagent, *frontmatter.Document, error) {
	data, err := s.readDocument(f)
	switch {
	case err != nil:
		return nil, nil, err
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		return nil, nil, errors.New("is saved as UTF-16; save it as UTF-8")
	case isTOML(f.path):
		from, err := parseCodexAgent(data)
		if err == nil {
			from.source = data
		}
		return from, nil, err
	}
	doc, err := frontmatter.Parse(data)
	if err != nil {
		return nil, nil, fmt.Errorf(
			`%w; a subagent starts with the lines "---", "name: its-name", "description: what it does" and "---"`, err)
	}
	if !utf8.Valid(data) && strings.ContainsRune(doc.Text("name")+doc.Text("description"), utf8.RuneError) {
		return nil, nil, errors.New("its front matter is not UTF-8; save the file as UTF-8")
	}
	return &subagent{
		name: doc.Text("name"), description: doc.Text("description"), body: doc.Body,
		model: doc.Text("model"), skills: doc.List("skills"), export: exportOf(f.path, doc),
		lostTools: lostTools(doc), recovered: doc.Recovered, source: data,
		programs: slices.DeleteFunc([]string{"hooks", "mcpServers", "mcp-servers"},
			func(key string) bool { return doc.Line(key) == 0 }),
	}, doc, nil
}

func (s Source) readDocument(f file) ([]byte, error) {
	info, err := f.entry.Info()
	if err != nil {
		return nil, errors.New(unreadable(err))
	}
	if err := skills.CheckSizes(map[string]int64{f.entry.Name(): info.Size()}); err != nil {
		return nil, err
	}
	data, err := fs.ReadFile(s.FS, f.from)
	if err != nil {
		return nil, errors.New(unreadable(err))
	}
	return data, nil
}

var (
	// readingTools are the tools, of Claude Code and of Copilot, for which a read-only expert has an equivalent.
	readingTools = []string{"Read", "Grep", "Glob", "LS", "read", "search"}
	// OpenCode does not list an agent's tools, but switches some of them off or on.
	toolSwitch = regexp.MustCompile(`: *(true|false)\b`)
)

// claudeTool tells a list of Claude Code's tools from another agent's, whose names are in lower case.
var claudeTool = regexp.MustCompile(`^([A-Z*]|mcp__)`)

// exportOf returns the tools and the model of a subagent of Claude Code. Those of another agent would fail there.
func exportOf(name string, doc *frontmatter.Document) skills.Export {
	tools := doc.List("tools")
	if isOpenCodeAgent(doc) || agentSuffix.MatchString(name) || toolSwitch.MatchString(doc.Text("tools")) ||
		len(tools) > 0 && !slices.ContainsFunc(tools, claudeTool.MatchString) {
		return skills.Export{}
	}
	denied := doc.List("disallowedTools")
	return skills.Export{Model: doc.Text("model"), Tools: slices.DeleteFunc(tools, func(tool string) bool {
		_, err := skills.ParseToolName(tool)
		return err != nil || slices.Contains(denied, tool) || tool == "*" && len(denied) > 0
	})}
}

func lostTools(doc *frontmatter.Document) string {
	lost := slices.DeleteFunc(doc.List("tools"), func(tool string) bool { return slices.Contains(readingTools, tool) })
	switch written := doc.Text("tools"); {
	case written == "":
		return "it had every tool, and is read-only here"
	case toolSwitch.MatchString(written):
		return "it had every tool that it did not switch off, and is read-only here"
	case len(lost) > 0:
		return fmt.Sprintf("it is read-only here, without %.200s", strings.Join(lost, ", "))
	}
	return ""
}

// translate converts the parts of a subagent that do not depend on the target library.
func (it *item) translate(from *subagent) {
	it.subagent = from
	if findings := (profile{Description: from.description}).files(it.name, from.body).Findings(); len(findings) > 0 {
		it.refuse(it.path, "%s", explain(findings, it.unit(), promptFile))
		return
	}
	if from.recovered {
		it.warn(skills.FrontMatterRecovered,
			"the front matter of %s is not valid YAML, so it was read field by field; check the description", it.path)
	}
	if from.lostTools != "" {
		it.warn(warnToolsDropped, "%s; raise its permission if it needs more", from.lostTools)
	}
	for _, key := range from.programs {
		it.warn(warnKeyDropped, "its %s would have run a program, and amux has dropped them", key)
	}
}

var errNoInstructions = errors.New("has no developer_instructions, so it is not an agent of Codex")

// parseCodexAgent reads one of the TOML files that Codex keeps in .codex/agents.
func parseCodexAgent(data []byte) (*subagent, error) {
	var file struct {
		Name, Description, Model string
		Instructions             string `toml:"developer_instructions"`
		Sandbox                  string `toml:"sandbox_mode"`
	}
	keys, err := toml.Decode(bom.Trim(string(data)), &file)
	if err != nil {
		return nil, fmt.Errorf("is not an agent of Codex in valid TOML (%w)", err)
	} else if file.Instructions == "" {
		return nil, errNoInstructions
	}
	from := &subagent{
		name: file.Name, description: strings.TrimSpace(file.Description), body: []byte(file.Instructions), model: file.Model,
	}
	if file.Sandbox != "read-only" {
		from.lostTools = "it could change files, and is read-only here"
	}
	if keys.IsDefined("mcp_servers") {
		from.programs = []string{"mcp_servers"}
	}
	return from, nil
}
