package skills

import (
	"regexp"
	"strings"
)

// skillFolder matches the names that coding agents replace with a Skill's own folder.
var skillFolder = regexp.MustCompile(`\{baseDir\}|\$\{(?:CLAUDE_|HERMES_)?SKILL_DIR\}|\$(?:CLAUDE_|HERMES_)?SKILL_DIR\b`)

// CutSkillFolder returns path without a leading {baseDir}/ or ${CLAUDE_SKILL_DIR}/, which makes
// it relative to the Skill that mentions it, and reports whether it had one.
func CutSkillFolder(path string) (inSkill string, found bool) {
	first, rest, _ := strings.Cut(path, "/")
	if first == "" || skillFolder.FindString(first) != first {
		return path, false
	}
	return strings.TrimLeft(rest, "/"), true
}

// ReplaceSkillFolder returns text with dir in place of each such name.
func ReplaceSkillFolder(text, dir string) string {
	return skillFolder.ReplaceAllLiteralString(text, dir)
}
