package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"amux/bridge"
	"amux/bridge/terminal"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
)

func runCommand() *cobra.Command {
	var (
		request task.Request
		place   turn.Conversation
		asJSON  bool
	)
	command := &cobra.Command{
		Use:     "run REF PROMPT [-]",
		Short:   "Give one prompt to an expert, and print its answer",
		Example: `  git diff | amux run local/reviewer "Review this diff:" -`,
		Args:    cobra.RangeArgs(2, 3),
		RunE: inHome(asOwner(withLibrary(func(ctx context.Context, h *home, args []string) (err error) {
			if request.Expert, err = refArgument(args[0]); err != nil {
				return err
			}
			if request.Prompt, err = promptOf(ctx, args[1:]); err != nil {
				return err
			}
			if args[len(args)-1] != standardInput {
				defer warnOfUnreadInput() // not sooner, as whatever writes to the pipe may be slow
			}
			caller := owner(ctx)
			caller.Conversation.Worker = place.Worker
			if caller.Conversation.Workspace, err = workspacePath(place.Workspace, place.Worker); err != nil {
				return err
			}
			sessions, err := h.startHub(ctx)
			if err != nil {
				return err
			}
			result, kept, err := sessions.Hub.RunKeepingFiles(ctx, caller, request)
			for _, workspace := range kept {
				fmt.Fprintln(os.Stderr, "amux:", terminal.Visible(bridge.English.KeptWorkspace(workspace)))
			}
			if err != nil {
				return err
			}
			return printResult(result, kept, asJSON)
		}))),
	}
	command.Flags().StringVar(&place.Workspace, "workspace", "", "the `DIR` that the agent works in (default: an empty one, which is kept if it gets files)")
	command.Flags().StringVar(&place.Worker, "worker", "", "the `NAME` of the worker to run on, or any")
	command.Flags().Float64Var(&request.Seconds, "timeout", 600, "give up after this many `SECONDS`")
	jsonFlag(command, &asJSON)
	return command
}

func refArgument(text string) (skills.Ref, error) {
	ref, err := skills.ParseRef(text)
	if err != nil {
		return ref, usageError{err}
	}
	return ref, nil
}

func printResult(result task.Result, kept []turn.KeptWorkspace, asJSON bool) (err error) {
	if len(result.Lacked) > 0 {
		fmt.Fprintln(os.Stderr, "amux: warning:", terminal.Visible(bridge.English.Lacks(result.Lacked)))
	}
	switch {
	case asJSON:
		err = printJSON(struct {
			task.Result
			Kept []turn.KeptWorkspace `json:"kept,omitempty"`
		}{result, kept})
	case result.Output == nil || *result.Output == "":
	case term.IsTerminal(int(os.Stdout.Fd())):
		_, err = fmt.Println(terminal.Visible(*result.Output))
	default:
		_, err = fmt.Println(*result.Output) // a program gets it as it is
	}
	if err == nil && result.Status != turn.Succeeded {
		return fmt.Errorf("%s: %s", result.Status, result.Reason)
	}
	return err
}
