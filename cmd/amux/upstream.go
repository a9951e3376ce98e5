package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/bridge/terminal"
	"amux/bridge/visible"
	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/turn"
)

func upstreamCommand() *cobra.Command {
	var (
		prefer      gitops.Preference
		yes, asJSON bool
	)
	command := &cobra.Command{
		Use:   "upstream [NAME]",
		Short: "List what came from a source, or merge the source's changes into an expert or skills/NAME",
		Args:  cobra.MaximumNArgs(1),
		RunE: inHome(asOwner(withLibrary(func(ctx context.Context, lib *home.Library, args []string) error {
			switch {
			case len(args) == 0 && (prefer != "" || yes):
				return console.UsageError{Err: errors.New("--prefer and --yes need the NAME of what to merge")}
			case len(args) == 0:
				return listUpstream(ctx, lib, asJSON)
			case asJSON:
				return console.UsageError{Err: errors.New("--json is for the list, and takes no NAME")}
			}
			return mergeUpstream(ctx, lib, args[0], prefer, yes)
		}))),
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	preferFlag(command, &prefer)
	jsonFlag(command, &asJSON)
	return command
}

func listUpstream(ctx context.Context, lib *home.Library, asJSON bool) error {
	rows, err := lib.Pipeline.Upstream(ctx, console.Owner(ctx), console.IsTerminal(os.Stdin))
	switch {
	case err != nil:
		return err
	case asJSON:
		return console.PrintJSON(rows)
	case len(rows) == 0:
		console.Say("%s", bridge.English.NoUpstream())
	}
	for _, row := range rows {
		fmt.Println(visible.Text(bridge.English.Upstream(row)))
	}
	return nil
}

func mergeUpstream(ctx context.Context, lib *home.Library, name string, prefer gitops.Preference, yes bool) error {
	item, err := itemArgument(ctx, lib, name, false)
	if err != nil {
		return err
	}
	merge := change.MergeUpstream(item, prefer, console.IsTerminal(os.Stdin))
	revision, err := lib.Pipeline.Offer(ctx, previewAsker(ctx, lib, yes), merge)
	switch {
	case refusal.Is(err, refusal.NoChange):
		console.Say("%s", visible.Text(err.Error()))
		return nil
	case err != nil:
		return err
	case revision == "":
		return errors.New("nothing was merged; answer y, or add --yes")
	}
	console.Say("Merged. The library is at revision %s.", revision)
	return nil
}

// previewAsker prints a preview, and then asks whether to publish it, unless yes has said so.
func previewAsker(ctx context.Context, lib *home.Library, yes bool) change.Asker {
	return lib.Pipeline.AtTerminal(console.Owner(ctx), func(preview turn.Preview) (bool, error) {
		shown := bridge.Event{Post: preview, Text: bridge.English.Preview(preview)}
		if _, err := terminal.NewPrinter(os.Stdout).Show(ctx, shown); err != nil {
			return false, err
		}
		return yes || console.Agrees(ctx, "Publish exactly this?"), nil
	})
}

func preferFlag(command *cobra.Command, prefer *gitops.Preference) {
	command.Flags().Func("prefer", "settle the lines that conflict with those of one `SIDE`: mine or theirs",
		func(typed string) (err error) {
			*prefer, err = gitops.ParsePreference(typed)
			return err
		})
}
