package main

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/bridge/acp"
	"amux/bridge/terminal"
	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/runtime/agent"
	"amux/runtime/agent/builtin"
)

func chatCommand() *cobra.Command {
	options := terminal.Options{In: os.Stdin, Out: os.Stdout}
	conversation := &options.Conversation
	var profile string
	command := &cobra.Command{
		Use:   "chat",
		Short: "Talk to an expert in the terminal, as the owner",
		Args:  cobra.NoArgs,
		RunE: inHome(asOwner(func(ctx context.Context, h *home.Home, _ []string) (err error) {
			conversation.Insist, conversation.MemberExperts = profile != "", h.Config.MemberExperts
			if conversation.Workspace, err = home.WorkspacePath(conversation.Workspace, conversation.Worker); err != nil {
				return err
			}
			if err := keepLogOutOfChat(h); err != nil {
				return err
			}
			lib, err := h.OpenLibrary(ctx)
			if err != nil {
				return err
			}
			if conversation.Profile, err = profileFlag(ctx, lib, profile); err != nil {
				return err
			}
			lib.KeepPushing(ctx)
			sessions, err := lib.StartHub(ctx)
			if err != nil {
				return err
			}
			options.HistoryFile = filepath.Join(h.Path, "history")
			return terminal.Run(ctx, bridge.NewRouter(*sessions, locale()), options)
		})),
	}
	command.Flags().StringVar(&profile, "profile", "",
		"the expert to talk to, as a `REF` (default: the last Session's, or builtin/assistant)")
	command.Flags().StringVar(&conversation.Workspace, "workspace", "", "the `DIR` that the agent works in (default: an empty one)")
	command.Flags().StringVar(&conversation.Worker, "worker", "",
		"the `NAME` of the worker that runs the agent, or any (default: this machine)")
	command.Flags().BoolVar(&options.JSON, "json", false, "read and write one JSON object a line")
	return command
}

// keepLogOutOfChat logs to a file if the log would otherwise appear in the chat's terminal.
func keepLogOutOfChat(h *home.Home) error {
	if !console.IsTerminal(os.Stderr) {
		return nil
	}
	file, err := os.OpenFile(filepath.Join(h.Path, "chat.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	h.OnClose(file.Close)
	return h.LogTo(file, zerolog.WarnLevel)
}

func acpCommand() *cobra.Command {
	options := acp.Options{In: os.Stdin, Out: os.Stdout, Version: version}
	var profile string
	serve := withLibrary(func(ctx context.Context, lib *home.Library, _ []string) (err error) {
		if options.Profile, err = profileFlag(ctx, lib, profile); err != nil {
			return err
		}
		// Otherwise a write to an editor that has gone would end amux before it has stopped its agents.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		lib.KeepPushing(ctx)
		sessions, err := lib.StartHub(ctx)
		if err != nil {
			return err
		}
		options.MemberExperts, options.Log = lib.Config.MemberExperts, lib.Log
		return acp.Serve(ctx, bridge.NewRouter(*sessions, locale()), options)
	})
	command := &cobra.Command{
		Use:   "acp",
		Short: "Be an agent for an editor, over the Agent Client Protocol",
		Args:  cobra.NoArgs,
		RunE: inHome(func(ctx context.Context, h *home.Home, args []string) error {
			if options.Owner {
				return asOwner(serve)(ctx, h, args)
			}
			return serve(ctx, h, args)
		}),
	}
	command.Flags().StringVar(&profile, "profile", "",
		"the expert that a new Session runs, as a `REF` (default: builtin/assistant)")
	command.Flags().BoolVar(&options.Owner, "owner", false,
		"speak as the owner, who can change experts; only for an editor that you alone type in")
	return command
}

// locale is the language that amux speaks until it is written to.
func locale() bridge.Language {
	if strings.HasPrefix(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_MESSAGES"), os.Getenv("LANG")), "zh") {
		return bridge.Chinese
	}
	return bridge.English
}

func agentCommand() *cobra.Command {
	return &cobra.Command{
		Use:    agent.BuiltinCommand,
		Short:  "Run the built-in agent over ACP; amux starts this itself",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return builtin.Serve(command.Context(), os.Stdin, os.Stdout)
		},
	}
}

func relayCommand() *cobra.Command {
	return &cobra.Command{
		Use:    agent.RelayCommand + " FILE",
		Short:  "Offer amux's tools over stdio; an agent starts this itself",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return builtin.Relay(command.Context(), args[0], os.Stdin, os.Stdout)
		},
	}
}
