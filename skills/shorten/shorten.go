// Package shorten cuts a list or text to a limit, never inside a character.
package shorten

import (
	"fmt"
	"strings"
)

// Prefix returns the whole characters in text's first limit bytes. It drops bytes that are not UTF-8.
func Prefix(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

// Bytes returns text if it has at most limit bytes, and otherwise its Prefix followed by mark.
func Bytes(text string, limit int, mark string) string {
	if len(text) <= limit {
		return text
	}
	return Prefix(text, limit) + mark
}

// Runes returns text if it has at most limit characters, and otherwise that many followed by mark.
func Runes(text string, limit int, mark string) string {
	if start := fmt.Sprintf("%.*s", limit, text); len(start) < len(text) {
		return start + mark
	}
	return text
}

// List joins at most limit names with commas, and says how many more there are.
func List[Name ~string](names []Name, limit int) string {
	var listed []string
	for _, name := range names[:min(limit, len(names))] {
		listed = append(listed, string(name))
	}
	if more := len(names) - limit; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(listed, ", "), more)
	}
	return strings.Join(listed, ", ")
}
