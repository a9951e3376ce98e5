package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"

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

func usageCommand() *cobra.Command {
	var (
		days   int
		asJSON bool
	)
	command := &cobra.Command{
		Use:   "usage",
		Short: "Count each expert's turns, Tasks, tokens and votes",
		Args:  cobra.NoArgs,
		RunE: inHome(asOwner(withLibrary(func(ctx context.Context, lib *home.Library, _ []string) error {
			report, err := team.Usage{Catalog: lib.Catalog, Store: lib.Store}.Read(ctx, console.Owner(ctx), days)
			if err != nil {
				return err
			}
			if asJSON {
				return console.PrintJSON(report.Experts)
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
		console.Say("No expert has been used since %s began.", report.Days[0].Date)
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
