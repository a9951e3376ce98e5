package interop

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"amux/skills/internal/frontmatter"
)

// This file tells a subagent from the many other files that have a name and a description.

var (
	// agentsFolder is where Claude Code, Copilot, Codex or OpenCode keeps its agents.
	agentsFolder = regexp.MustCompile(`(?i)/agents/|opencode/agent/|^/agent/`)
	agentSuffix  = regexp.MustCompile(`(?i)\.(agent|chatmode)\.md$`)
	otherSuffix  = regexp.MustCompile(`(?i)\.(prompt|instructions)\.md$`)
	extension    = regexp.MustCompile(`(?i)(\.(agent|chatmode))?\.md$|\.toml$`)
)

func (s Source) amongAgents(name string) bool {
	return agentsFolder.MatchString("/" + s.Name + "/" + name)
}

// marksAgent reports whether a file's path alone says that it is a subagent.
func (s Source) marksAgent(name string) bool {
	if isTOML(name) { // a folder of agents may also hold a pyproject.toml
		return strings.Contains("/"+s.Name+"/"+name, "codex/agents/")
	}
	return s.amongAgents(name) || agentSuffix.MatchString(name)
}

// stem is a file's name without the ending that marks its format.
func stem(name string) string { return extension.ReplaceAllString(path.Base(name), "") }

var (
	// Only an agent has these keys. A command may have the weak ones too.
	agentKeys     = []string{"tools", "disallowedTools", "permissionMode", "maxTurns", "mcpServers", "handoffs"}
	weakAgentKeys = []string{"model", "color", "skills"}
	agentModes    = []string{"subagent", "primary", "all"} // OpenCode's
	commandKeys   = []string{"allowed-tools", "disable-model-invocation", "user-invocable"}

	// The keys of issue templates, editors' rules, output styles, design tokens and web pages.
	documentKeys = []string{"about", "assignees", "applyTo", "globs", "alwaysApply", "keep-coding-instructions",
		"originSessionId", "colors", "typography", "layout", "permalink", "sidebar_position",
		"slug", "date", "title", "inclusion"}
	memoryTypes  = regexp.MustCompile(`^(user|feedback|project|reference)$|(?m)^\s*type: (user|feedback|project|reference)$`)
	documentName = regexp.MustCompile(`^((?i:readme)|DESIGN|PRODUCT|AGENTS|CLAUDE|GEMINI|MEMORY|CHANGELOG|` +
		`CONTRIBUTING|ARCHITECTURE|ROADMAP|SPEC|TODO|(?i:\w*_template))([._-][a-z]{2}(-[A-Z]{2})?)?$`)
	capitalName  = regexp.MustCompile(`^[A-Z][A-Z_-]{3,}$`)
	skillVariant = regexp.MustCompile(`^SKILL[._-]`) // a translation, or what a SKILL.md is built from

	// What is in these folders is something else. The likely ones are also names for a category of subagents.
	commandFolder  = regexp.MustCompile(`(?i)/commands?/`)
	documentFolder = regexp.MustCompile(
		`(?i)/(memory|memories|agent-memory(-local)?|\w+_template|output-styles|rules|references)/`)
	likelyFolder = regexp.MustCompile(
		`(?i)/(docs?|prompts?|templates?|notes|blog|_?posts|plans|specs|workflows|reference|resources)/`)
	addressesAgent = regexp.MustCompile(`(?im)^\W*(you are|you're|act as)\b|你是`)
)

func isOpenCodeAgent(doc *frontmatter.Document) bool {
	return slices.Contains(agentModes, doc.Text("mode"))
}

func hasAny(doc *frontmatter.Document, keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return doc.Line(key) > 0 })
}

// doubt says what a file with a description seems to be, if not a subagent. If only its first
// words make it one, folderDoubt says what its folder suggests instead.
func (s Source) doubt(d document, doc *frontmatter.Document) (doubt, folderDoubt string) {
	folders := "/" + path.Dir(strings.TrimPrefix(d.path, s.Path+"/")) + "/"
	if at := strings.LastIndex(folders, "/agents/"); at >= 0 {
		folders = folders[at+len("/agents"):]
	}
	fileOf := func(folder *regexp.Regexp) string {
		return "a file of " + strings.TrimPrefix(folder.FindString(folders), "/")
	}
	const opening = 1000
	addressed := addressesAgent.Match(doc.Body[:min(opening, len(doc.Body))])
	switch {
	case d.path == s.Path, agentSuffix.MatchString(d.path):
	case otherSuffix.MatchString(d.path):
		doubt = "a prompt file"
	case commandFolder.MatchString(folders):
		doubt = fileOf(commandFolder)
	case hasAny(doc, agentKeys), isOpenCodeAgent(doc):
	case documentFolder.MatchString(folders):
		doubt = fileOf(documentFolder)
	case documentName.MatchString(stem(d.path)), doc.Line("name") == 0 && hasAny(doc, documentKeys) && !addressed:
		doubt = "a document"
	case d.expected:
	case skillVariant.MatchString(path.Base(d.path)), s.base(path.Dir(d.path)) == "skills":
		doubt = "a Skill (save it as NAME/" + skillFile + ")"
	case doc.Line("argument-hint") > 0:
		doubt = "a command"
	case memoryTypes.MatchString(doc.Text("type")), memoryTypes.MatchString(doc.Text("metadata")):
		doubt = "a memory note"
	case hasAny(doc, weakAgentKeys):
	case addressed && likelyFolder.MatchString(folders):
		folderDoubt = fileOf(likelyFolder)
	case addressed:
	case hasAny(doc, commandKeys):
		doubt = "a command"
	case hasAny(doc, documentKeys), likelyFolder.MatchString(folders), capitalName.MatchString(stem(d.path)):
		doubt = "a document"
	}
	return doubt, folderDoubt
}

// toolsCommands is where a coding agent keeps its commands. Other folders of that name hold manuals.
var toolsCommands = regexp.MustCompile(`(?i)/\.[^/]+/(commands?|prompts)/`)

// passedOver says why a document that is no subagent is left out, if someone may have expected it to be taken.
func (s Source) passedOver(d document, described bool) string {
	name := "/" + s.Name + "/" + d.path
	switch {
	case described && commandFolder.MatchString(name):
		return "looks like a command, and not like a subagent; if it is one, name it with --only"
	case described:
		return "has a description but no name, so it does not look like a subagent; if it is one, name it with --only"
	case toolsCommands.MatchString(name), otherSuffix.MatchString(name),
		isMarkdown(name) && strings.HasPrefix(d.path, path.Join(s.Path, "commands")+"/"): // as in a plugin
		return "looks like a command or a prompt, which amux does not import; to have it, save it as a Skill"
	}
	return ""
}

// doubtStrays doubts the prompts and templates of a Source that keeps its subagents in their own place.
func doubtStrays(experts []*item) {
	if !slices.ContainsFunc(experts, func(it *item) bool { return it.inAgentsFolder && it.doubt == "" }) {
		return
	}
	for _, it := range experts {
		it.doubt = cmp.Or(it.doubt, it.folderDoubt)
	}
}

var otherAgentFile = regexp.MustCompile(`(?i)/\.[^/]+/agents?/[^/]+\.(json|ya?ml)$`)

// unsupported says why a file that may hold a Skill or an agent is not read, or returns "".
func (s Source) unsupported(f file) string {
	switch name := f.entry.Name(); {
	case isArchive(name):
		return "is an archive; to import what it holds, name it as the source"
	case strings.EqualFold(name, skillFile+".txt"): // as Notepad saves it
		return "is not read under this name; rename it to exactly " + skillFile
	case otherAgentFile.MatchString("/" + s.Name + "/" + f.path):
		return "is an agent in a format that amux does not read; write it as a Markdown file with a name and a description"
	case name == "opencode.json" || name == "opencode.jsonc":
		if data, _ := s.readDocument(f); bytes.Contains(data, []byte(`"agent"`)) {
			return "defines agents, which amux reads only from Markdown files; move each to .opencode/agent/NAME.md"
		}
	}
	return ""
}
