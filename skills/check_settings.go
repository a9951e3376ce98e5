package skills

import (
	"regexp"
	"slices"
	"unicode/utf8"

	"amux/skills/yamlfile"
)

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
		d.Fail(keys["type"].Or(entry), "the setting %q needs a type of string, number or boolean, in lower case; write, for example, \"type: string\"", entry.Key)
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
