package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/gitops/refusal"
	"amux/runtime/change"
)

func pushCommand() *cobra.Command {
	var options change.RemoteOptions
	command := &cobra.Command{
		Use:   "push",
		Short: "Push the library to the team's git server now",
		Args:  cobra.NoArgs,
		RunE: inHome(asOwner(withLibrary(func(ctx context.Context, lib *home.Library, _ []string) error {
			options.Attended = console.IsTerminal(os.Stdin)
			pushed, err := lib.Remote.Push(ctx, console.Owner(ctx), options)
			if options.Unasked && err != nil {
				return lib.NoteFailedPush(err)
			}
			switch lib.ForgetFailedPush(); {
			case err != nil:
				return err
			case pushed.Ahead > 0:
				console.Say("Pushed to %s (commits: %d).", pushed.Remote, pushed.Ahead)
			case pushed.Behind > 0:
				console.Say("There is nothing to push to %s. It has commits that the library lacks; run `amux pull` to see them.",
					pushed.Remote)
			case !pushed.Delivered:
				console.Say("There is nothing to push to %s.", pushed.Remote)
			}
			if pushed.Delivered {
				console.Say("Updated the branch %s, which teammates' agents install.", lib.Config.Remote.PluginBranch)
			}
			return nil
		}))),
	}
	acceptRewriteFlag(command, &options)
	command.Flags().BoolVar(&options.Unasked, "unasked", false, "")
	command.Flags().Lookup("unasked").Hidden = true // for Home.FinishPushing
	return command
}

func pullCommand() *cobra.Command {
	var (
		options change.RemoteOptions
		yes     bool
	)
	command := &cobra.Command{
		Use:   "pull [BRANCH]",
		Short: "Show what the team's git server has changed, and merge it if you agree",
		Args:  cobra.MaximumNArgs(1),
		RunE: inHome(asOwner(withLibrary(func(ctx context.Context, lib *home.Library, args []string) error {
			options.Attended = console.IsTerminal(os.Stdin)
			branch := append(args, "")[0]
			revision, err := lib.Remote.Pull(ctx, previewAsker(ctx, lib, yes), branch, options)
			switch {
			case refusal.Is(err, refusal.NoChange):
				console.Say("%s", err)
				return nil
			case err != nil:
				return err
			case revision == "":
				return errors.New("nothing was pulled; answer y, or add --yes")
			}
			console.Say("Pulled. The library is at revision %s.", revision)
			return nil
		}))),
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	preferFlag(command, &options.Prefer)
	acceptRewriteFlag(command, &options)
	return command
}

func acceptRewriteFlag(command *cobra.Command, options *change.RemoteOptions) {
	command.Flags().BoolVar(&options.AcceptRewrite, "accept-rewrite", false,
		"go on although the server has lost commits that it had, which it then gets back")
}
