package terminal

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"amux/bridge"
)

// A Printer is a bridge.Chat that prints each event whole, with its controls
// made visible. It uses colour only on a terminal.
type Printer struct {
	mu    sync.Mutex
	style style
}

// NewPrinter returns a Printer that writes to out.
func NewPrinter(out *os.File) *Printer { return &Printer{style: styleFor(out)} }

// Show prints e.
func (p *Printer) Show(_ context.Context, e bridge.Event) (time.Time, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return deliver(p.style.out, p.style.event(e))
}

// deliver writes text, and returns the time just before its last visible byte was written.
// By then a slow reader has received the rest, and nobody can have answered it yet.
func deliver(w io.Writer, text string) (time.Time, error) {
	if text == "" {
		return time.Now(), nil
	}
	last := max(len(strings.TrimRight(text, "\r\n"))-1, 0)
	if _, err := io.WriteString(w, text[:last]); err != nil {
		return time.Time{}, err
	}
	at := time.Now()
	if _, err := io.WriteString(w, text[last:]); err != nil {
		return time.Time{}, err
	}
	return at, nil
}

// A plainChat is a Printer that ends the chat when it cannot print.
type plainChat struct {
	printer  *Printer
	keyboard *os.File // nil unless the input is a terminal
	fail     context.CancelCauseFunc
}

func (c plainChat) Show(ctx context.Context, e bridge.Event) (time.Time, error) {
	e, err := e.Saved()
	if err != nil {
		return time.Time{}, err
	}
	at, err := c.printer.Show(ctx, e)
	if err != nil {
		c.fail(err)
	}
	return at, err
}

func (c plainChat) Edit(ctx context.Context, paths []string) error {
	return runEditor(ctx, paths, c.keyboard, c.keyboard)
}

// runPlain takes one line at a time, each when the turn before it has ended.
func runPlain(ctx context.Context, router Router, o Options) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	chat := plainChat{printer: NewPrinter(o.Out), fail: fail}
	if isTerminal(o.In) {
		chat.keyboard = o.In
	}
	if err := router.Open(ctx, o.conversation(mainChat), chat); err != nil {
		return err
	}
	in, err := openInput(ctx, o.In)
	if err != nil {
		return err
	}
	defer in.close()

	lines, owner, written := bufio.NewReader(in), Owner(), time.Now()
	for ctx.Err() == nil {
		// A script means its next line as an answer. A person who typed ahead had
		// not seen the question, so that line gets the time of the one before.
		typedAhead := chat.keyboard != nil && (lines.Buffered() > 0 || in.waiting())
		text, err := readLine(lines, maxLine)
		if !typedAhead {
			written = time.Now()
		}
		switch word := strings.TrimSpace(text); {
		case errors.Is(err, errLongLine):
			_, _ = chat.Show(ctx, failure(err)) // A failure to print ends ctx.
		case err != nil || leaves(word):
			return exitError(ctx, err)
		case word != "":
			<-router.Submit(ctx, o.message(mainChat, owner, text, written), chat)
		}
	}
	return context.Cause(ctx)
}
