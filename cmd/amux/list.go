package main

import (
	"context"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/bridge/terminal"
)

func listCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "list",
		Short: "List the experts",
		Args:  cobra.NoArgs,
		RunE: inHome(readingLibrary(func(ctx context.Context, h *home, _ []string) error {
			experts, err := h.catalog.Experts(ctx, viewer(ctx))
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(experts)
			}
			table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			for _, expert := range experts {
				fmt.Fprintf(table, "%s\t%s\n", expert.Ref, terminal.Visible(bridge.Summary(expert)))
			}
			return table.Flush()
		})),
	}
	jsonFlag(command, &asJSON)
	return command
}
