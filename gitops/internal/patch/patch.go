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
		return nil, refuse(refusal.BinaryPatch, "The patch is saved as UTF-16, as the > of Windows PowerShell does. "+
			"Save it as UTF-8, or write it with git diff --output=FILE.")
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

// Creates returns the paths that the patch adds as new files before it does anything else to them.
func (p *Patch) Creates() (paths []string) {
	named := map[string]bool{}
	for _, part := range p.parts {
		if part.creates && !named[part.to] {
			paths = append(paths, part.to)
		}
		named[part.from], named[part.to] = true, true
	}
	return paths
}

// A Repair is a fault in the patch that had only one possible meaning, and was corrected. Each
// kind is listed once for a path.
type Repair struct {
	Path    string
	Message string
}

// A fix is a kind of Repair, in the words that the owner reads.
type fix string

const (
	fixCounts fix = "a hunk's line counts were wrong, so its lines were counted"
	fixShort  fix = "the last hunk has fewer lines than it announces, " +
		"so the patch may have been cut off; check that nothing is missing at its end"
	fixPlace         fix = "a hunk's line number was wrong or missing, so it went to the one place where it matches"
	fixInsertion     fix = "a hunk had no context, so it was placed by its line number alone"
	fixOrder         fix = "the hunks were out of order"
	fixSharedContext fix = "two hunks overlapped in their context"
	fixNamedTwice    fix = "the file was named again, so the later part was applied to the result of the earlier"
	fixHeader        fix = "the file's header was incomplete"
	fixNoGitLine     fix = `there was no "diff --git" line, so the rest of the header named the file`
	fixCreated       fix = "the file did not exist and the hunk starts from nothing, so it was created"
	fixProse         fix = "text or a code fence around the patch was left out"
	fixFinalLF       fix = "the patch did not end in a newline"
	fixEmptyLine     fix = "an empty line in a hunk was read as a blank line of the file"
	fixTrailingEmpty fix = "empty lines after a hunk were left out"
	fixWhitespace    fix = "context differed in trailing whitespace, and the file's own was kept"
	fixMarker        fix = `a "\ No newline at end of file" marker was missing or misplaced`
	fixCRLF          fix = "the file's lines end in CRLF, so the added lines do too"
	fixBOM           fix = "the file's byte order mark was not quoted, and was kept"
)

// fixes is a set, in the order found.
type fixes []fix

func (f *fixes) add(kinds ...fix) {
	for _, kind := range kinds {
		if !slices.Contains(*f, kind) {
			*f = append(*f, kind)
		}
	}
}

func (f *fixes) addIf(found bool, kind fix) {
	if found {
		f.add(kind)
	}
}
