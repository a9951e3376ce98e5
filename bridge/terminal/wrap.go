package terminal

import (
	"os"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

const (
	margin  = 2 // cells before each wrapped row, for the prompt or a reply's bar
	tabStop = 8
)

// size returns a terminal's columns and rows, or 80 by 24 if it does not say.
func size(f *os.File) (columns, rows int) {
	columns, rows, err := term.GetSize(int(f.Fd()))
	if err != nil || columns == 0 || rows == 0 {
		return 80, 24
	}
	return columns, rows
}

// wrap cuts one line of visible text into rows that fit between the margin and
// the last column, between words where it can. Joined, the rows are the line.
func wrap(line string, columns int) []string {
	var rows []string
	for {
		n := firstRow(line, columns)
		rows, line = append(rows, line[:n]), line[n:]
		if line == "" {
			return rows
		}
	}
}

// wrapIndented wraps one line of amux's own words. Later rows are indented, or repeat
// the bar of a quotation, so that quoted text never begins a row as if amux had said it.
func wrapIndented(line string, columns int) []string {
	if cells(line) < columns {
		return []string{line}
	}
	text := strings.TrimLeft(line, " ")
	first, later := line[:len(line)-len(text)], strings.Repeat(" ", margin)
	if quotation, ok := strings.CutPrefix(line, replyBar); ok {
		text, first, later = quotation, replyBar, replyBar
	} else {
		later += first
	}
	rows := wrap(text, columns+margin-cells(later))
	for i, row := range rows {
		rows[i] = later + strings.TrimRight(row, " ")
	}
	rows[0] = first + strings.TrimPrefix(rows[0], later)
	return rows
}

// firstRow returns the length in bytes of line's first row.
func firstRow(line string, columns int) int {
	column, end, wordEnd := margin, 0, 0
	for state := -1; end < len(line); {
		var cluster string
		var boundaries int
		cluster, _, boundaries, state = uniseg.StepString(line[end:], state)
		column = advance(column, cluster, boundaries>>uniseg.ShiftWidth)
		if column >= columns && end > 0 {
			if wordEnd > 0 {
				return wordEnd
			}
			break
		}
		end += len(cluster)
		// Unicode also allows a break after / and -, which would split commands, flags and refs.
		if boundaries&uniseg.MaskLine != uniseg.LineDontBreak && cluster != "/" && cluster != "-" {
			wordEnd = end
		}
	}
	return end
}

// cells returns the column that the cursor is in after a row of visible text.
func cells(row string) int {
	column := 0
	for g := uniseg.NewGraphemes(row); g.Next(); {
		column = advance(column, g.Str(), g.Width())
	}
	return column
}

func advance(column int, cluster string, width int) int {
	if cluster == "\t" {
		return column + tabStop - column%tabStop
	}
	return column + width
}
