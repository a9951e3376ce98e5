package skills

import "regexp"

// skillFolder matches the names that coding agents replace with a Skill's own folder.
var skillFolder = regexp.MustCompile(`^(?:\{baseDir\}|\$\{(?:CLAUDE_)?SKILL_DIR\}|\$(?:CLAUDE_)?SKILL_DIR)(?:/+|$)`)

// CutSkillFolder returns path without a leading {baseDir}/ or ${CLAUDE_SKILL_DIR}/, which makes
// it relative to the Skill that mentions it, and reports whether it had one.
func CutSkillFolder(path string) (inSkill string, found bool) {
	prefix := skillFolder.FindString(path)
	return path[len(prefix):], prefix != ""
}
