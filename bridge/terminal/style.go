package terminal

import (
	"os"
	"regexp"
	"strings"

	"github.com/rivo/uniseg"

	"amux/bridge"
	"amux/bridge/visible"
)

// A colour is the parameter of an SGR escape sequence.
type colour string

const (
	plain colour = ""
	bold  colour = "1"
	faint colour = "2"
	red   colour = "31"
	green colour = "32"
	cyan  colour = "36"
)

// replyBar begins every row that a model wrote, and no row of amux's own.
const replyBar = "│ "

// A style turns events into text for one output.
type style struct {
	out      *os.File
	terminal bool
	coloured bool
}

func styleFor(out *os.File) style {
	terminal := isTerminal(out)
	return style{out: out, terminal: terminal, coloured: terminal && !dumb() && os.Getenv("NO_COLOR") == ""}
}

func (s style) paint(c colour, text string) string {
	if !s.coloured || c == plain || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// event returns e as whole lines, or nothing for a Chunk or Working event.
func (s style) event(e bridge.Event) string {
	switch e.Type() {
	case bridge.Chunk, bridge.Working:
		return ""
	case bridge.Reply:
		reply := newReply(s)
		return reply.add(e.Text) + reply.flush()
	case bridge.Report:
		return s.lines(plain, e.Text) + "\n" // the agent's reply follows, with the same bar as the answers
	case bridge.Error:
		// An error may quote an agent, so its later lines are indented and cannot pass for amux's own.
		text := strings.ReplaceAll(strings.TrimRight(e.Text, "\n"), "\n", "\n  ")
		return s.lines(red, e.Language.Pick("error: ", "错误：")+text)
	default:
		return s.message(e)
	}
}

// message lays out any other event: its text, its diff if it has one, and its footer.
func (s style) message(e bridge.Event) string {
	if x, ok := e.Post.(bridge.Excerpt); ok && x.Diff {
		return s.lines(bold, x.Title) + "\n" + s.diff(x.Body)
	} else if ok {
		return s.lines(bold, x.Title) + "\n" + s.lines(plain, x.Body)
	}
	if e.Preview() == nil && e.Type() == bridge.Published {
		return s.lines(green, e.Text)
	} else if e.Preview() == nil {
		return s.lines(plain, e.Text) + s.lines(plain, e.Footer)
	}
	summary, footer := s.lines(bold, e.Text), s.lines(bold, e.Footer)
	body := summary + "\n" + s.diffs(e) + "\n"
	if list := e.Hunks(); list != "" {
		body += s.lines(plain, list) + "\n"
	}
	if s.overflows(body + footer) { // the summary and its warnings have scrolled away
		body += summary
	}
	return body + footer
}

var sgr = regexp.MustCompile("\x1b\\[[0-9]*m")

// overflows reports whether text, with the prompt below it, takes more rows than the screen has.
func (s style) overflows(text string) bool {
	if !s.terminal {
		return false
	}
	const tab = "        " // at its widest
	columns, rows := size(s.out)
	for line := range strings.Lines(text) {
		cells := uniseg.StringWidth(strings.ReplaceAll(sgr.ReplaceAllString(line, ""), "\t", tab))
		if rows -= 1 + max(0, cells-1)/columns; rows <= 1 {
			return true
		}
	}
	return false
}

// lines lays out amux's own words. On a terminal it wraps them between words.
func (s style) lines(c colour, text string) string {
	var out strings.Builder
	for line := range strings.Lines(visible.Text(text)) {
		rows := []string{strings.TrimSuffix(line, "\n")}
		if s.terminal {
			columns, _ := size(s.out)
			rows = wrapIndented(rows[0], columns)
		}
		for _, row := range rows {
			out.WriteString(s.paint(c, row) + "\n")
		}
	}
	return out.String()
}

// A reply lays out a model's words as they come. On a terminal it wraps them
// itself, since a row that the terminal wrapped would begin without the bar.
type reply struct {
	style   style
	escaper visible.Escaper
	open    string // the last row, to which more may be added
}

func newReply(s style) *reply { return &reply{style: s, escaper: visible.Escaper{KeepJoiners: true}} }

// add returns the rows that piece completes.
func (r *reply) add(piece string) string { return r.layOut(r.escaper.Next(piece)) }

// flush returns whatever add has kept back.
func (r *reply) flush() string {
	rows := r.layOut(r.escaper.End(""))
	if r.open != "" {
		rows += r.layOut("\n")
	}
	return rows
}

func (r *reply) layOut(text string) string {
	rows := strings.Split(r.open+text, "\n")
	if r.style.terminal {
		columns, _ := size(r.style.out)
		lines := rows
		rows = nil
		for _, line := range lines {
			rows = append(rows, wrap(line, columns)...)
		}
	}
	var out strings.Builder
	for _, row := range rows[:len(rows)-1] {
		out.WriteString(r.style.paint(faint, replyBar) + row + "\n")
	}
	r.open = rows[len(rows)-1]
	return out.String()
}
