package skills

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"amux/skills/yamlfile"
)

// A document reads the values of pack.yaml or a profile.yaml. What does not
// fit becomes a finding and reads as absent, so one pass finds every fault.
type document struct {
	checker *checker
	path    string
}

// A field is a value with the key and the line that messages give for it. Its
// node is nil if the key is absent or has no value.
type field struct {
	key  string
	line int
	node *yaml.Node
}

func newField(key string, line int, node *yaml.Node) field {
	if node.ShortTag() == "!!null" {
		node = nil
	}
	return field{key, line, node}
}

func (f field) isSet() bool { return f.node != nil }

func (f field) isEmptyList() bool {
	return f.isSet() && f.node.Kind == yaml.SequenceNode && len(f.node.Content) == 0
}

// or returns f if the file has its key, and other if not.
func (f field) or(other field) field {
	if f.line == 0 {
		return other
	}
	return f
}

func (d document) fail(f field, format string, args ...any) {
	d.checker.fail(d.path, f.line, format, args...)
}

// mapping returns the entries of f in the file's order.
func (d document) mapping(f field) []field {
	if !f.isSet() {
		return nil
	}
	if f.node.Kind != yaml.MappingNode {
		d.fail(f, "%s must hold keys and values; write each as \"key: value\", with a space after the colon", f.key)
		return nil
	}
	var entries []field
	lines := map[string]int{}
	for pair := range slices.Chunk(f.node.Content, 2) {
		entry := newField(pair[0].Value, pair[0].Line, pair[1])
		if first, repeated := lines[entry.key]; repeated {
			d.fail(entry, "the key %q is already on line %d; keep one of them", entry.key, first)
			continue
		}
		lines[entry.key] = entry.line
		entries = append(entries, entry)
	}
	return entries
}

// keys returns the entries of f, which may have only the known keys.
func (d document) keys(f field, known ...string) map[string]field {
	fields := map[string]field{}
	for _, entry := range d.mapping(f) {
		if slices.Contains(known, entry.key) {
			fields[entry.key] = entry
		} else {
			d.fail(entry, "unknown key %q; %s", entry.key, yamlfile.UnknownKeyRemedy(entry.key, known))
		}
	}
	return fields
}

// scalar reports whether f holds a single value.
func (d document) scalar(f field) bool {
	if f.isSet() && f.node.Kind != yaml.ScalarNode {
		d.fail(f, "%s needs a single value here; if this is text, put it in quotes", f.key)
		return false
	}
	return f.isSet()
}

// text returns a scalar as it was written, so a Skill may be named 2048.
func (d document) text(f field) string {
	if !d.scalar(f) {
		return ""
	}
	return f.node.Value
}

// items returns the scalars of a list.
func (d document) items(f field) []field {
	if !f.isSet() {
		return nil
	}
	if f.node.Kind != yaml.SequenceNode {
		d.fail(f, "%s must be a list; write \"%[1]s: [one, another]\"", f.key)
		return nil
	}
	var items []field
	for _, node := range f.node.Content {
		item := newField(f.key, node.Line, node)
		if !item.isSet() {
			d.fail(item, "%s has an empty item; fill it in or remove it", f.key)
		} else if d.scalar(item) {
			items = append(items, item)
		}
	}
	return items
}

// parseSet reads a list in which a repeated item adds nothing. It returns the
// values and the line of each.
func parseSet[T comparable](d document, f field, parse func(string) (T, error)) (values []T, lines []int) {
	seen := map[T]bool{}
	for _, item := range d.items(f) {
		value, err := parse(item.node.Value)
		if err != nil {
			d.fail(item, "%s: %v", f.key, err)
		} else if !seen[value] {
			seen[value] = true
			values, lines = append(values, value), append(lines, item.line)
		}
	}
	return slices.Clip(values), lines
}
