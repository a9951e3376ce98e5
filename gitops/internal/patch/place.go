package patch

import (
	"iter"
	"slices"
	"strings"

	"amux/skills/bom"
)

// locate sets b.at to the one place where the hunk belongs. shift is how many
// lines the hunks before it add.
func (b *body) locate(file *text, shift int, found *fixes) error {
	if file.len() == 0 {
		found.addIf(!b.numbered || b.start.old > 0, fixPlace)
		return nil
	}
	blanks, _ := b.countedEmpties()
	if b.size.old+blanks == 0 {
		found.add(fixInsertion)
		return b.locateInsertion(file, shift)
	}
	at, err := b.search(file, blanks)
	b.at = at
	found.addIf(at != b.start.old-1, fixPlace)
	if err != nil {
		return err
	}
	return b.checkStart(file, blanks)
}

// checkStart refuses a hunk that begins with added lines if its line number and counts show
// that leading context was left out. The added lines could then belong above or below that
// context.
func (b *body) checkStart(file *text, blanks int) error {
	lost := b.at - (b.start.old - 1)
	if b.steps[0].op != '+' || lost <= 0 || !b.meets(b.size.plus(blanks+lost)) {
		return nil
	}
	return b.refuse("by its numbers it starts at line %d, but its context starts at line %d, "+
		"so its first added line has no sure place. The file has there:\n%s"+
		"Quote every unchanged line around the new ones, each after a space.", b.start.old, b.at+1, file.excerpt(b.at, 0))
}

// search finds the hunk's old lines in the file. blanks is how many blank lines follow them
// according to the counts, which may be wrong.
func (b *body) search(file *text, blanks int) (int, error) {
	certain := oldLines(b.steps)
	counted := certain.withBlanks(blanks)
	if b.size.old == 0 {
		certain = counted
	}
	if end := file.len() - b.size.old; file.open() && b.lastStep('+').marked && file.matchesAt(certain, end) {
		return end, nil
	}
	stated := b.start.old - 1
	if file.matchesAt(counted, stated) {
		return stated, nil
	}
	places := file.find(counted, 2)
	switch atStated := file.matchesAt(certain, stated); {
	case atStated && len(places) == 0:
		return stated, nil
	case atStated:
		return 0, b.ambiguous(file, certain)
	case len(places) == 0:
		places = file.find(certain, 2)
	}
	switch len(places) {
	case 0:
		return 0, b.mismatch(file, b.nearest(file))
	case 1:
		return places[0], nil
	}
	return 0, b.ambiguous(file, certain)
}

// locateInsertion places a hunk that quotes nothing. Its numbers are all there
// is to go by, so they must agree with each other.
func (b *body) locateInsertion(file *text, shift int) error {
	const remedy = "Add the unchanged lines above and below the new ones, each after a space."
	b.at = b.start.old
	switch {
	case !b.numbered:
		return b.refuse("it has neither context nor a line number, so it has no place. %s", remedy)
	case b.at > file.len():
		return b.refuse("it inserts after line %d, but the file ends at line %d:\n%s%s",
			b.at, file.len(), file.excerpt(file.len()-1, 0), remedy)
	case b.counts.old != 0 || b.start.new != b.at+shift+1:
		return b.refuse("it has no context, and its numbers do not agree on a place. The file has there:\n%s%s",
			file.excerpt(max(b.at-1, 0), 0), remedy)
	}
	return nil
}

// lastStep returns the last step whose op is not skip.
func (b *body) lastStep(skip byte) step {
	for _, s := range slices.Backward(b.steps) {
		if s.op != skip {
			return s
		}
	}
	return step{}
}

// verify is stricter than the loose match that placed the hunk: only context lines may differ
// from the file, and only invisibly.
func (b *body) verify(e *editor) error {
	at := b.at
	for _, s := range b.steps {
		if s.op == '+' {
			continue
		}
		actual := e.file.line(at)
		if e.addCR {
			actual = strings.TrimSuffix(actual, "\r")
		}
		if at == 0 && strings.HasPrefix(actual, bom.Mark) && !strings.HasPrefix(s.text, bom.Mark) {
			actual = bom.Trim(actual)
			e.found.add(fixBOM)
		}
		if actual != s.text {
			if s.op == '-' || strings.HasSuffix(s.text, "\r") && !strings.Contains(actual, "\r") && !e.file.crlf {
				return b.mismatch(e.file, miss{s, at})
			}
			e.found.add(fixWhitespace)
		}
		at++
	}
	return nil
}

// An editRange is the part of a placed hunk from its first change to its last.
type editRange struct {
	*body
	changed  []step
	from, to int // the old lines that it covers
}

func (b *body) editRange() editRange {
	first := slices.IndexFunc(b.steps, step.changes)
	end := len(b.steps)
	for !b.steps[end-1].changes() {
		end--
	}
	return editRange{b, b.steps[first:end], b.at + first, b.at + b.size.old - (len(b.steps) - end)}
}

// collides reports whether next changes the same lines as s, or touches it so that their added
// lines could go in either order. next must not start before s.
func (s editRange) collides(next editRange) bool {
	if s.to != next.from {
		return s.to > next.from
	}
	return !startsWithRemoval(slices.Backward(s.changed)) || !startsWithRemoval(slices.All(next.changed))
}

func startsWithRemoval(steps iter.Seq2[int, step]) bool {
	for _, s := range steps {
		if s.op != '+' {
			return s.op == '-'
		}
	}
	return false
}
