package main

import (
	"context"

	"github.com/spf13/cobra"

	"amux/bridge"
)

func historyCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "history REF",
		Short: "List the revisions that touched an expert or its Skills",
		Args:  cobra.ExactArgs(1),
		RunE: inHome(readingLibrary(func(ctx context.Context, h *home, args []string) error {
			ref, err := refArgument(args[0])
			if err != nil {
				return err
			}
			history, err := h.catalog.History(ctx, viewer(ctx), ref)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(history.Versions)
			}
			for _, version := range history.Versions {
				say("%s", bridge.English.Version(version))
			}
			return nil
		})),
	}
	jsonFlag(command, &asJSON)
	return command
}
