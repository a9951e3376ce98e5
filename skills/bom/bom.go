// Package bom is the one place that removes a byte order mark from text.
package bom

import (
	"bytes"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Mark is the byte order mark in UTF-8.
const Mark = "\uFEFF"

// Trim returns UTF-8 text without its leading mark, if it has one.
func Trim(text string) string { return strings.TrimPrefix(text, Mark) }

// TrimBytes returns the slice of text that follows its mark, or all of it if it has none.
func TrimBytes(text []byte) []byte { return bytes.TrimPrefix(text, []byte(Mark)) }

// NewReader reads a file without its mark, and converts it to UTF-8 if the mark
// says UTF-16. A file with no mark is read unchanged.
func NewReader(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}
