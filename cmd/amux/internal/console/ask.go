package console

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"

	"amux/bridge/visible"
)

// ErrStopped means that the user broke off at a question.
var ErrStopped = errors.New("setup was stopped; run it again to go on")

// An Asker asks questions at the terminal. If there is no terminal, a question
// gets its default answer, or fails with an error that names the flag to pass.
type Asker struct{ screen *term.Terminal }

// NewAsker returns an Asker for standard input.
func NewAsker() *Asker {
	if !IsTerminal(os.Stdin) {
		return &Asker{}
	}
	screen := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "")
	if width, height, _ := term.GetSize(int(os.Stdin.Fd())); width > 0 {
		_ = screen.SetSize(width, height) // it can fail only when it redraws a line, and none is shown yet
	}
	return &Asker{screen}
}

// Interactive reports whether there is a terminal to ask at.
func (a *Asker) Interactive() bool { return a.screen != nil }

// Fill asks for *value, unless it is already set.
func (a *Asker) Fill(ctx context.Context, value *string, question, fallback, flag string) error {
	if !a.Interactive() {
		if *value = cmp.Or(*value, fallback); *value == "" {
			return MissingFlag(flag)
		}
	}
	if fallback != "" {
		question += " [" + fallback + "]"
	}
	for *value == "" {
		answer, err := a.read(ctx, question+": ", true)
		if err != nil {
			return err
		}
		*value = cmp.Or(answer, fallback)
	}
	return nil
}

// Hidden reads an answer without showing it.
func (a *Asker) Hidden(ctx context.Context, question, flag string) (string, error) {
	if !a.Interactive() {
		return "", MissingFlag(flag)
	}
	return a.read(ctx, question+": ", false)
}

// MissingFlag is the error of a question that could not be asked.
func MissingFlag(flag string) error {
	return UsageError{Err: fmt.Errorf("%s is missing, and there is no terminal to ask at", flag)}
}

// Confirm asks a yes/no question. Any answer other than yes means no.
func (a *Asker) Confirm(ctx context.Context, question string) (bool, error) {
	if !a.Interactive() {
		return false, nil
	}
	return a.yesOrNo(ctx, question)
}

// Agrees asks a command's one yes/no question. Unlike Confirm, it also reads the
// answer from a pipe. An interruption means no.
func Agrees(ctx context.Context, question string) bool {
	yes, err := NewAsker().yesOrNo(ctx, question)
	return yes && err == nil
}

func (a *Asker) yesOrNo(ctx context.Context, question string) (bool, error) {
	answer, err := a.read(ctx, question+" [y/N] ", true)
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"), err
}

// Choose shows a menu and returns the index picked. The user types a number, or the start of a choice.
func (a *Asker) Choose(ctx context.Context, question string, fallback int, choices ...string) (int, error) {
	if !a.Interactive() {
		return fallback, nil
	}
	ShowMenu(question, choices)
	for {
		var answer string
		if err := a.Fill(ctx, &answer, fmt.Sprintf("Choose 1 to %d", len(choices)), strconv.Itoa(fallback+1), ""); err != nil {
			return 0, err
		}
		if n, _ := strconv.Atoi(answer); n >= 1 && n <= len(choices) {
			return n - 1, nil
		}
		begun := func(choice string) bool { return strings.HasPrefix(strings.ToLower(choice), strings.ToLower(answer)) }
		if i := slices.IndexFunc(choices, begun); i >= 0 {
			return i, nil
		}
	}
}

// ShowMenu prints numbered choices.
func ShowMenu(title string, choices []string) {
	fmt.Fprintf(os.Stderr, "\n%s\n", title)
	for i, choice := range choices {
		fmt.Fprintf(os.Stderr, "%3d  %s\n", i+1, visible.Text(choice))
	}
}

// read returns one line. At a terminal it turns echo off before it shows the question, so that
// a secret stays hidden even if it is pasted immediately.
func (a *Asker) read(ctx context.Context, question string, echo bool) (string, error) {
	question = visible.Text(question)
	read := func() (string, error) {
		fmt.Fprint(os.Stderr, question)
		lines := bufio.NewScanner(os.Stdin)
		lines.Scan()
		return lines.Text(), lines.Err()
	}
	if a.Interactive() {
		keyboard := int(os.Stdin.Fd())
		before, err := term.MakeRaw(keyboard)
		if err != nil {
			return "", ErrStopped
		}
		defer func() { _ = term.Restore(keyboard, before) }()
		read = func() (string, error) { return a.screen.ReadPassword(question) }
		if echo {
			a.screen.SetPrompt(question)
			read = a.screen.ReadLine
		}
	}
	answer := make(chan string, 1)
	go func() { // the read cannot be cancelled, so this goroutine may last until amux exits
		defer close(answer)
		if line, err := read(); err == nil { // Ctrl-C and Ctrl-D are errors
			answer <- strings.TrimSpace(line)
		}
	}()
	select {
	case line, ok := <-answer:
		if ok {
			return line, nil
		}
	case <-ctx.Done():
	}
	fmt.Fprint(os.Stderr, "\r\n")
	return "", ErrStopped
}
