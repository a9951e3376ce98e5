package skills

import (
	"slices"
	"testing"
)

func TestLinksThroughAPlaceholder(t *testing.T) {
	for link, dead := range map[string]bool{
		"{baseDir}/refs/a.md": false, "${CLAUDE_SKILL_DIR}/refs/a.md#top": false, "$CLAUDE_SKILL_DIR/refs": false,
		"{baseDir}/../maps/refs/a.md": false, "${CLAUDE_PLUGIN_ROOT}/skills/maps/refs/a.md": false,
		"{baseDir}/refs/b.md": true, "${CLAUDE_PLUGIN_ROOT}/refs/a.md": true, "{baseDir}refs/a.md": true,
	} {
		_, report := Load(Files{
			"pack.yaml":             {Data: []byte("format: 1\n")},
			"skills/maps/SKILL.md":  {Data: []byte("---\nname: maps\ndescription: Maps.\n---\n[a](" + link + ")\n")},
			"skills/maps/refs/a.md": {},
		}.FS())
		if got := slices.ContainsFunc(report.Warnings, func(w Warning) bool { return w.Code == DeadLink }); got != dead || !report.OK() {
			t.Errorf("%s: %+v", link, report)
		}
	}
}
