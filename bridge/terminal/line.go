package terminal

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/rivo/uniseg"

	"amux/bridge/visible"
)

const prompt = "> "

// A line is the message being typed. The editor of x/term will not do: it
// takes every rune for one cell, and drops what is typed past 4,096 of them.
type line struct {
	before, after string // either side of the cursor
	// begun is when the line's first key was typed. It dates the message, so that words
	// typed before a diff appeared cannot confirm it, even if Enter comes after.
	begun time.Time
}

func (l *line) text() string { return l.before + l.after }

// edit carries out a key that moves the cursor or changes the text.
func (l *line) edit(k key) {
	switch k.action {
	case keyText:
		l.before += k.text
	case keyNewline:
		l.before += "\n"
	case keyLeft:
		l.moveTo(lastCharacter(l.before))
	case keyRight:
		l.moveTo(len(l.before) + firstCharacter(l.after))
	case keyWordLeft:
		l.moveTo(lastWord(l.before))
	case keyWordRight:
		rest := strings.TrimLeftFunc(strings.TrimLeftFunc(l.after, unicode.IsSpace), inWord)
		l.moveTo(len(l.text()) - len(rest))
	case keyHome:
		l.moveTo(0)
	case keyEnd:
		l.moveTo(len(l.text()))
	case keyBackspace:
		l.before = l.before[:lastCharacter(l.before)]
	case keyDelete, keyEOF:
		l.after = l.after[firstCharacter(l.after):]
	case keyDeleteWord:
		l.before = l.before[:lastWord(l.before)]
	case keyDeleteToHome:
		l.before = ""
	case keyDeleteToEnd:
		l.after = ""
	default: // the console handles the other keys
	}
}

func (l *line) moveTo(offset int) {
	text := l.text()
	l.before, l.after = text[:offset], text[offset:]
}

// complete extends the word before the cursor as far as it is certain, and returns the choices if several remain.
func (l *line) complete(choices []string) []string {
	start := strings.LastIndexByte(l.before, ' ') + 1
	matches := slices.DeleteFunc(slices.Clone(choices), func(c string) bool { return !strings.HasPrefix(c, l.before[start:]) })
	switch len(matches) {
	case 0:
		return nil
	case 1:
		l.before = l.before[:start] + matches[0] + " "
		return nil
	}
	common := slices.Min(matches)
	for last := slices.Max(matches); !strings.HasPrefix(last, common); {
		common = common[:lastCharacter(common)]
	}
	l.before = l.before[:start] + common
	return matches
}

// layOut returns the line as rows on a screen, and where the cursor is in them.
func (l *line) layOut(columns int) (rows []row, cursor position) {
	v := visible.Escaper{KeepJoiners: true}
	before := v.End(l.before)
	offset, prefix := len(before), prompt // offset is the cursor's distance from the start of the row
	for text := range strings.SplitSeq(before+v.End(l.after), "\n") {
		for _, part := range wrap(text, columns) {
			if 0 <= offset && offset <= len(part) {
				cursor = position{row: len(rows), column: cells(prefix + part[:offset])}
			}
			rows = append(rows, row{prefix: prefix, colour: bold, text: part})
			offset, prefix = offset-len(part), strings.Repeat(" ", margin)
		}
		offset -= len("\n")
	}
	return rows, cursor
}

// firstCharacter returns where the first grapheme cluster ends.
func firstCharacter(s string) int {
	cluster, _, _, _ := uniseg.FirstGraphemeClusterInString(s, -1)
	return len(cluster)
}

// lastCharacter returns where the last grapheme cluster begins.
func lastCharacter(s string) (start int) {
	for g := uniseg.NewGraphemes(s); g.Next(); {
		start, _ = g.Positions()
	}
	return start
}

func lastWord(s string) int {
	return len(strings.TrimRightFunc(strings.TrimRightFunc(s, unicode.IsSpace), inWord))
}

func inWord(r rune) bool { return !unicode.IsSpace(r) }
