package skills

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// skillInPath finds a Skill's folder in a path from the Pack's root, or from another Skill.
var skillInPath = regexp.MustCompile("(?:\\bskills|\\.\\.)/([^/\\s\"'`()<>]+)")

// OutdatedLinks warns of each text file that still names the former folder of a Skill.
// renamed gives each such folder's new name.
func (f Files) OutdatedLinks(renamed map[string]Name) (warnings []Warning) {
	if len(renamed) == 0 {
		return nil
	}
	for _, path := range slices.Sorted(maps.Keys(f)) {
		if !IsText(f[path].Data) {
			continue
		}
		told := map[string]bool{}
		for _, match := range skillInPath.FindAllSubmatch(parentSteps.ReplaceAll(f[path].Data, []byte("../")), -1) {
			if old := string(match[1]); renamed[old] != "" && !told[old] {
				told[old] = true
				warnings = append(warnings, Warning{Code: DeadLink, Path: path, Message: fmt.Sprintf(
					"it names the folder of the Skill %q, which is %s here; correct that path", old, renamed[old])})
			}
		}
	}
	return warnings
}

// parentSteps is the way up to a Skill's siblings, which counts as one step.
var parentSteps = regexp.MustCompile(`(?:\.\./)+(?:[\w.-]+/)?skills/|(?:\.\./){2,}`)
