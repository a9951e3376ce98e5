package agent

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"amux/skills"
)

// A skillFinder tells which of a launch's Skills a tool call reads. Every agent loads one by reading its
// SKILL.md in the private copy, so a file of that name in the workspace does not count.
type skillFinder struct {
	offered []skills.Skill
	file    *regexp.Regexp
}

// newSkillFinder matches only the last name of the launch's folder, since an agent may resolve links above it.
func newSkillFinder(folder string, offered []skills.Skill) skillFinder {
	profile := regexp.QuoteMeta(path.Base(folder)) + `/profile|\$\{?AMUX_PROFILE_DIR\}?\\?"?`
	return skillFinder{offered, regexp.MustCompile(`(?:` + profile + `)/skills/([^/]+)/SKILL\.md\b`)}
}

// named returns the Skills whose SKILL.md is among a call's files, or in its title or input, as for a shell's cat.
func (f skillFinder) named(call toolCall, input json.RawMessage) (names []skills.Name) {
	texts := []string{call.Title, string(input)}
	for _, at := range call.Locations {
		texts = append(texts, path.Clean(at.Path))
	}
	for _, match := range f.file.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		if name := skills.Name(match[1]); slices.ContainsFunc(f.offered, func(s skills.Skill) bool { return s.Name == name }) {
			names = withSkills(names, name)
		}
	}
	return names
}

// mayHaveRead reports whether a call can have given the model the files that it named.
func (c toolCall) mayHaveRead() bool {
	others := []acp.ToolKind{acp.ToolKindEdit, acp.ToolKindDelete, acp.ToolKindMove, acp.ToolKindSearch}
	return c.Status != acp.ToolCallStatusFailed && !slices.Contains(others, c.Kind)
}

// withSkills appends the names that are not there yet.
func withSkills(names []skills.Name, more ...skills.Name) []skills.Name {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
