package terminal

import (
	"strings"

	"amux/bridge"
	"amux/bridge/diff"
	"amux/bridge/visible"
)

// diffs lays out a preview's diff, after its short one if it has that. A screen shows the
// end of what is printed, so the short one is repeated there if the whole one pushes it off.
func (s style) diffs(e bridge.Event) string {
	p := e.Preview()
	if p.Since() == "" {
		return s.diff(p.Diff)
	}
	sinceHeading, wholeHeading := e.Language.DiffHeadings(*p)
	since := s.lines(bold, sinceHeading) + s.diff(p.Since())
	both := since + "\n" + s.lines(bold, wholeHeading) + s.diff(p.Diff)
	if _, rows := size(s.out); s.terminal && strings.Count(both, "\n") >= rows && len(p.Since()) < len(p.Diff)/2 {
		return both + "\n" + since
	}
	return both
}

var diffColours = map[diff.Kind]colour{diff.Header: bold, diff.Range: cyan, diff.Added: green, diff.Removed: red}

// diff colours git's output, and shows the words that differ in reverse video. It adds
// only escape sequences, so the text is still git's.
func (s style) diff(text string) string {
	const on, off = "\x1b[7m", "\x1b[27m"
	lines := diff.Lines
	if s.coloured {
		lines = diff.Marked
	}
	var out strings.Builder
	for line := range lines((&visible.Escaper{ShowCRLF: true}).End(text)) {
		var row strings.Builder
		for piece, changed := range line.Pieces() {
			if changed {
				piece = on + piece + off
			}
			row.WriteString(piece)
		}
		out.WriteString(s.paint(diffColours[line.Kind], line.Sign()+row.String()) + "\n")
	}
	return out.String()
}
