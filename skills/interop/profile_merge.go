package interop

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"amux/skills"
	"amux/skills/bom"
	"amux/skills/yamlfile"
)

// ManifestOf returns the path of a Profile's profile.yaml, or "" for any other Unit.
func ManifestOf(unit skills.Unit) string {
	if _, isProfile := unit.Profile(); isProfile {
		return string(unit) + "/" + profileFile
	}
	return ""
}

// keyValues holds what a profile.yaml says, whatever its layout.
type keyValues map[string]any

func valuesOf(data []byte) (values keyValues, err error) {
	err = yaml.Unmarshal(bom.TrimBytes(data), (*map[string]any)(&values))
	return values, err
}

// IsYAML reports whether a profile.yaml can be read, and has no key twice.
func IsYAML(data []byte) bool {
	_, err := valuesOf(data)
	return err == nil
}

// ListedSkills returns the Skills that a profile.yaml lists.
func ListedSkills(data []byte) []skills.Name {
	var listed struct{ Skills []skills.Name }
	_ = yaml.Unmarshal(bom.TrimBytes(data), &listed) // the Contract reports what is wrong with it
	return listed.Skills
}

// setKeys gives the keys of a profile.yaml these values, and removes those that are nil. It keeps the rest of the text.
func setKeys(data []byte, values keyValues) ([]byte, error) {
	had, err := valuesOf(data)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if reflect.DeepEqual(had[key], values[key]) {
			continue
		}
		file, err := yamlfile.Edit(data)
		if err != nil {
			return nil, err
		}
		if err := file.Set(values[key], key); err != nil {
			return nil, err
		}
		if data, err = file.Bytes(); err != nil {
			return nil, err
		}
	}
	return data, nil
}

// withOwnKeys returns the Source's profile.yaml with the keys that are not the Source's to change as base has them.
// A merge then leaves those as the library has them. The Source may add a label, and never take one away.
func withOwnKeys(theirs, base skills.File, from *item) skills.File {
	was, err := valuesOf(base.Data)
	if err != nil || len(was) == 0 {
		return theirs
	}
	keys := []string{"permission", "scripts", "secrets", "mcp_servers", "labels"}
	if from.profile == nil {
		keys = append(keys, "agent", "delegates", "settings")
	}
	// Whether a subagent's model is in models depends on a home's agents, so only another model changes that key.
	if export, _ := was["export"].(map[string]any); from.subagent != nil &&
		(export["model"] == from.subagent.model || reflect.DeepEqual(was["models"], []any{from.subagent.model})) {
		keys = append(keys, "models")
	}
	own := keyValues{}
	for _, key := range keys {
		own[key] = was[key]
	}
	if from.profile != nil && len(from.profile.Labels) > 0 {
		var added []any
		for _, label := range from.profile.Labels {
			added = append(added, string(label))
		}
		own["labels"] = mergeLists(nil, was["labels"], added)
	}
	data, err := setKeys(theirs.Data, own)
	if err != nil || slices.Equal(data, theirs.Data) {
		return theirs
	} else if now, _ := valuesOf(data); reflect.DeepEqual(now, was) {
		return base
	}
	return skills.File{Data: data}
}

// A KeyConflict is a key of a profile.yaml to which each side has given another value.
type KeyConflict struct{ Mine, Theirs []string }

// MergeKeys merges the versions of a profile.yaml key by key. The file is so short that changes to two keys are
// often on neighbouring lines, which git cannot merge. A key that conflicts is theirs if takeTheirs, and else mine.
func MergeKeys(base, mine, theirs []byte, takeTheirs bool) (merged []byte, conflicts []KeyConflict, err error) {
	var sides [3]keyValues
	keys := keyValues{}
	for i, data := range [][]byte{base, mine, theirs} {
		if sides[i], err = valuesOf(data); err != nil {
			return nil, nil, err
		}
		maps.Copy(keys, sides[i])
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		was, own, other := sides[0][key], sides[1][key], sides[2][key]
		switch keys[key] = own; {
		case reflect.DeepEqual(was, other), reflect.DeepEqual(own, other):
		case reflect.DeepEqual(was, own):
			keys[key] = other
		case key == "skills" || key == "delegates" || key == "labels":
			keys[key] = mergeLists(was, own, other)
		default:
			conflicts = append(conflicts, KeyConflict{keyLines(key, own), keyLines(key, other)})
			if takeTheirs {
				keys[key] = other
			}
		}
	}
	merged, err = setKeys(mine, keys)
	return merged, conflicts, err
}

// mergeLists returns mine without the names that theirs has dropped since base, and with those that it has added.
func mergeLists(base, mine, theirs any) []any {
	has := func(list, name any) bool {
		names, _ := list.([]any)
		return slices.ContainsFunc(names, func(other any) bool { return reflect.DeepEqual(name, other) })
	}
	own, _ := mine.([]any)
	others, _ := theirs.([]any)
	return slices.Concat(
		slices.DeleteFunc(slices.Clone(own), func(name any) bool { return has(base, name) && !has(theirs, name) }),
		slices.DeleteFunc(slices.Clone(others), func(name any) bool { return has(base, name) || has(mine, name) }))
}

func keyLines(key string, value any) []string {
	if value == nil {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(encode(keyValues{key: value})), "\n"), "\n")
}
