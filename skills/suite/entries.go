package suite

import (
	"maps"
	"slices"
)

// entriesOf finds a file's cases, wherever it keeps them. All that a list of cases holds is
// returned, even what is no case, so that it can be listed as skipped.
func entriesOf(document any) (entries []any, found bool) {
	if list, ok := document.([]any); ok {
		entries, _ = listed(list)
		return entries, true
	}
	if _, hasList := asObject(document).get(listKeys[0]).([]any); !hasList && isCase(document) {
		return []any{document}, true
	}
	o, _ := document.(map[string]any)
	if named := byID(o); len(named) > 0 {
		return named, true
	}
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if list, ok := o[key].([]any); ok && isListKey(key) {
			more, _ := listed(list)
			entries, found = append(entries, more...), true
		} else {
			entries = append(entries, within(o[key])...)
		}
	}
	return entries, found || len(entries) > 0
}

// listed returns a list's entries, with each group replaced by its cases, and whether any is a case.
func listed(list []any) (entries []any, anyCase bool) {
	for _, entry := range list {
		if isCase(entry) {
			entries, anyCase = append(entries, entry), true
		} else if group := within(entry); len(group) > 0 {
			entries, anyCase = append(entries, group...), true
		} else {
			entries = append(entries, entry)
		}
	}
	return entries, anyCase
}

// within returns the cases below a value, at any depth.
func within(value any) (entries []any) {
	switch value := value.(type) {
	case []any:
		if found, anyCase := listed(value); anyCase {
			return found
		}
	case map[string]any:
		if named := byID(value); len(named) > 0 {
			return named
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			entries = append(entries, within(value[key])...)
		}
	}
	return entries
}

// byID reads an object that holds nothing but cases. A key is the id of a case that has none.
func byID(o map[string]any) (entries []any) {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if !isCase(o[key]) {
			return nil
		}
		entry := map[string]any{"id": key}
		maps.Copy(entry, o[key].(map[string]any))
		entries = append(entries, entry)
	}
	return entries
}

// isCase reports whether a value asks something, and is not a group of cases that do.
func isCase(value any) bool {
	list, _ := asObject(value).first(listKeys...).([]any)
	return asks(value) && !slices.ContainsFunc(list, asks)
}

func asks(value any) bool {
	return flattened(asObject(value)).first(slices.Concat(promptKeys, historyKeys, turnKeys)...) != nil
}

func isListKey(key string) bool {
	return slices.ContainsFunc(listKeys, func(name string) bool { return foldKey(name) == foldKey(key) })
}

// flattened returns a case with the keys of its groups, and of its last turn, beside its own, which win.
func flattened(o object) object {
	flat := object{}
	if turns := asList(o.first(turnKeys...)); len(turns) > 0 && o.first(promptKeys...) == nil {
		maps.Copy(flat, asObject(turns[len(turns)-1]))
		flat.remove(promptKeys...) // its question is read with the other turns
	}
	for _, key := range groupKeys {
		maps.Copy(flat, asObject(o.get(key)))
	}
	maps.Copy(flat, o)
	return flat
}
