package skills

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// IsText reports whether data is UTF-8 with no NUL.
func IsText(data []byte) bool { return bytes.IndexByte(data, 0) < 0 && utf8.Valid(data) }

// HiddenControls returns, once each, the characters of text that let it read
// one way to a person and another to a model: bidirectional overrides,
// embeddings and isolates, and tag characters. A patch may not add them.
func HiddenControls(text string) []rune {
	var found []rune
	for _, r := range text {
		if isHiddenControl(r) && !slices.Contains(found, r) {
			found = append(found, r)
		}
	}
	return found
}

func isHiddenControl(r rune) bool {
	return '\u202A' <= r && r <= '\u202E' || '\u2066' <= r && r <= '\u2069' || '\U000E0000' <= r && r <= '\U000E007F'
}

// firstBinaryLine returns the number of the first line that is not text, or 0.
func firstBinaryLine(data []byte) int {
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !IsText(line) {
			return number
		}
	}
	return 0
}
