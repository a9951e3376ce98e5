package terminal

import (
	"iter"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/rivo/uniseg"

	"amux/bridge"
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

// A diffLine is one line of git's output, made visible, without its newline.
type diffLine struct {
	text   string
	colour colour
	// words are the pieces of a removed or added line after its sign, if they have been compared.
	words []word
}

type word struct {
	text    string
	changed bool
}

// diff colours git's output, and marks the words that differ within changed lines. It adds
// only escape sequences, so the text is still git's.
func (s style) diff(diff string) string {
	var out strings.Builder
	var run []*diffLine // removed and added lines that wait to be compared
	runLength := 0
	flush := func() {
		for _, line := range run {
			out.WriteString(s.paint(line.colour, line.marked()) + "\n")
		}
		run = run[:0]
	}
	endRun := func() {
		markWords(withColour(run, red), withColour(run, green))
		flush()
		runLength = 0
	}
	for line := range classify((&escaper{showCRLF: true}).end(diff)) {
		if line.colour == red || line.colour == green {
			runLength += len(line.text)
		} else if !strings.HasPrefix(line.text, `\`) { // "\ No newline at end of file" is inside a run
			endRun()
		}
		if run = append(run, &line); !s.coloured || runLength > maxMarked {
			flush()
		}
	}
	endRun()
	return out.String()
}

func withColour(lines []*diffLine, c colour) []*diffLine {
	return slices.DeleteFunc(slices.Clone(lines), func(line *diffLine) bool { return line.colour != c })
}

// classify yields the lines of a diff. Inside a hunk only a line's first byte counts, so
// that content which looks like a header is not taken for one.
func classify(diff string) iter.Seq[diffLine] {
	return func(yield func(diffLine) bool) {
		inHunk := false
		for line := range strings.Lines(diff) {
			c := plain
			switch {
			case strings.HasPrefix(line, "@@"):
				c, inHunk = cyan, true
			case !inHunk || strings.HasPrefix(line, "diff "):
				c, inHunk = bold, false
			case line[0] == '+':
				c = green
			case line[0] == '-':
				c = red
			}
			if !yield(diffLine{text: strings.TrimSuffix(line, "\n"), colour: c}) {
				return
			}
		}
	}
}

// maxMarked is the most bytes of a run that are compared. A longer one is a rewrite, and is only coloured.
const maxMarked = 256 << 10

// markWords marks what differs, unless so much does that marks would not help.
func markWords(removed, added []*diffLine) {
	if len(removed) == 0 || len(added) == 0 {
		return
	}
	before, after := splitWords(removed), splitWords(added)
	var changed []*word
	kept := length(removed) - len(removed)
	for _, d := range lcs.DiffLines(texts(before), texts(after)) {
		kept -= len(strings.Join(texts(before[d.Start:d.End]), ""))
		changed = append(append(changed, before[d.Start:d.End]...), after[d.ReplStart:d.ReplEnd]...)
	}
	if 3*kept < min(length(removed), length(added)) {
		return
	}
	for _, w := range changed {
		w.changed = true
	}
}

func length(lines []*diffLine) (n int) {
	for _, line := range lines {
		n += len(line.text)
	}
	return n
}

// splitWords cuts lines where Unicode ends a word, which in Chinese is after each character.
func splitWords(lines []*diffLine) (all []*word) {
	for _, line := range lines {
		for rest, state := line.text[1:], -1; rest != ""; {
			var w word
			w.text, rest, state = uniseg.FirstWordInString(rest, state)
			line.words = append(line.words, w)
		}
		for i := range line.words {
			all = append(all, &line.words[i])
		}
	}
	return all
}

func texts(words []*word) (all []string) {
	for _, w := range words {
		all = append(all, w.text)
	}
	return all
}

// marked returns the line with its changed words in reverse video. A space between two of them is marked too.
func (l *diffLine) marked() string {
	const on, off = "\x1b[7m", "\x1b[27m"
	if l.words == nil {
		return l.text
	}
	var out strings.Builder
	out.WriteString(l.text[:1])
	for i, w := range l.words {
		between := w.text == " " && i > 0 && i+1 < len(l.words) && l.words[i-1].changed && l.words[i+1].changed
		if w.changed || between {
			out.WriteString(on + w.text + off)
		} else {
			out.WriteString(w.text)
		}
	}
	return strings.ReplaceAll(out.String(), off+on, "")
}
