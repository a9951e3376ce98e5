package main

import (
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

// An asker puts questions at the terminal. Without one, a question gets its
// usual answer, or is an error that names the flag which answers it.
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
		_ = screen.SetSize(width, height) // it fails only to redraw a line, and there is none
	}
	return &asker{screen}
}

func (a *asker) attended() bool { return a.screen != nil }

// fill asks for a value that is empty.
func (a *asker) fill(ctx context.Context, value *string, question, usual, flag string) error {
	if !a.attended() {
		if *value = cmp.Or(*value, usual); *value == "" {
			return unanswered(flag)
		}
	}
	if usual != "" {
		question += " [" + usual + "]"
	}
	for *value == "" {
		answer, err := a.read(ctx, question+": ", true)
		if err != nil {
			return err
		}
		*value = cmp.Or(answer, usual)
	}
	return nil
}

func (a *asker) hidden(ctx context.Context, question, flag string) (string, error) {
	if !a.attended() {
		return "", unanswered(flag)
	}
	return a.read(ctx, question+": ", false)
}

func unanswered(flag string) error {
	return usageError{fmt.Errorf("%s is missing, and there is no terminal to ask at", flag)}
}

// agrees takes anything but a yes for a no.
func (a *asker) agrees(ctx context.Context, question string) (bool, error) {
	if !a.attended() {
		return false, nil
	}
	answer, err := a.read(ctx, question+" [y/N] ", true)
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"), err
}

// choose returns the index of a choice, given by its number or by how it begins.
func (a *asker) choose(ctx context.Context, question string, usual int, choices ...string) (int, error) {
	if !a.attended() {
		return usual, nil
	}
	fmt.Fprintf(os.Stderr, "\n%s\n", question)
	for i, choice := range choices {
		fmt.Fprintf(os.Stderr, "  %d  %s\n", i+1, terminal.Visible(choice))
	}
	for {
		var answer string
		if err := a.fill(ctx, &answer, fmt.Sprintf("Choose 1 to %d", len(choices)), strconv.Itoa(usual+1), ""); err != nil {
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

// read turns the terminal's own echo off before the question appears, so a secret
// that is pasted at once stays hidden.
func (a *asker) read(ctx context.Context, question string, echo bool) (string, error) {
	keyboard := int(os.Stdin.Fd())
	before, err := term.MakeRaw(keyboard)
	if err != nil {
		return "", errStopped
	}
	defer func() { _ = term.Restore(keyboard, before) }()

	question = terminal.Visible(question)
	answer := make(chan string, 1)
	go func() { // a read of the terminal cannot be interrupted, and ends with the process
		defer close(answer)
		read := func() (string, error) { return a.screen.ReadPassword(question) }
		if echo {
			a.screen.SetPrompt(question)
			read = a.screen.ReadLine
		}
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
