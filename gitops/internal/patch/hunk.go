package patch

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A hunk is an @@ line and every line from there to the next header.
type hunk struct {
	path   string
	number int // among its file's, from 1
	line   int // of the patch, where the @@ is

	numbered bool // the @@ line gives start and counts
	start    lineCounts
	counts   lineCounts

	lines    []string
	closer   int  // index in lines of the fence that closes the patch, or -1
	followed bool // another hunk of the same file comes next
	final    bool // the patch ends with it
	abrupt   bool // the patch ends in mid-line, or with its fence open

	spacedBlanks bool // somewhere in the patch, blank context has its space
}

// A lineCounts is a number of lines before and after a change.
type lineCounts struct{ old, new int }

func (s *lineCounts) count(op byte) {
	if op != '+' {
		s.old++
	}
	if op != '-' {
		s.new++
	}
}

// plus adds n lines of context.
func (s lineCounts) plus(n int) lineCounts { return lineCounts{s.old + n, s.new + n} }

var hunkNumbers = regexp.MustCompile(`^@@ *-(\d+)(?:,(\d+))? +\+(\d+)(?:,(\d+))?`)

func newHunk(path string, number, line int, header string) hunk {
	h := hunk{path: path, number: number, line: line, closer: -1}
	if m := hunkNumbers.FindStringSubmatch(header); m != nil {
		h.numbered = true
		h.start = lineCounts{hunkNumber(m[1]), hunkNumber(m[3])}
		h.counts = lineCounts{hunkNumber(m[2]), hunkNumber(m[4])}
	}
	return h
}

func hunkNumber(digits string) int {
	if digits == "" {
		return 1
	}
	n, _ := strconv.Atoi(digits) // out of range, it is the largest int
	return min(n, math.MaxInt32)
}

// meets reports whether the @@ line announces exactly this many lines.
func (h *hunk) meets(s lineCounts) bool { return h.numbered && s == h.counts }

// exceeds reports whether the @@ line announces more lines than this.
func (h *hunk) exceeds(s lineCounts) bool { return s.old < h.counts.old || s.new < h.counts.new }

// endsEnvelope reports whether the hunk is closed by a marker, which unlike a fence is never a line of the file.
func (h *hunk) endsEnvelope() bool {
	return h.closer >= 0 && envelopeEnd.MatchString(h.lines[h.closer])
}

// patchLine returns the number in the patch of h.lines[i].
func (h *hunk) patchLine(i int) int { return h.line + 1 + i }

func (h *hunk) refuse(message string, args ...any) error {
	return badPatch("%s, hunk %d (patch line %d): %s", clip(h.path), h.number, h.line, fmt.Sprintf(message, args...))
}

// refuseLine refuses the hunk for what h.lines[i] is, and quotes it.
func (h *hunk) refuseLine(i int, is, remedy string) error {
	return h.refuse("patch line %d %s:\n%s\n%s", h.patchLine(i), is, clip(h.lines[i]), remedy)
}

const (
	noNewline = `\ No newline at end of file`
	signature = "-- " // what git format-patch puts after the last hunk
)

func isHunkHeader(line string) bool {
	return strings.HasPrefix(line, "@@") && !strings.HasPrefix(line, "@@@ ")
}

func isEmpty(line string) bool    { return line == "" || line == "\r" }
func isChange(line string) bool   { return line != "" && (line[0] == '+' || line[0] == '-') }
func isPrefixed(line string) bool { return isChange(line) || strings.HasPrefix(line, " ") }

// isMarker reports whether line looks like the noNewline marker.
func isMarker(line string) bool {
	const words = "no newline"
	rest := strings.TrimLeft(line, `\ `)
	return strings.HasPrefix(line, `\`) && strings.EqualFold(rest[:min(len(rest), len(words))], words) ||
		trimEnd(line) == noNewline[2:]
}

// isBullet reports whether line could be prose that starts with a dash: a list item, a
// horizontal rule, or the line above a mail's signature.
func isBullet(line string) bool {
	line = trimEnd(line)
	return strings.HasPrefix(line, "- ") && line[2] != ' ' || len(line) > 1 && strings.Trim(line, "-") == ""
}

func trimEnd(line string) string { return strings.TrimRight(line, " \t\r") }
