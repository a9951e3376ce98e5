package terminal

import (
	"fmt"
	"strings"
	"time"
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
