package patch

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"amux/skills/bom"
)

// An editor applies the hunks of one part to one file.
type editor struct {
	file  *text
	added []bool // by line of file: an earlier part wrote it
	found *fixes
	addCR bool // the file ends its lines in CRLF, and the hunks do not

	out      []byte
	outAdded []bool
}

// edit returns the file as the hunks leave it, and which of its lines the
// patch wrote. Every hunk is placed against the file as it was.
func edit(file *text, added []bool, hunks []hunk, found *fixes) ([]byte, []bool, error) {
	e := &editor{file: file, added: added, found: found}
	bodies := make([]*body, len(hunks))
	for i := range hunks {
		var err error
		if bodies[i], err = readBody(&hunks[i], file, found); err != nil {
			return nil, nil, err
		}
	}
	e.addCR = file.crlf && !slices.ContainsFunc(bodies, (*body).hasCR)
	found.addIf(e.addCR, fixCRLF)
	ranges, err := e.place(bodies)
	if err != nil {
		return nil, nil, err
	}
	e.write(ranges)
	e.endFile(ranges)
	e.keepBOM(ranges[0])
	return e.out, e.outAdded, nil
}

func (b *body) hasCR() bool {
	return slices.ContainsFunc(b.steps, func(s step) bool { return strings.HasSuffix(s.text, "\r") })
}

// place returns what the hunks change, from top to bottom.
func (e *editor) place(bodies []*body) ([]editRange, error) {
	ranges := make([]editRange, len(bodies))
	shift := 0
	for i, b := range bodies {
		if err := b.locate(e.file, shift, e.found); err != nil {
			return nil, err
		}
		if err := cmp.Or(b.verify(e), b.checkEnd(e.file, e.found)); err != nil {
			return nil, err
		}
		shift += b.size.new - b.size.old
		ranges[i] = b.editRange()
	}
	byPlace := func(a, b editRange) int { return cmp.Compare(a.from, b.from) }
	e.found.addIf(!slices.IsSortedFunc(ranges, byPlace), fixOrder)
	slices.SortStableFunc(ranges, byPlace)
	for i, next := range ranges[1:] {
		s := ranges[i]
		if s.collides(next) {
			return nil, next.refuse("it and hunk %d (patch line %d) both change the file at line %d. "+
				"Merge them into one hunk.", s.number, s.line, next.from+1)
		}
		e.found.addIf(s.at+s.size.old > next.at, fixSharedContext)
	}
	return ranges, nil
}

// write gives every line of the result, the last too, a line ending.
func (e *editor) write(ranges []editRange) {
	e.out = make([]byte, 0, len(e.file.data))
	at := 0
	for _, editRange := range ranges {
		e.keep(at, editRange.from)
		at = editRange.from
		for _, s := range editRange.changed {
			switch s.op {
			case '+':
				e.out = append(e.out, s.text...)
				e.endLine(e.addCR)
				e.outAdded = append(e.outAdded, true)
			case ' ':
				e.keep(at, at+1)
				at++
			case '-':
				at++
			}
		}
	}
	e.keep(at, e.file.len())
}

func (e *editor) keep(from, to int) {
	e.out = append(e.out, e.file.data[e.file.starts[from]:e.file.starts[to]]...)
	if from < to && to == e.file.len() && e.file.open() {
		e.endLine(e.file.crlf)
	}
	if e.added == nil {
		e.outAdded = append(e.outAdded, make([]bool, to-from)...)
	} else {
		e.outAdded = append(e.outAdded, e.added[from:to]...)
	}
}

func (e *editor) endLine(cr bool) {
	if cr {
		e.out = append(e.out, '\r')
	}
	e.out = append(e.out, '\n')
}

// endFile removes the final line ending if the result should have none. The result ends as the
// file did, unless a "No newline" marker says otherwise.
func (e *editor) endFile(ranges []editRange) {
	open, cr := e.file.open(), e.file.crlf
	for _, s := range ranges {
		before, after := s.lastStep('+'), s.lastStep('-')
		atEOF := s.at+s.size.old == e.file.len()
		misplaced := slices.ContainsFunc(s.steps, func(x step) bool {
			return x.marked && (!atEOF || x.op != '+' && x != before || x.op != '-' && x != after)
		})
		e.found.addIf(misplaced || atEOF && before.marked != e.file.open(), fixMarker)
		switch {
		case !atEOF, before.marked && !e.file.open():
		case after.marked && after.op == '+':
			open, cr = true, e.addCR
		case before.marked && !after.marked:
			open = false
		}
	}
	if open {
		e.out = bytes.TrimSuffix(e.out, []byte("\n"))
		if cr {
			e.out = bytes.TrimSuffix(e.out, []byte("\r"))
		}
	}
}

// keepBOM keeps a byte order mark at the start of the file when the patch changes the first
// line and its author did not see the mark.
func (e *editor) keepBOM(first editRange) {
	if first.from > 0 || len(e.out) == 0 || !strings.HasPrefix(e.file.data, bom.Mark) {
		return
	}
	moved := 0 // where the old first line is now
	for _, s := range first.steps {
		if s.op != '+' {
			if strings.HasPrefix(s.text, bom.Mark) {
				return
			}
			break
		}
		moved += bytes.IndexByte(e.out[moved:], '\n') + 1
	}
	e.found.add(fixBOM)
	if !startsWithRemoval(slices.All(first.steps)) && bytes.HasPrefix(e.out[moved:], []byte(bom.Mark)) {
		e.out = slices.Delete(e.out, moved, moved+len(bom.Mark))
	}
	if !bytes.HasPrefix(e.out, []byte(bom.Mark)) {
		e.out = slices.Insert(e.out, 0, []byte(bom.Mark)...)
	}
}
