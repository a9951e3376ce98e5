package patch

import (
	"bytes"
	"index/suffixarray"
	"slices"
	"strings"
	"unicode"

	"amux/skills/bom"
)

// A text is a file, indexed by line. Lines count from 0.
type text struct {
	data   string
	starts []int // of each line in data, and then len(data)
	crlf   bool  // it has line endings, and all are CRLF

	// loose is "\n", then the looseForm of each line and "\n". A run of lines
	// is a substring of it.
	loose       []byte
	looseStarts []int // of the "\n" before each line, and of the last

	// Built when first needed, which for a correct patch is never.
	index *suffixarray.Index
	lines map[string]struct{}
}

// looseForm is what must agree for a line of context to match.
func looseForm(line string) string {
	return strings.TrimRightFunc(bom.Trim(line), unicode.IsSpace)
}

func newText(data []byte) *text {
	t := &text{data: string(data)}
	n := strings.Count(t.data, "\n")
	t.crlf = n > 0 && n == strings.Count(t.data, "\r\n")
	t.starts = make([]int, 1, n+2)
	t.looseStarts = make([]int, 1, n+2)
	t.loose = append(make([]byte, 0, len(data)+2), '\n')
	offset := 0
	for line := range strings.Lines(t.data) {
		offset += len(line)
		t.starts = append(t.starts, offset)
		t.loose = append(t.loose, looseForm(strings.TrimSuffix(line, "\n"))...)
		t.looseStarts = append(t.looseStarts, len(t.loose))
		t.loose = append(t.loose, '\n')
	}
	return t
}

func (t *text) len() int { return len(t.starts) - 1 }

// line returns line i without its LF.
func (t *text) line(i int) string {
	return strings.TrimSuffix(t.data[t.starts[i]:t.starts[i+1]], "\n")
}

func (t *text) isBlank(i int) bool { return i < t.len() && t.looseStarts[i+1] == t.looseStarts[i]+1 }

// open reports whether the last line lacks its newline.
func (t *text) open() bool { return t.data != "" && !strings.HasSuffix(t.data, "\n") }

// has reports whether some line loosely matches line.
func (t *text) has(line string) bool {
	if t.lines == nil {
		t.lines = map[string]struct{}{}
		for i := range t.len() {
			t.lines[looseForm(t.line(i))] = struct{}{}
		}
	}
	_, ok := t.lines[looseForm(line)]
	return ok
}

// A pattern is a run of lines in the form of text.loose.
type pattern []byte

func oldLines(steps []step) pattern {
	p := pattern("\n")
	for _, s := range steps {
		if s.op != '+' {
			p = append(append(p, looseForm(s.text)...), '\n')
		}
	}
	return p
}

func (p pattern) withBlanks(n int) pattern { return slices.Concat(p, bytes.Repeat([]byte("\n"), n)) }

func (t *text) matchesAt(p pattern, line int) bool {
	return 0 <= line && line < t.len() && bytes.HasPrefix(t.loose[t.looseStarts[line]:], p)
}

// find returns up to limit of the lines where p matches, in order; all of them
// if limit is negative. A suffix array keeps thousands of searches in a file
// of repeated lines from costing a pass each.
func (t *text) find(p pattern, limit int) []int {
	if t.index == nil {
		t.index = suffixarray.New(t.loose)
	}
	found := t.index.Lookup(p, limit)
	slices.Sort(found)
	for i, offset := range found {
		found[i], _ = slices.BinarySearch(t.looseStarts, offset)
	}
	return found
}
