package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"amux/skills/bom"
)

// standardInput is the argument that stands for what is piped in.
const standardInput = "-"

// promptOf returns the prompt that the arguments PROMPT, PROMPT - or - give.
func promptOf(ctx context.Context, args []string) (string, error) {
	switch last := len(args) - 1; {
	case args[last] == standardInput:
		input, err := readInput(ctx)
		return strings.Join(append(args[:last:last], input), "\n\n"), err
	case last > 0:
		return "", usageError{errors.New("only - may follow the prompt; put a prompt of several words in quotes")}
	}
	return args[0], nil
}

func readInput(ctx context.Context) (string, error) {
	const enough = 2 << 20 // for a prompt over the limit to be refused as such
	var (
		input []byte
		err   error
	)
	done := make(chan struct{})
	go func() { // the read cannot be cancelled, so this may last until amux exits
		defer close(done)
		input, err = io.ReadAll(io.LimitReader(bom.NewReader(os.Stdin), enough))
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case <-done:
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("read standard input: %w", err)
	case len(input) < enough && !utf8.Valid(input):
		return "", errors.New("standard input is not UTF-8 text; convert it, or put the file in a --workspace")
	case strings.TrimSpace(string(input)) == "":
		fmt.Fprintln(os.Stderr, "amux: standard input was empty")
	}
	return string(input), nil
}

// warnOfUnreadInput says so if a pipe or a file on standard input holds something. It reads nothing.
func warnOfUnreadInput() {
	info, err := os.Stdin.Stat()
	if err != nil {
		return
	}
	ready := []unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}
	if info.Mode()&os.ModeNamedPipe != 0 {
		_, _ = unix.Poll(ready, 0) // on an error, nothing is ready
	}
	if ready[0].Revents&unix.POLLIN != 0 || info.Mode().IsRegular() && info.Size() > 0 {
		fmt.Fprintln(os.Stderr, "amux: standard input was not read; to add it to the prompt, put - after the prompt")
	}
}
