// Package patch reads unified diffs as models and people write them.
//
// It accounts for every line of its input, repairs what has exactly one
// reading, and refuses the rest with a message that says what to send instead.
// It starts no program and opens no file.
package patch

import (
	"slices"
	"strings"
	"unicode/utf8"

	"amux/gitops/refusal"
	"amux/skills/bom"
)

const (
	maxBytes = 4 << 20
	maxFiles = 1024
	maxHunks = 4096
	// maxReread limits how many bytes are processed again because a patch names a file more than
	// once.
	maxReread = 32 << 20
)

// A Patch is a unified diff whose headers have been checked. It is immutable.
type Patch struct {
	parts []part
}

// A File is a regular file.
type File struct {
	Data       []byte
	Executable bool
}

// A Result is what a Patch does to the files that it names.
type Result struct {
	// Changes is the net effect, by path. A rename is a deletion and a creation.
	Changes []Change
	// Exact is a patch that git applies to exactly Changes.
	Exact []byte
	// Repairs is empty for the output of a plain git diff.
	Repairs []Repair
}

// A Change is one path that differs.
type Change struct {
	Path     string
	Old, New *File  // nil where there is no such file
	Added    []Line // the lines of New that the patch wrote
}

// A Line is a line of a file, without its line ending. The first is number 1.
type Line struct {
	Number int
	Text   string
}

// Parse checks all that can be checked without the files. Its errors are
// refusals. Blank text is a Patch with no paths.
func Parse(text string) (*Patch, error) {
	if len(text) > maxBytes {
		return nil, tooLarge("is over %d MiB", maxBytes>>20)
	}
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return nil, refuse(refusal.BinaryPatch, "The patch is saved as UTF-16, as the > of Windows PowerShell does. Save it as UTF-8, or write it with git diff --output=FILE.")
	}
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return nil, refuse(refusal.BinaryPatch, "The patch holds a NUL byte or is not UTF-8. Send only text, saved as UTF-8.")
	}
	text = asTyped(text)
	if strings.TrimSpace(text) == "" {
		return &Patch{}, nil
	}
	if line := strings.TrimSpace(text); !strings.Contains(line, "\n") && strings.Contains(line, "\r") {
		return nil, badPatch("The patch's lines end in CR alone. Save it with LF or CRLF line ends.")
	}
	parts, err := split(text)
	if err != nil {
		return nil, err
	}
	return &Patch{parts: parts}, nil
}

// Paths returns every old and new path, sorted. They are unquoted and without
// a/ or b/, but otherwise as written: the caller decides which are allowed.
func (p *Patch) Paths() []string {
	var paths []string
	for _, part := range p.parts {
		paths = append(paths, part.from, part.to)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// asTyped removes the byte order mark and the CRLFs that a Windows editor adds to a whole
// patch. Git never ends a header line in CRLF, so git's own output is unchanged.
func asTyped(text string) string {
	text = bom.Trim(text)
	inner := strings.TrimRight(text, "\n")
	if n := strings.Count(inner, "\n"); n == 0 || n != strings.Count(inner, "\r\n") {
		return text
	}
	return strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\r")
}
