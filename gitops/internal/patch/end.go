package patch

import (
	"slices"
	"strings"
)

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
		return b.refuse(`it is short of its counts and ends in empty lines, which may be meant as added lines. Write a blank added line as "+", or correct the counts.`)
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
		return b.refuse("the patch looks cut off. The hunk announces %d old and %d new lines, but stops after %d and %d, on patch line %d:\n%s\n"+
			"Send the whole patch, with the rest. If that was all, correct the counts and end the patch with a newline.",
			b.counts.old, b.counts.new, seen.old, seen.new, b.patchLine(int(last.index)), clip(b.lines[last.index]))
	case last.op == '+' && end+blanks < file.len() && b.meets(b.size.plus(file.len()-end)):
		return b.refuse("by its counts it reaches the end of the file, but its context does not, so its last added line has no sure place. The file has there:\n%s"+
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
