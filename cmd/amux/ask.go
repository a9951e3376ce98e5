package main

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

	"amux/bridge/terminal"
)

var errStopped = errors.New("setup was stopped; run it again to go on")

// An asker asks questions at the terminal. If there is no terminal, a question
// gets its default answer, or fails with an error that names the flag to pass.
type asker struct{ screen *term.Terminal }

func newAsker() *asker {
	if !isTerminal(os.Stdin) {
		return &asker{}
	}
	screen := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "")
	if width, height, _ := term.GetSize(int(os.Stdin.Fd())); width > 0 {
		_ = screen.SetSize(width, height) // it can fail only when it redraws a line, and none is shown yet
	}
	return &asker{screen}
}

func (a *asker) interactive() bool { return a.screen != nil }

// fill asks for *value, unless it is already set.
func (a *asker) fill(ctx context.Context, value *string, question, fallback, flag string) error {
	if !a.interactive() {
		if *value = cmp.Or(*value, fallback); *value == "" {
			return missingFlag(flag)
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

func (a *asker) hidden(ctx context.Context, question, flag string) (string, error) {
	if !a.interactive() {
		return "", missingFlag(flag)
	}
	return a.read(ctx, question+": ", false)
}

func missingFlag(flag string) error {
	return usageError{fmt.Errorf("%s is missing, and there is no terminal to ask at", flag)}
}

// confirm asks a yes/no question. Any answer other than yes means no.
func (a *asker) confirm(ctx context.Context, question string) (bool, error) {
	if !a.interactive() {
		return false, nil
	}
	return a.yesOrNo(ctx, question)
}

// agrees asks a command's one yes/no question. Unlike confirm, it also reads the
// answer from a pipe. An interruption means no.
func agrees(ctx context.Context, question string) bool {
	yes, err := newAsker().yesOrNo(ctx, question)
	return yes && err == nil
}

func (a *asker) yesOrNo(ctx context.Context, question string) (bool, error) {
	answer, err := a.read(ctx, question+" [y/N] ", true)
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"), err
}

// choose shows a menu and returns the index picked. The user types a number, or the start of a choice.
func (a *asker) choose(ctx context.Context, question string, fallback int, choices ...string) (int, error) {
	if !a.interactive() {
		return fallback, nil
	}
	showMenu(question, choices)
	for {
		var answer string
		if err := a.fill(ctx, &answer, fmt.Sprintf("Choose 1 to %d", len(choices)), strconv.Itoa(fallback+1), ""); err != nil {
			return 0, err
		}
		if n, _ := strconv.Atoi(answer); n >= 1 && n <= len(choices) {
			return n - 1, nil
		}
		if i := slices.IndexFunc(choices, func(choice string) bool { return strings.HasPrefix(strings.ToLower(choice), strings.ToLower(answer)) }); i >= 0 {
			return i, nil
		}
	}
}

func showMenu(title string, choices []string) {
	fmt.Fprintf(os.Stderr, "\n%s\n", title)
	for i, choice := range choices {
		fmt.Fprintf(os.Stderr, "%3d  %s\n", i+1, terminal.Visible(choice))
	}
}

// read returns one line. At a terminal it turns echo off before it shows the question, so that
// a secret stays hidden even if it is pasted immediately.
func (a *asker) read(ctx context.Context, question string, echo bool) (string, error) {
	question = terminal.Visible(question)
	read := func() (string, error) {
		fmt.Fprint(os.Stderr, question)
		lines := bufio.NewScanner(os.Stdin)
		lines.Scan()
		return lines.Text(), lines.Err()
	}
	if a.interactive() {
		keyboard := int(os.Stdin.Fd())
		before, err := term.MakeRaw(keyboard)
		if err != nil {
			return "", errStopped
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
	return "", errStopped
}
