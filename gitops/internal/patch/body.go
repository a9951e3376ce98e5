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
	size  lineCounts
	// empties is the number of empty lines after steps. They may be blank
	// context, or nothing at all.
	empties int
	rest    int // index of the first line after those
	at      int // index in the file of the first old line, once placed
}

const prefixRule = `Start every line of a hunk with "+" (added), ` +
	`"-" (removed) or a space (unchanged), and put no remarks in or between hunks.`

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
				return nil, h.refuseLine(int(s.index), `does not start with "+", but the file is new or empty`,
					`Start every line with "+", blank ones too.`)
			}
		}
	}
	if i := b.lostPrefix(); i >= 0 {
		return nil, h.refuseLine(i, "is empty, and by the counts it is not context",
			`Write a blank line as "+" to add it, as "-" to remove it, or as a space to keep it.`)
	}
	found.addIf(b.rest < len(h.lines), fixProse)
	return b, nil
}

func (s step) changes() bool { return s.op != ' ' }

// extent returns how many of the hunk's lines come before any prose.
func (h *hunk) extent(file *text) int {
	var seen lineCounts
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
func (h *hunk) startsProse(i int, seen lineCounts, file *text) bool {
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
	over := lineCounts{b.size.old - b.counts.old, b.size.new - b.counts.new}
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

// countedEmpties returns how many of the trailing empty lines must be context for the hunk to
// match its counts. It reports false if no number does.
func (b *body) countedEmpties() (int, bool) {
	if n := b.counts.old - b.size.old; 0 <= n && n <= b.empties && b.meets(b.size.plus(n)) {
		return n, true
	}
	return 0, false
}

// checkRest refuses text after the edit that could be a part of it.
func (b *body) checkRest(file *text) error {
	_, complete := b.countedEmpties()
	if b.rest == len(b.lines) {
		if last := b.rest - 1; !complete && b.followed && last >= 0 && strings.HasPrefix(b.lines[last], "+++ b/") {
			return b.refuseLine(last, "is half of a header", format)
		}
		return nil
	}
	if !complete && b.rest != b.closer && b.mayBeOfFile(b.rest, file) {
		return b.refuseLine(b.rest, "is a line of the file with no prefix, so it could be kept, removed or added", prefixRule)
	}
	adjoins := b.empties == 0 && b.rest != b.closer
	inFence := b.rest < b.closer && len(b.steps) > 0 && b.steps[len(b.steps)-1].changes()
	cutMarker := strings.HasPrefix(noNewline, b.lines[b.rest])
	goesOn := slices.ContainsFunc(b.lines[b.rest:], func(line string) bool {
		switch {
		case strings.HasPrefix(line, "-"):
			return !isBullet(line) || file.has(line[1:])
		case strings.HasPrefix(line, " "):
			return (!complete || trimEnd(line) != "") && file.has(line[1:])
		}
		return isChange(line) || isMarker(line)
	})
	if b.followed || goesOn || cutMarker || adjoins && (!complete || inFence) {
		return b.refuseLine(b.rest, "has no prefix, yet the patch does not clearly end before it", prefixRule)
	}
	return nil
}

// checkEnd refuses a placed hunk that seems to have lost its last lines.
func (b *body) checkEnd(file *text, found *fixes) error {
	end := b.at + b.size.old
	if b.rest < len(b.lines) && isBullet(b.lines[b.rest]) && !b.meets(b.size.plus(b.empties-1)) &&
		file.matchesAt(oldLines([]step{{text: b.lines[b.rest]}}), end+b.empties) {
		return b.refuseLine(b.rest, "is the file's next line with no prefix, so it could be kept or removed", prefixRule)
	}
	blanks := 0 // of the empty lines, those that the file has too
	for blanks < b.empties && file.isBlank(end+blanks) {
		blanks++
	}
	if n, ok := b.countedEmpties(); ok && n <= blanks {
		found.addIf(n > 0, fixEmptyLine)
		found.addIf(n < b.empties && b.rest == len(b.lines), fixTrailingEmpty)
		return nil
	}
	found.addIf(b.numbered, fixCounts)
	last := b.steps[len(b.steps)-1]
	onChange := last.changes() && (!last.marked || last.op != '+')
	if onChange && b.emptiesMayBeAdded(blanks) {
		return b.refuse(`it is short of its counts and ends in empty lines, which may be meant as added lines. ` +
			`Write a blank added line as "+", or correct the counts.`)
	}
	seen := b.size.plus(blanks)
	if !b.exceeds(seen) {
		return nil
	}

	found.addIf(b.final, fixShort)
	atEOF := end+blanks == file.len()
	switch prose := b.rest < len(b.lines) && b.rest != b.closer; {
	case prose && (onChange || atEOF && blanks > 0 && seen.old == b.counts.old):
		return b.refuseLine(b.rest, "has no prefix, and the hunk is short of the lines that it announces", prefixRule)
	case onChange && b.final && (b.abrupt || !atEOF):
		return b.refuse("the patch looks cut off. "+
			"The hunk announces %d old and %d new lines, but stops after %d and %d, on patch line %d:\n%s\n"+
			"Send the whole patch, with the rest. If that was all, correct the counts and end the patch with a newline.",
			b.counts.old, b.counts.new, seen.old, seen.new, b.patchLine(int(last.index)), clip(b.lines[last.index]))
	case last.op == '+' && end+blanks < file.len() && b.meets(b.size.plus(file.len()-end)):
		return b.refuse("by its counts it reaches the end of the file, but its context does not, "+
			"so its last added line has no sure place. The file has there:\n%s"+
			"Quote every unchanged line around the new ones, each after a space.", file.excerpt(end, 0))
	}
	return nil
}

// emptiesMayBeAdded reports whether the counts come right if some of the empty
// lines after the steps lost a "+", and at most blanks of them are context.
func (b *body) emptiesMayBeAdded(blanks int) bool {
	kept := b.counts.old - b.size.old
	added := b.counts.new - b.size.new - kept
	return 0 <= kept && kept <= blanks && added > 0 && kept+added <= b.empties
}
