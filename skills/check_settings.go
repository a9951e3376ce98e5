package skills

import (
	"regexp"
	"slices"
	"unicode/utf8"
)

// A setting's key is one word, because an owner types it in a command.
var settingKey = regexp.MustCompile(`^[\pL\pN_.-]+$`) // {1,64} would cost every start of amux megabytes to compile

// settings reads the settings key of a profile.yaml.
func (d document) settings(block field) map[string]Setting {
	var settings map[string]Setting
	for _, entry := range d.mapping(block) {
		if !settingKey.MatchString(entry.key) || utf8.RuneCountInString(entry.key) > 64 {
			d.fail(entry, "%q cannot name a setting; use 1 to 64 letters, digits, \"_\", \"-\" and \".\"", entry.key)
			continue
		}
		if settings == nil {
			settings = map[string]Setting{}
		}
		settings[entry.key] = d.setting(entry)
	}
	return settings
}

func (d document) setting(entry field) Setting {
	keys := d.keys(entry, "type", "enum", "default", "required", "description")
	setting := Setting{Description: d.text(keys["description"])}
	if required, ok := d.value(keys["required"], BooleanSetting); ok {
		setting.Required = required.scalar == true
	}
	setting.Type = SettingType(d.text(keys["type"]))
	if !slices.Contains([]SettingType{StringSetting, NumberSetting, BooleanSetting}, setting.Type) {
		d.fail(keys["type"].or(entry), "the setting %q needs a type of string, number or boolean, in lower case; write, for example, \"type: string\"", entry.key)
		return setting
	}
	choices := d.items(keys["enum"])
	if keys["enum"].isEmptyList() {
		d.fail(keys["enum"], "an empty enum allows no value; list some, or remove the key")
	}
	for _, choice := range choices {
		if value, ok := d.value(choice, setting.Type); ok {
			setting.Enum = append(setting.Enum, value)
		}
	}
	if value, ok := d.value(keys["default"], setting.Type); ok {
		if err := setting.Check(value); err != nil {
			d.fail(keys["default"], "the default of %q: %v", entry.key, err)
		}
		setting.Default = &value
	}
	return setting
}

// value reads a scalar, which must have the wanted type in YAML too.
func (d document) value(f field, want SettingType) (Value, bool) {
	if !d.scalar(f) {
		return Value{}, false
	}
	got := StringSetting
	switch f.node.ShortTag() {
	case "!!int", "!!float":
		got = NumberSetting
	case "!!bool":
		got = BooleanSetting
	}
	value, err := want.parse(f.node.Value)
	switch {
	case err != nil:
		d.fail(f, "%s: %v", f.key, err)
	case got != want && want == StringSetting:
		d.fail(f, "%s: %s is a %s, not a string; put it in quotes, or change the type", f.key, f.node.Value, got)
	case got != want:
		d.fail(f, "%s: %q is a string, not a %s; write it without quotes", f.key, f.node.Value, want)
	default:
		return value, true
	}
	return Value{}, false
}
