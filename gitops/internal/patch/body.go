package patch

import (
	"slices"
	"strings"
)

// A step is one line of an edit.
type step struct {
	text   string
	index  int32 // in the hunk's lines
	op     byte  // ' ', '-' or '+'
	marked bool  // noNewline follows it
}

// A body is the part of a hunk that makes up the edit, without any prose after it.
type body struct {
	*hunk
	steps []step
	size  span
	// empties is the number of empty lines after steps. They may be blank
	// context, or nothing at all.
	empties int
	rest    int // index of the first line after those
	at      int // index in the file of the first old line, once placed
}

const prefixRule = `Start every line of a hunk with "+" (added), "-" (removed) or a space (unchanged), and put no remarks in or between hunks.`

// readBody finds where the edit in h ends, and checks that no later line belongs to it.
func readBody(h *hunk, file *text, found *fixes) (*body, error) {
	b := &body{hunk: h}
	b.take(h.extent(file), file, found)
	if err := b.checkRest(file); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(b.steps, step.changes) {
		return nil, h.refuse(`it has no line that starts with "+" or "-". Send its changes, or leave it out.`)
	}
	if file.len() == 0 {
		for _, s := range b.steps {
			if line := h.lines[s.index]; s.op != '+' || isEmpty(line) && !h.meets(b.size) {
				return nil, h.refuseLine(int(s.index), `does not start with "+", but the file is new or empty`, `Start every line with "+", blank ones too.`)
			}
		}
	}
	if i := b.lostPrefix(); i >= 0 {
		return nil, h.refuseLine(i, "is empty, and by the counts it is not context", `Write a blank line as "+" to add it, as "-" to remove it, or as a space to keep it.`)
	}
	found.addIf(b.rest < len(h.lines), fixProse)
	return b, nil
}

func (s step) changes() bool { return s.op != ' ' }

// extent returns how many of the hunk's lines come before any prose.
func (h *hunk) extent(file *text) int {
	var seen span
	for i, line := range h.lines {
		switch {
		case isMarker(line):
		case isEmpty(line):
			seen.count(' ')
		case !isPrefixed(line), h.startsProse(i, seen, file), line == signature && h.meets(seen) && !file.has(line[1:]):
			return i
		case i == len(h.lines)-1 && h.meets(seen) && strings.HasPrefix(line, "  ") && trimEnd(line) == "":
			return i // an editor's indentation, left on the last line
		default:
			seen.count(line[0])
		}
	}
	return len(h.lines)
}

// startsProse reports whether lines[i], which may start with "-", is really a bullet or a
// horizontal rule in prose below the patch. It is not if it could remove a line of the file.
// Nor is it if the hunk is short of its counts and the line could be one of the file's that
// lost its prefix.
func (h *hunk) startsProse(i int, seen span, file *text) bool {
	line := h.lines[i]
	if i == 0 || !isEmpty(h.lines[i-1]) || !isBullet(line) || file.has(line[1:]) {
		return false
	}
	return h.meets(seen.plus(-1)) || !h.mayBeOfFile(i, file)
}

// mayBeOfFile reports whether lines[i] could be a line of the file that lost its prefix. Every
// file with front matter has a "---" line, so for that line the paragraph below it must be in
// the file too.
func (h *hunk) mayBeOfFile(i int, file *text) bool {
	if trimEnd(h.lines[i]) == "---" && i+2 < len(h.lines) && isEmpty(h.lines[i+1]) && !isPrefixed(h.lines[i+2]) {
		return file.has(h.lines[i]) && (isEmpty(h.lines[i+2]) || file.has(h.lines[i+2]))
	}
	return file.has(h.lines[i])
}

// take reads the first n lines of the hunk as steps.
func (b *body) take(n int, file *text, found *fixes) {
	b.rest = n
	for n > 0 && isEmpty(b.lines[n-1]) {
		n--
	}
	b.empties = b.rest - n
	b.steps = make([]step, 0, n)
	for i, line := range b.lines[:n] {
		s := step{text: line, index: int32(i), op: ' '}
		switch {
		case isMarker(line):
			if len(b.steps) > 0 {
				b.steps[len(b.steps)-1].marked = true
			}
			continue
		case isPrefixed(line):
			s.op, s.text = line[0], line[1:]
		default:
			found.add(fixEmptyLine)
			if file.len() == 0 {
				s.op = '+'
			}
		}
		b.size.count(s.op)
		b.steps = append(b.steps, s)
	}
}

// lostPrefix returns the index of an empty line that may be an added or removed line without
// its prefix, or -1. It suspects one when the hunk has more lines than its counts on exactly
// one side, and the author either writes blank context with its space elsewhere or counts no
// context at all.
func (b *body) lostPrefix() int {
	over := span{b.size.old - b.counts.old, b.size.new - b.counts.new}
	surplus, kept := max(over.old, over.new), 0
	for _, s := range b.steps {
		if !s.changes() {
			kept++
		}
	}
	if !b.numbered || min(over.old, over.new) != 0 || !b.spacedBlanks && surplus != kept {
		return -1
	}
	for i, s := range b.steps {
		besideChange := i > 0 && b.steps[i-1].changes() || i+1 < len(b.steps) && b.steps[i+1].changes()
		if besideChange && !s.changes() && isEmpty(b.lines[s.index]) {
			if surplus--; surplus == 0 {
				return int(s.index)
			}
		}
	}
	return -1
}
