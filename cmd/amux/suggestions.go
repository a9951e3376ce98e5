package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/runtime/state"
	"amux/runtime/team"
)

func suggestionsCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "suggestions",
		Short: "List what people have suggested: the open ones, or with --json all",
		Args:  cobra.NoArgs,
		RunE: inHome(asOwner(withLibrary(func(ctx context.Context, h *home, _ []string) error {
			all, err := (&team.Suggestions{Pipeline: h.pipeline, Log: h.log}).All(ctx, owner(ctx))
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(all)
			}
			open := slices.DeleteFunc(all, func(one team.Suggestion) bool { return one.Status != state.SuggestionOpen })
			for _, one := range open {
				say("%s\n", bridge.English.Suggestion(one))
			}
			say("Open: %d. Published or dismissed: %d. In a chat, /take N previews a change for one, and /dismiss N closes it.", len(open), len(all)-len(open))
			return nil
		}))),
	}
	jsonFlag(command, &asJSON)
	return command
}
