package interop

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"amux/skills"
	"amux/skills/internal/evals"
	"amux/skills/internal/frontmatter"
)

// A CodingAgent is a program that experts and Skills are rendered for.
type CodingAgent string

// The coding agents.
const (
	Claude   CodingAgent = "claude"
	Codex    CodingAgent = "codex"
	OpenCode CodingAgent = "opencode"
)

// A layout says where in a project a coding agent reads experts and Skills, and in what form.
type layout struct {
	expertRoot, suffix, skillRoot string
	expert                        func(t Target, expert skills.Profile, prompt string) ([]byte, error)
}

var layouts = map[CodingAgent]layout{
	Claude:   {".claude", ".md", ".claude", claudeSubagent},
	Codex:    {".codex", ".toml", ".agents", codexAgent},
	OpenCode: {".opencode", ".md", ".agents", openCodeAgent},
}

// ParseCodingAgents reads the names of coding agents, of which "all" stands for every one.
func ParseCodingAgents(names []string) (agents []CodingAgent, _ error) {
	for _, name := range names {
		agent := CodingAgent(strings.ToLower(strings.TrimSpace(name)))
		if _, known := layouts[agent]; known {
			agents = append(agents, agent)
		} else if agent == "all" {
			agents = slices.AppendSeq(agents, maps.Keys(layouts))
		} else {
			return nil, fmt.Errorf("%q is not a coding agent that amux writes for; use claude, codex, opencode or all", name)
		}
	}
	if len(agents) == 0 {
		return ParseCodingAgents([]string{""})
	}
	return slices.Compact(slices.Sorted(slices.Values(agents))), nil
}

// A Target is where a rendering goes: to the folders that Agents read in a project, or else into a Plugin.
type Target struct {
	Agents []CodingAgent
	Plugin Plugin
}

func (t Target) layouts() (all []layout) {
	if t.Plugin != "" {
		return []layout{pluginLayout}
	}
	for _, agent := range t.Agents {
		all = append(all, layouts[agent])
	}
	return all
}

func (t Target) name(name skills.Name) string {
	if t.Plugin != "" {
		return asciiName(name)
	}
	return string(name)
}

// A Selection is some experts and Skills of a Pack.
type Selection struct {
	Experts []skills.Profile
	Skills  []skills.Name
}

// Public returns all of a Pack that has no label.
func Public(pack *skills.Pack) Selection {
	var units []skills.Unit
	for _, expert := range pack.Profiles() {
		units = append(units, skills.ProfileUnit(expert.Name))
	}
	for _, skill := range pack.Skills() {
		units = append(units, skills.SkillUnit(skill.Name))
	}
	return PublicAmong(pack, units)
}

// PublicAmong returns those of the Units that a Pack has, and that have no label.
func PublicAmong(pack *skills.Pack, units []skills.Unit) (public Selection) {
	labelling := pack.Labelling()
	for _, unit := range units {
		if name, isProfile := unit.Profile(); isProfile {
			if expert, ok := pack.Profile(name); ok && len(labelling.Of(expert.Units()...)) == 0 {
				public.Experts = append(public.Experts, expert)
			}
		} else if name, isSkill := unit.Skill(); isSkill {
			if _, ok := pack.Skill(name); ok && len(labelling[unit]) == 0 {
				public.Skills = append(public.Skills, name)
			}
		}
	}
	return public
}

// Render calls put with each file of the selection as coding agents read it, by its path from the root of the project
// or the plugin. It leaves out saved tests. The same Pack always gives the same bytes.
func Render(from fs.FS, selection Selection, to Target, put func(path string, file skills.File) error) error {
	for _, expert := range selection.Experts {
		prompt, err := expert.Prompt(from)
		if err != nil {
			return err
		}
		for _, l := range to.layouts() {
			data, err := l.expert(to, expert, prompt)
			if err != nil {
				return fmt.Errorf("render %s: %w", expert.Name, err)
			}
			if err := put(l.expertFile(to.name(expert.Name)), skills.File{Data: data}); err != nil {
				return err
			}
		}
	}
	for _, skill := range selection.Skills {
		files, err := to.skill(from, skill)
		if err != nil {
			return fmt.Errorf("render %s: %w", skills.SkillUnit(skill), err)
		}
		for _, l := range to.layouts() {
			for name, file := range files {
				if err := put(path.Join(l.skillFolder(to.name(skill)), name), file); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (l layout) expertFile(name string) string {
	return path.Join(l.expertRoot, "agents", name+l.suffix)
}

func (l layout) skillFolder(name string) string { return path.Join(l.skillRoot, "skills", name) }

// skill returns the files of a Skill, by their paths in its folder.
func (t Target) skill(from fs.FS, skill skills.Name) (skills.Files, error) {
	unit := skills.SkillUnit(skill)
	stored, err := skills.ReadUnits(from, unit)
	if err != nil {
		return nil, err
	}
	files := skills.Files{}
	for name, file := range stored {
		inside := strings.TrimPrefix(name, string(unit)+"/")
		if isSavedTest(stored, name) || t.Plugin != "" && pluginManifest.MatchString(inside) {
			continue
		}
		var drop []string
		if t.Plugin != "" && strings.EqualFold(path.Base(inside), skillFile) { // a Skill may hold further Skills
			drop = runningKeys(file.Data)
		}
		if inside == skillFile {
			file.Data, err = frontmatter.Portable(file.Data, t.name(skill), drop)
		} else if len(drop) > 0 {
			file.Data, err = frontmatter.Portable(file.Data, path.Base(path.Dir(name)), drop)
		}
		if err != nil {
			return nil, err
		}
		files[inside] = file
	}
	return files, nil
}

// isSavedTest reports whether a file is in the evals folder of a Skill, or of a further Skill inside it.
func isSavedTest(stored skills.Files, name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if _, inSkill := stored[path.Join(path.Dir(dir), skillFile)]; inSkill && strings.EqualFold(path.Base(dir), evals.Folder) {
			return true
		}
	}
	return false
}

func withFrontMatter(header any, body string) []byte {
	return slices.Concat([]byte("---\n"), encode(header), []byte("---\n"), []byte(body))
}

func claudeSubagent(t Target, expert skills.Profile, prompt string) ([]byte, error) {
	var used []string
	for _, skill := range expert.Skills {
		if t.Plugin == "" {
			used = append(used, string(skill))
		} else { // a bare name would load a project's own Skill
			used = append(used, string(t.Plugin)+":"+asciiName(skill))
		}
	}
	return withFrontMatter(struct {
		Name        string   `yaml:"name"`
		Description string   `yaml:"description"`
		Tools       string   `yaml:"tools,omitempty"`
		Model       string   `yaml:"model,omitempty"`
		Skills      []string `yaml:"skills,omitempty,flow"`
		ReadOnly    bool     `yaml:"readonly,omitempty"` // for Cursor, which reads this file but not its tools
	}{
		t.name(expert.Name), expert.Description, strings.Join(expert.ExportedTools(), ", "), expert.Export.Model, used,
		len(expert.ToolsBeyond(skills.Profile{})) == 0,
	}, prompt), nil
}

// codexAgent has few keys, because Codex ignores a file that has one which it does not know.
func codexAgent(_ Target, expert skills.Profile, prompt string) ([]byte, error) {
	file := struct {
		Name         string `toml:"name"`
		Description  string `toml:"description"`
		Sandbox      string `toml:"sandbox_mode,omitempty"`
		Instructions string `toml:"developer_instructions"`
	}{string(expert.Name), expert.Description, "", cmp.Or(namingSkills(expert, prompt), expert.Description)}
	if expert.Permission == skills.ReadOnly {
		file.Sandbox = "read-only"
	}
	return toml.Marshal(file)
}

// openCodeAgent has none of Claude Code's keys, which OpenCode fails on.
func openCodeAgent(_ Target, expert skills.Profile, prompt string) ([]byte, error) {
	denied := map[string]string{}
	if expert.Permission < skills.Full {
		denied["bash"], denied["webfetch"] = "deny", "deny"
	}
	if expert.Permission < skills.Workspace {
		denied["edit"] = "deny"
	}
	return withFrontMatter(struct {
		Description string            `yaml:"description"`
		Mode        string            `yaml:"mode"`
		Permission  map[string]string `yaml:"permission,omitempty"`
	}{expert.Description, "subagent", denied}, namingSkills(expert, prompt)), nil
}

// namingSkills adds an expert's Skills to its prompt, for an agent that has no key for them.
func namingSkills(expert skills.Profile, prompt string) string {
	if len(expert.Skills) == 0 {
		return prompt
	}
	return strings.TrimRight(prompt, "\r\n") + "\n\nUse these Skills where they apply: " + joined(expert.Skills) + ".\n"
}

func joined[T any](items []T) string {
	var words []string
	for _, item := range items {
		words = append(words, fmt.Sprint(item))
	}
	return strings.Join(words, ", ")
}

// Losses says what of an expert the coding agents cannot be given, or be held to.
func Losses(expert skills.Profile, agents []CodingAgent) (losses []string) {
	lacks := func(what, names string) {
		if names != "" {
			losses = append(losses, fmt.Sprintf("it goes without its %s: %s", what, names))
		}
	}
	lacks("secrets", joined(expert.Secrets))
	lacks("MCP servers", joined(expert.MCPServers))
	lacks("delegates", joined(expert.Delegates))
	lacks("settings", joined(slices.Sorted(maps.Keys(expert.Settings))))
	if expert.Scripts != skills.NoScripts {
		losses = append(losses, "its Skills' scripts run only if it has a shell there, and outside amux's sandbox")
	}
	if slices.Contains(agents, Codex) && expert.Permission < skills.Full {
		losses = append(losses, fmt.Sprintf("Codex cannot hold it to %s permission", expert.Permission))
	}
	return losses
}
