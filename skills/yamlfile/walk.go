package yamlfile

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"amux/skills/spelling"
)

// A Field is a value with the key and the line that messages give for it. Its
// Node is nil if the key is absent or has no value.
type Field struct {
	Key  string
	Line int
	Node *yaml.Node
}

// NewField returns the Field for a node.
func NewField(key string, line int, node *yaml.Node) Field {
	if node.ShortTag() == "!!null" {
		node = nil
	}
	return Field{key, line, node}
}

// IsSet reports whether f has a value.
func (f Field) IsSet() bool { return f.Node != nil }

// IsEmptyList reports whether the value is [].
func (f Field) IsEmptyList() bool {
	return f.IsSet() && f.Node.Kind == yaml.SequenceNode && len(f.Node.Content) == 0
}

// Or returns f if the file has its key, and other if not.
func (f Field) Or(other Field) Field {
	if f.Line == 0 {
		return other
	}
	return f
}

// A Walker compares a file with its schema, either key by key or, with Check, against a Go type.
// What does not fit is reported and reads as absent, so one pass finds every fault.
type Walker struct {
	Report func(line int, message string)
}

// Fail reports a fault at the line of f.
func (w Walker) Fail(f Field, format string, args ...any) {
	w.Report(f.Line, fmt.Sprintf(format, args...))
}

// unknownKey reports a key that is not one of known, under the name in f.
func (w Walker) unknownKey(f Field, key string, known []string) {
	if near, ok := spelling.Nearest(key, known); ok {
		w.Fail(f, "unknown key %q; did you mean %q?", f.Key, near)
	} else {
		w.Fail(f, "unknown key %q; remove it, or use one of %s", f.Key, strings.Join(known, ", "))
	}
}

// Mapping returns the entries of f in the file's order.
func (w Walker) Mapping(f Field) []Field {
	if !f.IsSet() {
		return nil
	}
	if f.Node.Kind != yaml.MappingNode {
		w.Fail(f, "%s must hold keys and values; write each as \"key: value\", with a space after the colon", f.Key)
		return nil
	}
	var entries []Field
	lines := map[string]int{}
	for pair := range slices.Chunk(f.Node.Content, 2) {
		entry := NewField(pair[0].Value, pair[0].Line, pair[1])
		if first, repeated := lines[entry.Key]; repeated {
			w.Fail(entry, "the key %q is already on line %d; keep one of them", entry.Key, first)
			continue
		}
		lines[entry.Key] = entry.Line
		entries = append(entries, entry)
	}
	return entries
}

// Keys returns the entries of f, which may have only the known keys.
func (w Walker) Keys(f Field, known ...string) map[string]Field {
	fields := map[string]Field{}
	for _, entry := range w.Mapping(f) {
		if slices.Contains(known, entry.Key) {
			fields[entry.Key] = entry
		} else {
			w.unknownKey(entry, entry.Key, known)
		}
	}
	return fields
}

// Scalar reports whether f holds a single value.
func (w Walker) Scalar(f Field) bool {
	if f.IsSet() && f.Node.Kind != yaml.ScalarNode {
		w.Fail(f, "%s needs a single value here; if this is text, put it in quotes", f.Key)
		return false
	}
	return f.IsSet()
}

// Text returns a scalar as it was written, so a Skill may be named 2048.
func (w Walker) Text(f Field) string {
	if !w.Scalar(f) {
		return ""
	}
	return f.Node.Value
}

// Items returns the scalars of a list.
func (w Walker) Items(f Field) []Field {
	if !f.IsSet() {
		return nil
	}
	if f.Node.Kind != yaml.SequenceNode {
		w.Fail(f, "%s must be a list; write \"%[1]s: [one, another]\"", f.Key)
		return nil
	}
	var items []Field
	for _, node := range f.Node.Content {
		item := NewField(f.Key, node.Line, node)
		if !item.IsSet() {
			w.Fail(item, "%s has an empty item; fill it in or remove it", f.Key)
		} else if w.Scalar(item) {
			items = append(items, item)
		}
	}
	return items
}

// Check reports each unknown key and each invalid value that decoding f into a type would meet. It names
// them by their path from f, and never quotes a value of the wrong shape, which could be a secret.
func (w Walker) Check(f Field, into reflect.Type) {
	if !f.IsSet() {
		return
	}
	if into.Kind() == reflect.Pointer {
		into = into.Elem()
	}
	target := reflect.New(into).Interface()
	_, fromText := target.(encoding.TextUnmarshaler)
	_, fromNode := target.(yaml.Unmarshaler)
	nested := !fromText && !fromNode
	switch kind := into.Kind(); {
	case nested && f.Node.Kind == yaml.SequenceNode && kind == reflect.Slice:
		for i, item := range f.Node.Content {
			w.Check(NewField(fmt.Sprintf("%s[%d]", f.Key, i), item.Line, item), into.Elem())
		}
	case nested && f.Node.Kind == yaml.MappingNode && (kind == reflect.Struct || kind == reflect.Map):
		w.checkEntries(f, into)
	default:
		err := f.Node.Decode(target)
		if _, mistyped := errors.AsType[*yaml.TypeError](err); mistyped {
			w.Fail(f, "write %s as %s", cmp.Or(f.Key, "the file"), shape(into))
		} else if err != nil {
			w.Fail(f, "%s: %v", f.Key, err)
		}
	}
}

// checkEntries leaves merges and repeated keys to the decoder.
func (w Walker) checkEntries(f Field, into reflect.Type) {
	for pair := range slices.Chunk(f.Node.Content, 2) {
		key := pair[0]
		entry := NewField(strings.TrimPrefix(f.Key+"."+key.Value, "."), pair[1].Line, pair[1])
		if key.Tag == "!!merge" {
			continue
		} else if into.Kind() == reflect.Map {
			w.Check(entry, into.Elem())
		} else if known, ok := keysOf(into)[key.Value]; ok {
			w.Check(entry, known)
		} else {
			entry.Line = key.Line
			w.unknownKey(entry, key.Value, slices.Sorted(maps.Keys(keysOf(into))))
		}
	}
}

func keysOf(of reflect.Type) map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for field := range of.Fields() {
		if name, flags, _ := strings.Cut(field.Tag.Get("yaml"), ","); flags == "inline" {
			maps.Copy(types, keysOf(field.Type))
		} else if name != "" && name != "-" {
			types[name] = field.Type
		}
	}
	return types
}

func shape(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Duration]():
		return "a time with its unit, such as 30m"
	case kind == reflect.Slice:
		return "a list, such as [a, b]"
	case kind == reflect.Struct, kind == reflect.Map:
		return "lines of `key: value`"
	case t == reflect.TypeFor[int]():
		return "a whole number"
	default:
		return "a single value"
	}
}
