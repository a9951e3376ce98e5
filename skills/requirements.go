package skills

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"amux/skills/internal/frontmatter"
)

// Requirements are what a Skill says that it needs. Saying so grants nothing.
type Requirements struct {
	Programs []string
	Keys     []string // variables
	Servers  []string // MCP servers whose tools it names
}

// serverTool is how Claude Code spells a tool of an MCP server.
var serverTool = regexp.MustCompile(`\bmcp__([A-Za-z0-9-]+(?:_[A-Za-z0-9-]+)*)__\w`)

// RequirementsOf reads the SKILL.md of a Skill in fsys. It knows the forms of
// OpenClaw and Hermes, and ignores any declaration that has another shape.
func RequirementsOf(fsys fs.FS, skill Name) (r Requirements, err error) {
	data, err := fs.ReadFile(fsys, SkillUnit(skill).file(skillFile))
	if err != nil {
		return r, err
	}
	doc, err := frontmatter.Parse(data)
	if err != nil {
		return r, err
	}
	type requires struct {
		Requires   struct{ Bins, Env []string }
		PrimaryEnv string `yaml:"primaryEnv"`
	}
	var (
		metadata struct {
			Plain              requires `yaml:",inline"`
			OpenClaw, Clawdbot requires
		}
		variables     []struct{ Name string }
		prerequisites struct {
			Variables []string `yaml:"env_vars"`
		}
	)
	doc.Decode("metadata", &metadata)
	doc.Decode("required_environment_variables", &variables)
	doc.Decode("prerequisites", &prerequisites)
	r.Keys = prerequisites.Variables
	for _, declared := range []requires{metadata.Plain, metadata.OpenClaw, metadata.Clawdbot} {
		r.Programs = append(r.Programs, declared.Requires.Bins...)
		r.Keys = append(append(r.Keys, declared.Requires.Env...), declared.PrimaryEnv)
	}
	for _, variable := range variables {
		r.Keys = append(r.Keys, variable.Name)
	}
	if strings.Contains(string(data), "mcp__") { // far quicker than the pattern
		for _, match := range serverTool.FindAllSubmatch(data, -1) {
			r.Servers = append(r.Servers, string(match[1]))
		}
	}
	return Requirements{sortedSet(r.Programs), sortedSet(r.Keys), sortedSet(r.Servers)}, nil
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
