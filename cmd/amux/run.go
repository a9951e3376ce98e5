package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"amux/bridge"
	"amux/bridge/visible"
	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills/bom"
)

func runCommand() *cobra.Command {
	var (
		request task.Request
		place   turn.Conversation
		output  runOutput
		asJSON  bool
	)
	command := &cobra.Command{
		Use:     "run REF PROMPT [-]",
		Short:   "Give one prompt to an expert, and print its answer",
		Example: `  git diff | amux run reviewer "Review this diff:" -`,
		Args:    cobra.RangeArgs(2, 3),
		RunE: inHome(asOwner(withLibrary(func(ctx context.Context, lib *home.Library, args []string) (err error) {
			if request.Expert, err = refArgument(ctx, lib, args[0]); err != nil {
				return err
			}
			if request.Prompt, err = promptOf(ctx, args[1:]); err != nil {
				return err
			}
			if args[len(args)-1] != standardInput {
				defer warnOfUnreadInput() // not sooner, as whatever writes to the pipe may be slow
			}
			caller := console.Owner(ctx)
			caller.Conversation.Worker, caller.Outlet = place.Worker, &output
			if output.dir != "" {
				if err := os.MkdirAll(output.dir, 0o777); err != nil {
					return fmt.Errorf("--output: %w", err)
				}
			}
			if caller.Conversation.Workspace, err = home.WorkspacePath(place.Workspace, place.Worker); err != nil {
				return err
			}
			sessions, err := lib.StartHub(ctx)
			if err != nil {
				return err
			}
			result, kept, err := sessions.Hub.RunKeepingFiles(ctx, caller, request)
			for _, workspace := range kept {
				fmt.Fprintln(os.Stderr, "amux:", visible.Text(bridge.English.KeptWorkspace(workspace)))
			}
			if err != nil {
				return err
			}
			return errors.Join(printResult(result, kept, output.saved, asJSON), output.lost)
		}))),
	}
	command.Flags().StringVar(&place.Workspace, "workspace", "",
		"the `DIR` that the agent works in (default: an empty one, which is kept if it gets files)")
	command.Flags().StringVar(&output.dir, "output", "",
		"the `DIR` for the files that the expert sends (default: a temporary one)")
	command.Flags().StringVar(&place.Worker, "worker", "", "the `NAME` of the worker to run on, or any")
	command.Flags().Float64Var(&request.Seconds, "timeout", 600, "give up after this many `SECONDS`")
	jsonFlag(command, &asJSON)
	return command
}

func printResult(result task.Result, kept []turn.KeptWorkspace, files []string, asJSON bool) (err error) {
	if len(result.Lacked) > 0 {
		console.Warn(bridge.English.Lacks(result.Lacked))
	}
	switch {
	case asJSON:
		err = console.PrintJSON(struct {
			task.Result
			Kept  []turn.KeptWorkspace `json:"kept,omitempty"`
			Files []string             `json:"files,omitempty"`
		}{result, kept, files})
	case result.Output == nil || *result.Output == "":
	case console.IsTerminal(os.Stdout):
		_, err = fmt.Println(visible.Text(*result.Output))
	default:
		_, err = fmt.Println(*result.Output) // a program gets it as it is
	}
	if err == nil && result.Status != turn.Succeeded {
		return fmt.Errorf("%s: %s", result.Status, result.Reason)
	}
	return err
}

// standardInput is the argument that stands for what is piped in.
const standardInput = "-"

// promptOf returns the prompt that the arguments PROMPT, PROMPT - or - give.
func promptOf(ctx context.Context, args []string) (string, error) {
	switch last := len(args) - 1; {
	case args[last] == standardInput:
		input, err := readInput(ctx)
		return strings.Join(append(args[:last:last], input), "\n\n"), err
	case last > 0:
		return "", console.UsageError{Err: errors.New("only - may follow the prompt; put a prompt of several words in quotes")}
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
