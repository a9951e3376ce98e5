package interop

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gosimple/unidecode"

	"amux/skills"
	"amux/skills/internal/frontmatter"
)

// A Plugin names a marketplace of Claude Code and Codex, and the one plugin that it holds.
type Plugin string

// PluginFormat must be raised whenever a Pack would be rendered into a Plugin differently.
const PluginFormat = 1

const maxASCIIName = 64

var (
	pluginLayout = layout{".", ".md", ".", claudeSubagent}

	plainName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	madeName  = regexp.MustCompile(`-u[0-9a-f]{8}$`)
	notASCII  = regexp.MustCompile(`[^a-z0-9]+`)

	// pluginManifest would make a Skill's folder a plugin of its own, with hooks and servers.
	pluginManifest = regexp.MustCompile(`(?i)(^|/)\.(claude|codex)-plugin/`)
	runningKey     = regexp.MustCompile(`(?i)^(hooks|allowed[-_]?tools|<<)$`)
)

// ParsePlugin checks that every coding agent takes name as a plugin's.
func ParsePlugin(name string) (Plugin, error) {
	if !plainName.MatchString(name) || len(name) > maxASCIIName {
		return "", fmt.Errorf("%q cannot name a plugin; use a to z, digits and hyphens, as in team", name)
	}
	return Plugin(name), nil
}

// Manifests returns the files that make a folder this marketplace. They have no version, because Claude Code
// then goes by the commit.
func (p Plugin) Manifests() skills.Files {
	return skills.Files{
		".claude-plugin/marketplace.json": {Data: fmt.Appendf(nil,
			`{"name": %[1]q, "owner": {"name": %[1]q}, "plugins": [{"name": %[1]q, "source": "./"}]}`+"\n", p)},
		".claude-plugin/plugin.json": {Data: fmt.Appendf(nil, `{"name": %q}`+"\n", p)},
	}
}

// PluginPath returns the file of an expert in a Plugin, or the folder of a Skill.
func PluginPath(unit skills.Unit) string {
	if name, ok := unit.Profile(); ok {
		return pluginLayout.expertFile(asciiName(name))
	}
	name, _ := unit.Skill()
	return pluginLayout.skillFolder(asciiName(name))
}

// asciiName returns a name that installers keep apart from every other: 评审 is ping-shen-u and eight digits of
// its hash. It depends on nothing else in the Pack, so no other change renames what a teammate has installed.
func asciiName(name skills.Name) string {
	text := string(name)
	if plainName.MatchString(text) && !madeName.MatchString(text) {
		return text
	}
	suffix := "-u" + digest([]byte(text))[:8]
	spelt := notASCII.ReplaceAllString(strings.ToLower(unidecode.Unidecode(text)), "-")
	return cmp.Or(strings.Trim(spelt[:min(len(spelt), maxASCIIName-len(suffix))], "-"), "x") + suffix
}

// runningKeys returns the keys by which a SKILL.md could have a program run unasked.
func runningKeys(data []byte) []string {
	doc, err := frontmatter.Parse(data)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(doc.Keys(), func(key string) bool { return !runningKey.MatchString(key) })
}

// Disarmed names each Skill that loses keys in a Plugin, with those keys.
func Disarmed(from fs.FS, names []skills.Name) (found []string, _ error) {
	for _, name := range names {
		data, err := fs.ReadFile(from, path.Join(string(skills.SkillUnit(name)), skillFile))
		if err != nil {
			return nil, err
		}
		if keys := runningKeys(data); len(keys) > 0 {
			found = append(found, fmt.Sprintf("%s (%s)", name, joined(keys)))
		}
	}
	return found, nil
}
