package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/bridge/acp"
	"amux/skills"
)

func acpCommand() *cobra.Command {
	options := acp.Options{In: os.Stdin, Out: os.Stdout, Version: version}
	serve := withLibrary(func(ctx context.Context, h *home, _ []string) error {
		// Otherwise a write to an editor that has gone would end amux before it has stopped its agents.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		h.keepPushing(ctx)
		sessions, err := h.startHub(ctx)
		if err != nil {
			return err
		}
		options.MemberExperts, options.Log = h.config.MemberExperts, h.log
		return acp.Serve(ctx, bridge.NewRouter(*sessions, locale()), options)
	})
	command := &cobra.Command{
		Use:   "acp",
		Short: "Be an agent for an editor, over the Agent Client Protocol",
		Args:  cobra.NoArgs,
		RunE: inHome(func(ctx context.Context, h *home, args []string) error {
			if options.Owner {
				return asOwner(serve)(ctx, h, args)
			}
			return serve(ctx, h, args)
		}),
	}
	command.Flags().TextVar(&options.Profile, "profile", skills.Ref{}, "the expert that a new Session runs, as a `REF` (default: builtin/assistant)")
	command.Flags().BoolVar(&options.Owner, "owner", false, "speak as the owner, who can change experts; only for an editor that you alone type in")
	return command
}
