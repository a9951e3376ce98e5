package page

import (
	"cmp"
	"fmt"
	"html"
	"html/template"
	"slices"
	"strings"

	"amux/bridge/diff"
	"amux/bridge/visible"
	"amux/gitops"
)

// A Diff is git's diff, laid out by file.
type Diff struct {
	Files      []*File
	SideBySide bool
	// Long has the browser lay out each part only as it comes into view. All of it is in the page all the same.
	Long bool
	// Choose puts a box to untick on each hunk.
	Choose bool
	// Editor is where its files can be edited, if they can.
	Editor string
}

// A File is one file's part of a Diff.
type File struct {
	Path string
	// Notes are what git says of it besides its name, such as that it is new, binary or executable.
	Notes          []string
	Added, Removed int
	Deleted        bool
	// Hunks has one with no Header if git shows no lines.
	Hunks []*Hunk
}

// A Hunk is a gitops.Hunk with its lines.
type Hunk struct {
	gitops.Hunk

	lines []diff.Line
}

// longDiff is the most lines that a browser lays out with no wait to speak of.
const longDiff = 600

// NewDiff lays out what git wrote. Every line of it is shown, but for those that only name a file or its blobs.
func NewDiff(text string, sideBySide bool) Diff {
	d, hunks := Diff{SideBySide: sideBySide, Long: strings.Count(text, "\n") > longDiff}, gitops.Hunks(text)
	next := func() *Hunk {
		if len(hunks) == 0 { // a stored diff may have been cut anywhere
			return &Hunk{}
		}
		first := hunks[0]
		hunks = hunks[1:]
		return &Hunk{Hunk: first}
	}
	var file *File
	begun := false // the file has had a @@ line
	for line := range diff.Marked(text) {
		if file == nil || line.Kind == diff.Header && strings.HasPrefix(line.Text, "diff ") {
			first := next()
			file, begun = &File{Path: first.Path, Hunks: []*Hunk{first}}, false
			d.Files = append(d.Files, file)
		}
		switch line.Kind {
		case diff.Header:
			file.note(line.Text)
		case diff.Range:
			if begun {
				file.Hunks = append(file.Hunks, next())
			}
			begun = true
		default:
			file.add(line)
		}
	}
	return d
}

func (f *File) note(header string) {
	word, _, _ := strings.Cut(header, " ")
	if f.Deleted = f.Deleted || word == "deleted"; !slices.Contains([]string{"diff", "index", "---", "+++"}, word) {
		f.Notes = append(f.Notes, header)
	}
}

func (f *File) add(line diff.Line) {
	last := f.Hunks[len(f.Hunks)-1]
	if last.lines = append(last.lines, line); line.Kind == diff.Added {
		f.Added++
	} else if line.Kind == diff.Removed {
		f.Removed++
	}
}

// A numberedLine has its number in the old file and in the new one. It is zero in a file that lacks the line.
type numberedLine struct {
	diff.Line

	old, new int
}

func (h *Hunk) numbered() (lines []numberedLine) {
	old, now := h.FirstLines()
	for _, line := range h.lines {
		numbered := numberedLine{Line: line}
		if line.Kind == diff.Context || line.Kind == diff.Removed {
			numbered.old, old = old, old+1
		}
		if line.Kind == diff.Context || line.Kind == diff.Added {
			numbered.new, now = now, now+1
		}
		lines = append(lines, numbered)
	}
	return lines
}

// Unified returns the hunk as rows with one line in each. They are written here and not by a template,
// since a diff may have thousands.
func (h *Hunk) Unified() []template.HTML {
	var out rows
	for _, line := range h.numbered() {
		out.WriteString("<tr>")
		out.number(line.Kind, line.old)
		out.number(line.Kind, line.new)
		out.line(line.Line)
		out.WriteString("</tr>\n")
	}
	return out.tables()
}

// SideBySide returns the hunk as rows that have the old lines on the left, and the new ones on the right.
func (h *Hunk) SideBySide() []template.HTML {
	var out rows
	var left, right []numberedLine
	onRight := false
	for _, line := range h.numbered() {
		if line.Kind == diff.Context {
			out.pairs(left, right)
			out.pairs([]numberedLine{line}, []numberedLine{line})
			left, right, onRight = nil, nil, false
		} else if onRight = line.Kind == diff.Added || onRight && line.Kind == diff.Note; onRight {
			right = append(right, line)
		} else {
			left = append(left, line)
		}
	}
	out.pairs(left, right)
	return out.tables()
}

// rows builds the rows of a table of lines, each on a line of its own.
type rows struct{ strings.Builder }

// tables shares the rows out among small tables, since a browser lays out all of a table at once.
func (r *rows) tables() (tables []template.HTML) {
	const rowsInTable = 100
	for some := range slices.Chunk(slices.Collect(strings.Lines(r.String())), rowsInTable) {
		tables = append(tables, template.HTML(strings.Join(some, "")))
	}
	return tables
}

var lineClasses = map[diff.Kind]string{diff.Removed: "removed", diff.Added: "added", diff.Note: "faint"}

// pairs sets lines side by side. On the longer side, a line that has no counterpart gets a row of its own,
// so that those after it stay beside theirs.
func (r *rows) pairs(left, right []numberedLine) {
	for len(left)+len(right) > 0 {
		alone := func(these, others []numberedLine) bool {
			return len(others) == 0 || len(these) > len(others) && these[0].IsNew() && !others[0].IsNew()
		}
		takeLeft, takeRight := !alone(right, left), !alone(left, right)
		r.WriteString("<tr>")
		if takeLeft {
			r.number(left[0].Kind, left[0].old)
			r.line(left[0].Line)
			left = left[1:]
		} else {
			r.WriteString(`<td class="gap" colspan="2"></td>`)
		}
		if takeRight {
			r.number(right[0].Kind, right[0].new)
			r.line(right[0].Line)
			right = right[1:]
		} else {
			r.WriteString(`<td class="gap" colspan="2"></td>`)
		}
		r.WriteString("</tr>\n")
	}
}

func (r *rows) number(kind diff.Kind, number int) {
	fmt.Fprintf(r, `<td class="number %s">%.0d</td>`, lineClasses[kind], number)
}

func (r *rows) line(line diff.Line) {
	fmt.Fprintf(r, `<td class="line %s"><span class="sign">%s</span>`, lineClasses[line.Kind], cmp.Or(line.Sign(), " "))
	for piece, changed := range line.Pieces() {
		if changed {
			r.WriteString("<mark>" + spelled(html.EscapeString(piece), false) + "</mark>")
		} else {
			r.WriteString(spelled(html.EscapeString(piece), false))
		}
	}
	r.WriteString("</td>")
}

// spelled is what Part does to all of a page, but makes each code stand out.
func spelled(escaped string, keepJoiners bool) string {
	return (&visible.Escaper{KeepJoiners: keepJoiners, Open: `<span class="code">&lt;`, Close: "&gt;</span>"}).End(escaped)
}

// Source returns a text as a table of numbered lines.
func Source(text string) template.HTML {
	var out rows
	out.WriteString(`<table class="lines source">`)
	number := 0
	for line := range strings.Lines(strings.ReplaceAll(text, "\r\n", "\n")) {
		number++
		fmt.Fprintf(&out, `<tr id="L%d"><td class="number">%[1]d</td><td class="line">%s</td></tr>`+"\n",
			number, spelled(html.EscapeString(strings.TrimSuffix(line, "\n")), false))
	}
	return template.HTML(out.String() + "</table>")
}
