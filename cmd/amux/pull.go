package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/bridge/terminal"
	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/turn"
)

func pullCommand() *cobra.Command {
	var (
		options change.RemoteOptions
		yes     bool
	)
	command := &cobra.Command{
		Use:   "pull [BRANCH]",
		Short: "Show what the team's git server has changed, and merge it if you agree",
		Args:  cobra.MaximumNArgs(1),
		RunE: inHome(asOwner(withLibrary(func(ctx context.Context, h *home, args []string) error {
			options.Attended = isTerminal(os.Stdin)
			branch := append(args, "")[0]
			asker := h.pipeline.AtTerminal(owner(ctx), func(preview turn.Preview) (bool, error) {
				shown := bridge.Event{Post: preview, Text: bridge.English.Preview(preview)}
				if _, err := terminal.NewPrinter(os.Stdout).Show(ctx, shown); err != nil {
					return false, err
				}
				return yes || agrees(ctx, "Publish exactly this?"), nil
			})
			revision, err := h.remote.Pull(ctx, asker, branch, options)
			switch {
			case refusal.Is(err, refusal.NoChange):
				say("%s", err)
				return nil
			case err != nil:
				return err
			case revision == "":
				return errors.New("nothing was pulled; answer y, or add --yes")
			}
			say("Pulled. The library is at revision %s.", revision)
			return nil
		}))),
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	acceptRewriteFlag(command, &options)
	return command
}

func acceptRewriteFlag(command *cobra.Command, options *change.RemoteOptions) {
	command.Flags().BoolVar(&options.AcceptRewrite, "accept-rewrite", false, "go on although the server has lost commits that it had, which it then gets back")
}
