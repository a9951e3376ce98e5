package terminal

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// A row is visible text that fits the screen's width, after a prefix that fills the margin.
type row struct {
	prefix string
	colour colour // of the prefix
	text   string
}

type position struct{ row, column int }

// A screen is a transcript that only grows, and below it a few live rows that
// are drawn again whenever anything changes.
type screen struct {
	style  style
	live   []row
	cursor position
}

// draw adds whole lines to the transcript, replaces the live rows, and returns
// the time at which the lines were delivered.
func (s *screen) draw(lines string, live []row, cursor position) (time.Time, error) {
	columns, height := size(s.style.out)
	out := s.erase(columns)
	at := time.Now()
	if lines != "" {
		var err error
		if at, err = deliver(s.style.out, out+strings.ReplaceAll(lines, "\n", "\r\n")); err != nil {
			return at, err
		}
		out = ""
	}
	// A row that scrolls off the top can never be erased, so show those around the cursor.
	top := max(cursor.row-height+1, 0)
	s.live = live[top:min(top+height, len(live))]
	s.cursor = position{cursor.row - top, cursor.column}
	_, err := s.style.out.WriteString(out + s.paint())
	return at, err
}

// erase returns what removes the live rows. If the window has narrowed since
// they were drawn, the terminal has wrapped them.
func (s *screen) erase(columns int) string {
	if len(s.live) == 0 {
		return ""
	}
	rows := s.cursor.column / columns
	for _, r := range s.live[:s.cursor.row] {
		rows += 1 + (cells(r.prefix+r.text)-1)/columns
	}
	// Erasing from the very corner would make tmux save a copy of the screen; hence the space.
	return "\r" + move(rows, 'A') + " \x1b[J\r"
}

func (s *screen) paint() string {
	if len(s.live) == 0 {
		return ""
	}
	rows := make([]string, len(s.live))
	for i, r := range s.live {
		rows[i] = s.style.paint(r.colour, r.prefix) + r.text
	}
	return strings.Join(rows, "\r\n") + "\r" + move(len(rows)-1-s.cursor.row, 'A') + move(s.cursor.column, 'C')
}

// clear empties the window.
func (s *screen) clear() error {
	s.live = nil
	_, err := s.style.out.WriteString("\x1b[H\x1b[2J")
	return err
}

func move(n int, direction byte) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%d%c", n, direction)
}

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
