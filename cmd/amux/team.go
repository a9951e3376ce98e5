package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/runtime/state"
	"amux/runtime/team"
)

func suggestionsCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "suggestions",
		Short: "List what people have suggested: the open ones, or with --json all",
		Args:  cobra.NoArgs,
		RunE: inHome(asOwner(withLibrary(func(ctx context.Context, lib *home.Library, _ []string) error {
			all, err := (&team.Suggestions{Pipeline: lib.Pipeline, Log: lib.Log}).All(ctx, console.Owner(ctx))
			if err != nil {
				return err
			}
			if asJSON {
				return console.PrintJSON(all)
			}
			open := slices.DeleteFunc(all, func(one team.Suggestion) bool { return one.Status != state.SuggestionOpen })
			for _, one := range open {
				console.Say("%s\n", bridge.English.Suggestion(one))
			}
			console.Say("Open: %d. Published or dismissed: %d. "+
				"In a chat, /take N previews a change for one, and /dismiss N closes it.", len(open), len(all)-len(open))
			return nil
		}))),
	}
	jsonFlag(command, &asJSON)
	return command
}

func activityCommand() *cobra.Command {
	var (
		query  team.ActivityQuery
		asJSON bool
	)
	command := &cobra.Command{
		Use:   "activity [REF]",
		Short: "List what was asked in shared conversations: the beginning of each, or with --json all",
		Args:  cobra.MaximumNArgs(1),
		RunE: inHome(asOwner(withLibrary(func(ctx context.Context, lib *home.Library, args []string) (err error) {
			if len(args) > 0 {
				if query.Expert, err = refArgument(ctx, lib, args[0]); err != nil {
					return err
				}
			}
			entries, _, err := lib.Activity.Read(ctx, console.Owner(ctx), query)
			if err != nil {
				return err
			}
			if asJSON {
				return console.PrintJSON(entries)
			}
			console.Say("%s", bridge.English.Entries(entries, query.Days))
			return nil
		}))),
	}
	daysFlag(command, &query.Days)
	jsonFlag(command, &asJSON)
	return command
}
