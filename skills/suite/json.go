package suite

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// decode reads a JSON document, and keeps its numbers as they are written.
func decode(text []byte) (document any, err error) {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("it is not JSON (line %d: %w); correct it",
			1+bytes.Count(text[:syntax.Offset], []byte("\n")), syntax)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return document, decoder.Decode(&document)
}

// An object is a JSON object whose keys are folded, so that expected_output,
// expectedOutput and Expected-Output are one key.
type object map[string]any

var separators = strings.NewReplacer("_", "", "-", "")

func foldKey(key string) string { return strings.ToLower(separators.Replace(key)) }

// asObject returns nil if value is not an object.
func asObject(value any) object {
	raw, ok := value.(map[string]any)
	if !ok {
		return nil
	}
	o := object{}
	for _, key := range slices.Sorted(maps.Keys(raw)) {
		o[foldKey(key)] = raw[key]
	}
	return o
}

func (o object) get(key string) any { return o[foldKey(key)] }

// first returns the value of the first key that holds anything.
func (o object) first(keys ...string) any {
	for _, key := range keys {
		if value := o.get(key); !isEmpty(value) {
			return value
		}
	}
	return nil
}

// items returns the entries of all the keys' lists.
func (o object) items(keys []string) (items []any) {
	for _, key := range keys {
		items = append(items, asList(o.get(key))...)
	}
	return items
}

func (o object) remove(keys ...string) {
	for _, key := range keys {
		delete(o, foldKey(key))
	}
}

// isBlank reports whether no key holds anything.
func (o object) isBlank() bool { return o.first(slices.Collect(maps.Keys(o))...) == nil }

func isEmpty(value any) bool {
	switch value := value.(type) {
	case string:
		return strings.TrimSpace(value) == ""
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	}
	return value == nil
}

// asList reads a single value as a list of one.
func asList(value any) []any {
	if list, ok := value.([]any); ok || isEmpty(value) {
		return list
	}
	return []any{value}
}

// asText returns a string as it is, and anything else as JSON.
func asText(value any) string {
	if text, ok := value.(string); ok || value == nil {
		return text
	}
	return strings.TrimSpace(encode(value, "", ""))
}

func encode(value any, prefix, indent string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, indent)
	_ = encoder.Encode(value) // it holds nothing but JSON's own types
	return text.String()
}
