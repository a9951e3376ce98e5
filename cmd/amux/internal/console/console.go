// Package console talks to the person at the command line: it prints, asks, and gives their authority.
package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"amux/bridge/terminal"
	"amux/bridge/visible"
	"amux/runtime/turn"
)

// ErrReported is a failure that the command's own output has explained.
var ErrReported = errors.New("already reported")

// A UsageError is an argument that is malformed, as opposed to refused.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }

// Owner is the authority of the person at the command line, for as long as ctx lasts.
func Owner(ctx context.Context) turn.Caller {
	return turn.Caller{Sender: terminal.Owner(), Conversation: turn.Conversation{Private: true}, Life: ctx}
}

// Viewer is the authority to read with: the owner's, or one that sees nothing confidential if an agent runs the command.
func Viewer(ctx context.Context) turn.Caller {
	if RunByAgent() {
		return turn.Caller{Life: ctx}
	}
	return Owner(ctx)
}

// RunByAgent reports whether the command was started inside an agent's Session.
func RunByAgent() bool { return os.Getenv("AMUX_SESSION_ID") != "" }

// Say prints a line. It makes control characters visible, since the line may quote untrusted text.
func Say(format string, args ...any) {
	fmt.Println(visible.Text(fmt.Sprintf(format, args...)))
}

// Warn prints a warning to stderr. It bypasses the log, which a chat sends to a file.
func Warn(text string) { fmt.Fprintln(os.Stderr, "amux: warning:", visible.Text(text)) }

// PrintJSON prints a value as indented JSON.
func PrintJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// IsTerminal reports whether file is a terminal.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// A Progress draws a progress bar, if stderr is a terminal.
type Progress struct {
	stage string
	bar   *progressbar.ProgressBar
}

// Show updates the bar. A total of -1 means unknown, and draws a spinner.
func (p *Progress) Show(stage string, done, total int) {
	if stage != p.stage {
		p.Clear()
		if p.stage = stage; IsTerminal(os.Stderr) {
			p.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(stage),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetPredictTime(false),
				progressbar.OptionSetRenderBlankState(true)) // else a spinner is not drawn, and its first frame races with its ticker
		}
	}
	if p.bar != nil {
		_ = p.bar.Set(done) // a bar that cannot be drawn is no reason to stop
	}
}

// Clear removes the bar.
func (p *Progress) Clear() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
	*p = Progress{}
}
