// Package diff reads git's diff for a person: it tells the kinds of line apart, and marks the words that changed.
package diff

import (
	"iter"
	"strings"
)

// A Kind is what a line of a diff says.
type Kind int

// The kinds.
const (
	Context Kind = iota
	Removed
	Added
	Note   // "\ No newline at end of file"
	Range  // the @@ line that begins a hunk
	Header // any line before a file's first hunk
)

// A Line is one line of a diff.
type Line struct {
	Kind Kind
	Text string // as git wrote it, without the newline

	changed []span // of its Content, in order
}

type span struct{ start, end int }

// Sign is the space, + or - that begins a line of a file. Other lines have none.
func (l Line) Sign() string {
	if l.Kind > Added || l.Text == "" {
		return ""
	}
	return l.Text[:1]
}

// Content is what follows the Sign.
func (l Line) Content() string { return l.Text[len(l.Sign()):] }

// Pieces yields all of the Content, and says of each piece whether it is marked as changed.
func (l Line) Pieces() iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		content, at := l.Content(), 0
		for _, s := range l.changed {
			if !yield(content[at:s.start], false) || !yield(content[s.start:s.end], true) {
				return
			}
			at = s.end
		}
		yield(content[at:], false)
	}
}

// Lines yields the lines of a diff. Inside a hunk only a line's first byte counts, so
// that content which looks like a header is not taken for one.
func Lines(diff string) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		inHunk := false
		for text := range strings.Lines(diff) {
			line := Line{Text: strings.TrimSuffix(text, "\n")}
			switch {
			case strings.HasPrefix(text, "@@"):
				line.Kind, inHunk = Range, true
			case !inHunk || strings.HasPrefix(text, "diff "):
				line.Kind, inHunk = Header, false
			case text[0] == '+':
				line.Kind = Added
			case text[0] == '-':
				line.Kind = Removed
			case text[0] == '\\':
				line.Kind = Note
			}
			if !yield(line) {
				return
			}
		}
	}
}
