package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"amux/bridge"
	"amux/bridge/terminal"
	"amux/skills"
)

func chatCommand() *cobra.Command {
	options := terminal.Options{In: os.Stdin, Out: os.Stdout}
	conversation := &options.Conversation
	command := &cobra.Command{
		Use:   "chat",
		Short: "Talk to an expert in the terminal, as the owner",
		Args:  cobra.NoArgs,
		RunE: inHome(asOwner(func(ctx context.Context, h *home, _ []string) (err error) {
			conversation.Insist, conversation.MemberExperts = !conversation.Profile.IsZero(), h.config.MemberExperts
			if conversation.Workspace, err = workspacePath(conversation.Workspace, conversation.Worker); err != nil {
				return err
			}
			if err := h.keepLogOutOfChat(); err != nil {
				return err
			}
			if err := h.openLibrary(ctx); err != nil {
				return err
			}
			h.keepPushing(ctx)
			sessions, err := h.startHub(ctx)
			if err != nil {
				return err
			}
			options.HistoryFile = filepath.Join(h.path, "history")
			return terminal.Run(ctx, bridge.NewRouter(*sessions, locale()), options)
		})),
	}
	command.Flags().TextVar(&conversation.Profile, "profile", skills.Ref{}, "the expert to talk to, as a `REF` (default: the last Session's, or builtin/assistant)")
	command.Flags().StringVar(&conversation.Workspace, "workspace", "", "the `DIR` that the agent works in (default: an empty one)")
	command.Flags().StringVar(&conversation.Worker, "worker", "", "the `NAME` of the worker that runs the agent, or any (default: this machine)")
	command.Flags().BoolVar(&options.JSON, "json", false, "read and write one JSON object a line")
	return command
}

// workspacePath makes a --workspace absolute. It leaves an empty path as it is,
// and also a path on a worker, which only that worker can check.
func workspacePath(path, worker string) (string, error) {
	if path == "" {
		return "", nil
	}
	if info, err := os.Stat(path); worker == "" && (err != nil || !info.IsDir()) {
		return "", fmt.Errorf("the workspace %s is not a folder; name one that exists", path)
	}
	return filepath.Abs(path)
}

// keepLogOutOfChat logs to a file if the log would otherwise appear in the chat's terminal.
func (h *home) keepLogOutOfChat() error {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	file, err := os.OpenFile(filepath.Join(h.path, "chat.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	h.onClose(file.Close)
	return h.logTo(file, zerolog.WarnLevel)
}
