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

// A body is the lines of a hunk that are its edit.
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

// readBody finds where the edit in h ends, and makes sure that what follows
// holds none of it.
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
	found.addIf(b.rest < len(h.lines), fixProse)
	return b, nil
}

func (s step) changes() bool { return s.op != ' ' }

// extent returns how many of the hunk's lines come before any prose.
func (h *hunk) extent(file *text) int {
	var seen, solid span // solid leaves out empty lines at the end
	firstBare := -1      // the first line that was read as context without its space
	end := 0
scan:
	for ; end < len(h.lines); end++ {
		switch line := h.lines[end]; {
		case isMarker(line):
		case isEmpty(line):
			seen.count(' ')
		case h.meets(solid) && h.startsProse(end, file):
			break scan
		case isPrefixed(line):
			seen.count(line[0])
			solid = seen
		case end != h.closer && seen.old < h.counts.old && file.has(line):
			if firstBare < 0 {
				firstBare = end
			}
			seen.count(' ')
			solid = seen
		default:
			break scan
		}
	}
	// Only the counts can tell a lost space from a lost "+".
	if missing := h.counts.old - solid.old; firstBare >= 0 && (missing < 0 || missing > seen.old-solid.old || !h.meets(solid.plus(missing))) {
		return firstBare
	}
	return end
}

// startsProse reports whether lines[i], which follows a complete hunk, starts
// with a dash without being a removal.
func (h *hunk) startsProse(i int, file *text) bool {
	line := h.lines[i]
	apart := i > 0 && isEmpty(h.lines[i-1]) || line == "-- "
	return apart && isBullet(line) && !file.has(line[1:])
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
		case isEmpty(line):
			found.add(fixEmptyLine)
			if file.len() == 0 {
				s.op = '+'
			}
		default:
			found.add(fixLostSpace)
		}
		b.size.count(s.op)
		b.steps = append(b.steps, s)
	}
}

// countedEmpties returns how many of the empty lines after the steps are
// context if the counts are right, and whether any number makes them right.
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
	first := b.lines[b.rest]
	inside := b.followed || !complete && b.empties == 0 && b.rest != b.closer ||
		strings.HasPrefix(noNewline, first)
	for _, line := range b.lines[b.rest:] {
		switch {
		case inside:
		case strings.HasPrefix(line, "-"):
			inside = !isBullet(line) || file.has(line[1:])
		case strings.HasPrefix(line, " "):
			inside = !complete && file.has(line[1:])
		default:
			inside = isChange(line) || isMarker(line)
		}
	}
	if inside {
		return b.refuseLine(b.rest, "has no prefix, yet the patch does not clearly end before it", prefixRule)
	}
	return nil
}

// checkEnd refuses a placed hunk that seems to have lost its last lines.
func (b *body) checkEnd(file *text, found *fixes) error {
	end := b.at + b.size.old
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
	seen := b.size.plus(blanks)
	if !b.exceeds(seen) {
		return nil
	}

	last := b.steps[len(b.steps)-1]
	onChange := last.changes() && !(last.marked && last.op == '+')
	atEOF := end+blanks == file.len()
	unsent := b.counts.new - seen.new
	onlyAdditionsMissing := seen.old == b.counts.old
	switch prose := b.rest < len(b.lines) && b.rest != b.closer; {
	case prose && (onChange || atEOF && blanks > 0 && onlyAdditionsMissing):
		return b.refuseLine(b.rest, "has no prefix, and the hunk is short of the lines that it announces", prefixRule)
	case onChange && onlyAdditionsMissing && unsent <= b.empties-blanks:
		return b.refuse(`it is short of its counts and ends in empty lines, which may be meant as added lines. Write a blank added line as "+", or correct the counts.`)
	case onChange && b.final && (b.abrupt || !atEOF):
		return b.refuse("the patch looks cut off. The hunk announces %d old and %d new lines, but stops after %d and %d, on patch line %d:\n%s\n"+
			"Send the whole patch, with the rest. If that was all, correct the counts and end the patch with a newline.",
			b.counts.old, b.counts.new, seen.old, seen.new, b.patchLine(int(last.index)), clip(b.lines[last.index]))
	}
	return nil
}
