package skills

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"amux/skills/yamlfile"
)

// A profileEntry is a profile.yaml as written. It keeps what is needed to
// follow a change elsewhere in the Pack without reading the file again.
type profileEntry struct {
	Profile       Profile   `json:"profile"` // without the keys of Own
	Own           placement `json:"own,omitzero"`
	SkillLines    []int     `json:"skill_lines,omitempty"`
	DelegateLines []int     `json:"delegate_lines,omitempty"`
}

func (e *profileEntry) name() Name { return e.Profile.Name }

func (c *checker) checkProfile(name Name) *profileEntry {
	unit := ProfileUnit(name)
	files := c.scan(string(unit))
	entry := &profileEntry{Profile: Profile{Name: name}}
	size, ok := c.require(files, unit.file(profileFile),
		`create it with a line "description: what this expert does", or remove the folder`)
	if !ok {
		return entry
	}
	d, top, ok := c.parseYAML(unit.file(profileFile), size)
	if !ok {
		return entry
	}
	keys := d.Keys(top, "description", "instructions", "skills", "agent", "models", "permission", "delegates", "settings", "labels",
		"scripts", "secrets", "mcp_servers", "export")
	p := &entry.Profile
	p.Description = d.description(keys["description"])
	p.Instructions = d.instructions(keys["instructions"], files)
	p.Skills, entry.SkillLines = parseSet(d, keys["skills"], parseSkillName)
	p.Delegates, entry.DelegateLines = parseSet(d, keys["delegates"], parseDelegate)
	p.Settings = d.settings(keys["settings"])
	p.Labels, _ = parseSet(d, keys["labels"], ParseName)
	p.Scripts = d.scripts(keys["scripts"])
	p.Secrets, _ = parseSet(d, keys["secrets"], ParseSecretName)
	p.MCPServers, _ = parseSet(d, keys["mcp_servers"], ParseServerName)
	p.Export = d.export(keys["export"])
	entry.Own = d.placement(keys)
	return entry
}

func (d document) description(f yamlfile.Field) string {
	if f.IsSet() && !d.Scalar(f) {
		return ""
	}
	text := strings.TrimSpace(d.Text(f))
	if text == "" {
		d.Fail(f, `the description is missing; write "description: what this expert does"`)
	}
	return text
}

func (d document) instructions(f yamlfile.Field, files *folder) []string {
	names := []string{promptFile}
	if f.IsSet() {
		names, _ = parseSet(d, f, parseInstruction)
	}
	if f.IsEmptyList() {
		d.Fail(f, "instructions lists no file; name one, or remove the key to use %s", promptFile)
	}
	var total int64
	for _, name := range names {
		file := path.Join(files.dir, name)
		size, ok := d.checker.require(files, file, "create it, or correct the list of instructions in "+profileFile)
		if !ok {
			continue
		}
		if IsSavedTest(file) {
			d.checker.warn(IgnoredFile, file,
				"it is listed under instructions, but no agent is given what is in evals/; if the expert needs it, move it")
		}
		if _, ok := d.checker.readText(file, size); ok {
			total += size
		}
		if total > maxTextSize {
			d.Fail(f, "the instructions together are over the limit of %d MiB; move the detail to a Skill", maxTextSize>>20)
			break
		}
	}
	return names
}

func parseInstruction(name string) (string, error) {
	clean := path.Clean(name)
	if !fs.ValidPath(clean) || clean == "." || strings.Contains(name, `\`) {
		return "", fmt.Errorf("%q is not a file in the Profile's folder; write a path like notes/style.md", name)
	}
	return clean, nil
}

func parseSkillName(text string) (Name, error) {
	if Name(text) == amuxSkillName {
		return "", fmt.Errorf("amux adds %s to every chat by itself; remove it from the list", amuxSkillName)
	}
	return ParseName(text)
}

func parseDelegate(text string) (Ref, error) {
	ref, err := ParseRef(text)
	switch {
	case err != nil:
		return Ref{}, err
	case ref.Namespace.IsCandidate():
		return Ref{}, fmt.Errorf("%s is a temporary candidate; write local/%s", ref, ref.Name)
	case ref.Namespace == Builtin && !slices.Contains(builtinExperts(), ref.Name):
		return Ref{}, fmt.Errorf("there is no expert %s; the builtin ones are %s", ref, list(builtinExperts()))
	}
	return ref, nil
}

// checkReferences reports the Skills and delegates of e that are missing.
func (c *checker) checkReferences(e *profileEntry, missingSkill, missingProfile func(Name) bool) {
	for i, name := range e.Profile.Skills {
		if missingSkill(name) {
			c.fail(ProfileUnit(e.name()).file(profileFile), e.SkillLines[i],
				"the Skill %q is not in the Pack; add %s, or remove it from the list", name, SkillUnit(name).file(skillFile))
		}
	}
	for i, ref := range e.Profile.Delegates {
		if ref.Namespace == Local && missingProfile(ref.Name) {
			c.fail(ProfileUnit(e.name()).file(profileFile), e.DelegateLines[i],
				"the delegate %s is not in the Pack; create that expert first, or remove it from the list", ref)
		}
	}
}

// A setting's key is one word, because an owner types it in a command.
var settingKey = regexp.MustCompile(`^[\pL\pN_.-]+$`) // {1,64} would cost every start of amux megabytes to compile

// settings reads the settings key of a profile.yaml.
func (d document) settings(block yamlfile.Field) map[string]Setting {
	var settings map[string]Setting
	for _, entry := range d.Mapping(block) {
		if !settingKey.MatchString(entry.Key) || utf8.RuneCountInString(entry.Key) > 64 {
			d.Fail(entry, "%q cannot name a setting; use 1 to 64 letters, digits, \"_\", \"-\" and \".\"", entry.Key)
			continue
		}
		if settings == nil {
			settings = map[string]Setting{}
		}
		settings[entry.Key] = d.setting(entry)
	}
	return settings
}

func (d document) setting(entry yamlfile.Field) Setting {
	keys := d.Keys(entry, "type", "enum", "default", "required", "description")
	setting := Setting{Description: d.Text(keys["description"])}
	if required, ok := d.value(keys["required"], BooleanSetting); ok {
		setting.Required = required.scalar == true
	}
	setting.Type = SettingType(d.Text(keys["type"]))
	if !slices.Contains([]SettingType{StringSetting, NumberSetting, BooleanSetting}, setting.Type) {
		d.Fail(keys["type"].Or(entry), "the setting %q needs a type of string, number or boolean, in lower case; "+
			"write, for example, \"type: string\"", entry.Key)
		return setting
	}
	choices := d.Items(keys["enum"])
	if keys["enum"].IsEmptyList() {
		d.Fail(keys["enum"], "an empty enum allows no value; list some, or remove the key")
	}
	for _, choice := range choices {
		if value, ok := d.value(choice, setting.Type); ok {
			setting.Enum = append(setting.Enum, value)
		}
	}
	if value, ok := d.value(keys["default"], setting.Type); ok {
		if err := setting.Check(value); err != nil {
			d.Fail(keys["default"], "the default of %q: %v", entry.Key, err)
		}
		setting.Default = &value
	}
	return setting
}

// value reads a scalar, which must have the wanted type in YAML too.
func (d document) value(f yamlfile.Field, want SettingType) (Value, bool) {
	if !d.Scalar(f) {
		return Value{}, false
	}
	got := StringSetting
	switch f.Node.ShortTag() {
	case "!!int", "!!float":
		got = NumberSetting
	case "!!bool":
		got = BooleanSetting
	}
	value, err := want.parse(f.Node.Value)
	switch {
	case err != nil:
		d.Fail(f, "%s: %v", f.Key, err)
	case got != want && want == StringSetting:
		d.Fail(f, "%s: %s is a %s, not a string; put it in quotes, or change the type", f.Key, f.Node.Value, got)
	case got != want:
		d.Fail(f, "%s: %q is a string, not a %s; write it without quotes", f.Key, f.Node.Value, want)
	default:
		return value, true
	}
	return Value{}, false
}
