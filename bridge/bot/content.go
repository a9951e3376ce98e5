package bot

import (
	"context"
	"strings"
	"time"

	"amux/runtime/turn"
)

// Content is all that a message shows, whether it is new, quoted, forwarded or earlier in a thread.
type Content struct {
	// Author is the name that the chat shows above it, if that is known.
	Author string
	// Text is what its author typed.
	Text string
	// Beside is the rest of its words, such as a table, an alert or a transcript.
	Beside    []string
	Files     []turn.File
	Forwarded []Quotation
	// Unread names each part that amux cannot pass on. They come from NewUserError, and are not sentences.
	Unread []error
}

// A Quotation is a message that is not the one being answered.
type Quotation struct {
	ID string
	// From is empty if the chat does not say who wrote it.
	From  string
	Human bool
	// Own says that it is one of the bot's posts.
	Own     bool
	Written time.Time
	// Read may call the platform, so it is called only for a message that the agent gets.
	Read func(context.Context) Content
}

// Anonymous returns a Quotation of words whose author is not known.
func Anonymous(c Content) Quotation {
	return Quotation{Read: func(context.Context) Content { return c }}
}

// NoTranscript is the Unread of a recording that comes without its words.
func NoTranscript(name string) error {
	return NewUserError("what is said in %q, which has no transcript", "%q 中的语音（没有转写文字）", name)
}

var cellEscaper = strings.NewReplacer("|", `\|`, "\n", "<br>")

// Table writes a table as text, with a line for each row.
func Table(rows [][]string) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		cells := make([]string, len(row))
		for j, cell := range row {
			cells[j] = cellEscaper.Replace(strings.TrimSpace(cell))
		}
		lines[i] = "| " + strings.Join(cells, " | ") + " |"
	}
	return strings.Join(lines, "\n")
}
