package diff

import (
	"iter"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"github.com/sergi/go-diff/diffmatchpatch"
)

// Comparing words takes time that grows with the square of what changed, so it has limits, in bytes.
// Lines past them are still shown as removed or added.
const (
	quickRun  = 4 << 10   // a longer run is compared line by line if it can be, and otherwise for at most patience
	longRun   = 256 << 10 // a longer one is a rewrite
	allMarked = 1 << 20   // of all the runs of one diff

	patience = 200 * time.Millisecond
)

// Marked is Lines, with the words marked that differ between removed lines and the added ones that follow them.
func Marked(diff string) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		var run []*Line
		room := allMarked
		endRun := func() bool {
			if room > 0 {
				room -= markRun(run)
			}
			for _, line := range run {
				if !yield(*line) {
					return false
				}
			}
			run = run[:0]
			return true
		}
		for line := range Lines(diff) {
			if line.Kind == Removed || line.Kind == Added || line.Kind == Note {
				run = append(run, &line)
			} else if !endRun() || !yield(line) {
				return
			}
		}
		endRun()
	}
}

// markRun returns how many bytes it compared. It compares whole runs, so that text which only moved
// to another line, as when a paragraph is wrapped again, is not marked.
func markRun(run []*Line) (size int) {
	var removed, added []*Line
	for _, line := range run {
		if size += len(line.Text); line.Kind == Removed {
			removed = append(removed, line)
		} else if line.Kind == Added {
			added = append(added, line)
		}
	}
	switch {
	case len(removed) == 0 || len(added) == 0:
		return 0
	case size > quickRun && len(removed) == len(added):
		for i := range removed {
			markWords(removed[i:i+1], added[i:i+1])
		}
	default:
		markWords(removed, added)
	}
	return size
}

// markWords marks what differs, unless so much does that marks would not help.
func markWords(removed, added []*Line) {
	size := length(removed) + length(added)
	if size > longRun {
		return
	}
	var compare diffmatchpatch.DiffMatchPatch
	if size > quickRun {
		compare.DiffTimeout = patience
	}
	letters := alphabet{}
	before, beforeLetters := letters.split(removed)
	after, afterLetters := letters.split(added)
	var changed []word
	kept := 0
	for _, d := range compare.DiffCleanupSemantic(compare.DiffMainRunes(beforeLetters, afterLetters, false)) {
		switch n := utf8.RuneCountInString(d.Text); d.Type {
		case diffmatchpatch.DiffDelete:
			changed, before = append(changed, before[:n]...), before[n:]
		case diffmatchpatch.DiffInsert:
			changed, after = append(changed, after[:n]...), after[n:]
		case diffmatchpatch.DiffEqual:
			for _, w := range before[:n] {
				kept += w.end - w.start
			}
			before, after = before[n:], after[n:]
		}
	}
	if 3*kept < min(length(removed), length(added)) {
		return
	}
	for _, w := range changed {
		w.mark()
	}
}

func length(lines []*Line) (n int) {
	for _, line := range lines {
		n += len(line.Content())
	}
	return n
}

// A word is a span of a line's Content. The end of a line is an empty one.
type word struct {
	span

	line *Line
}

func (w word) mark() {
	if spans := w.line.changed; len(spans) > 0 && spans[len(spans)-1].end == w.start {
		spans[len(spans)-1].end = w.end
	} else if w.start < w.end {
		w.line.changed = append(w.line.changed, w.span)
	}
}

// An alphabet gives each distinct word a letter, so that words can be compared as letters are.
type alphabet map[string]rune

// split cuts lines where Unicode ends a word, which in Chinese is after each character. The end of a line counts as a space.
func (a alphabet) split(lines []*Line) (words []word, letters []rune) {
	const first = 0x10000 // above the surrogates, which no string can hold
	add := func(w word, text string) {
		if a[text] == 0 {
			a[text] = first + rune(len(a))
		}
		words, letters = append(words, w), append(letters, a[text])
	}
	for _, line := range lines {
		at := 0
		for text, rest, state := "", line.Content(), -1; rest != ""; at += len(text) {
			text, rest, state = uniseg.FirstWordInString(rest, state)
			add(word{span{at, at + len(text)}, line}, text)
		}
		add(word{span{at, at}, line}, " ")
	}
	return words, letters
}

// IsNew reports whether a marked line has hardly a word in common with the other side.
func (l Line) IsNew() bool {
	kept := 0
	for piece, changed := range l.Pieces() {
		if !changed {
			kept += len(strings.TrimSpace(piece))
		}
	}
	return 5*kept <= len(l.Content())
}
