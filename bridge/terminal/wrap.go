package terminal

import (
	"os"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

const (
	margin  = 2 // cells before each wrapped row, for the prompt or a reply's bar
	tabStop = 8
)

// size returns a terminal's columns and rows, or the classic ones if it does not say.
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
		if boundaries&uniseg.MaskLine != uniseg.LineDontBreak {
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
