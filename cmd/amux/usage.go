package main

import (
	"context"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/runtime/team"
)

func usageCommand() *cobra.Command {
	var (
		days   int
		asJSON bool
	)
	command := &cobra.Command{
		Use:   "usage",
		Short: "Count each expert's turns, Tasks, tokens and votes",
		Args:  cobra.NoArgs,
		RunE: inHome(asOwner(withLibrary(func(ctx context.Context, h *home, _ []string) error {
			report, err := team.Usage{Catalog: h.catalog, Store: h.store}.Read(ctx, owner(ctx), days)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(report.Experts)
			}
			return printUsage(report)
		}))),
	}
	command.Flags().IntVar(&days, "days", team.DefaultUsageDays, "cover the last `N` days, including today")
	jsonFlag(command, &asJSON)
	return command
}

func printUsage(report team.UsageReport) error {
	if len(report.Experts) == 0 {
		say("No expert has been used since %s began.", report.Days[0].Date)
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "EXPERT\tTURNS\tTASKS\tTOKENS IN\tTOKENS OUT\tUP\tDOWN")
	for _, t := range report.Experts {
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\t%s\t%d\t%d\n",
			t.Expert, t.Turns, t.Tasks, bridge.Tokens(t.InputTokens, t.Partial), bridge.Tokens(t.OutputTokens, t.Partial), t.Up, t.Down)
	}
	for _, line := range bridge.English.Chart(report.Days) {
		fmt.Fprintln(table, line)
	}
	return table.Flush()
}
