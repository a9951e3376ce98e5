package terminal

import (
	"bufio"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"amux/bridge"
	"amux/runtime/turn"
)

// A plainChat is a Printer that ends the chat when it cannot print.
type plainChat struct {
	printer  *Printer
	keyboard *os.File // nil unless the input is a terminal
	fail     context.CancelCauseFunc
}

func (c plainChat) Show(ctx context.Context, e bridge.Event) (time.Time, error) {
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
	if err := router.Open(ctx, o.conversation(mainChat, turn.Owner), chat); err != nil {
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
