package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/bridge/visible"
	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/runtime/team"
)

func usageCommand() *cobra.Command {
	var (
		by     string
		days   int
		asJSON bool
	)
	reports := map[string]func(context.Context, team.Usage, int) (usageTable, error){
		"expert": usageByExpert, "skill": usageBySkill, "person": usageByPerson,
	}
	command := &cobra.Command{
		Use:   "usage",
		Short: "Count turns, Tasks, tokens, cost and votes, by expert, Skill or person",
		Args:  cobra.NoArgs,
		RunE: inHome(asOwner(withLibrary(func(ctx context.Context, lib *home.Library, _ []string) error {
			report, ok := reports[strings.ToLower(by)]
			if !ok {
				return console.UsageError{Err: fmt.Errorf("--by is expert, skill or person, not %q", by)}
			}
			table, err := report(ctx, lib.Usage, days)
			switch {
			case err != nil:
				return err
			case asJSON:
				return console.PrintJSON(table.data)
			case len(table.rows) == 0:
				console.Say("%s Days covered, up to today: %d.", table.ifEmpty, days)
				return nil
			}
			return table.print()
		}))),
	}
	command.Flags().StringVar(&by, "by", "expert", "give a row to each `KIND`: expert, skill or person")
	_ = command.RegisterFlagCompletionFunc("by", // it fails only for a flag that does not exist
		cobra.FixedCompletions([]string{"expert", "skill", "person"}, cobra.ShellCompDirectiveNoFileComp))
	daysFlag(command, &days)
	jsonFlag(command, &asJSON)
	return command
}

func daysFlag(command *cobra.Command, days *int) {
	command.Flags().IntVar(days, "days", team.DefaultDays, "cover the last `N` days, including today")
}

// A usageTable is one report, for programs and for people.
type usageTable struct {
	data    any
	header  string
	rows    [][]any
	below   []string
	ifEmpty string
}

const (
	spendingHeader = "TOKENS IN\tCACHED\tTOKENS OUT\tCOST"
	noExpertUsed   = "No expert has been used."
)

func spendingCells(s team.Spending) []any {
	return []any{
		bridge.Tokens(s.InputTokens, s.Partial), bridge.Tokens(s.CachedTokens, s.Partial),
		bridge.Tokens(s.OutputTokens, s.Partial), bridge.Cost(s),
	}
}

func usageByExpert(ctx context.Context, usage team.Usage, days int) (usageTable, error) {
	report, err := usage.ByExpert(ctx, console.Owner(ctx), days)
	table := usageTable{
		data: report.Experts, header: "EXPERT\tTURNS\tTASKS\t" + spendingHeader + "\tUP\tDOWN",
		below: bridge.English.Chart(report.Days), ifEmpty: noExpertUsed,
	}
	for _, t := range report.Experts {
		row := append([]any{bridge.English.UsedExpert(t), t.Turns, t.Tasks}, spendingCells(t.Spending)...)
		table.rows = append(table.rows, append(row, t.Up, t.Down))
	}
	return table, err
}

func usageByPerson(ctx context.Context, usage team.Usage, days int) (usageTable, error) {
	people, err := usage.ByPerson(ctx, console.Owner(ctx), days)
	table := usageTable{data: people, header: "PERSON\tTURNS\tTASKS\t" + spendingHeader, ifEmpty: noExpertUsed}
	for _, t := range people {
		table.rows = append(table.rows, append([]any{bridge.English.Person(t), t.Turns, t.Tasks}, spendingCells(t.Spending)...))
	}
	return table, err
}

func usageBySkill(ctx context.Context, usage team.Usage, days int) (usageTable, error) {
	loaded, err := usage.BySkill(ctx, console.Owner(ctx), days)
	table := usageTable{data: loaded, header: "SKILL\tLOADS\tEXPERTS", ifEmpty: "No Skill has been loaded."}
	for _, t := range loaded {
		table.rows = append(table.rows, []any{t.Skill, t.Loads, bridge.Loaders(t)})
	}
	return table, err
}

func (t usageTable) print() error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, t.header)
	for _, row := range t.rows {
		var cells []string
		for _, cell := range row {
			cells = append(cells, visible.Text(fmt.Sprint(cell)))
		}
		fmt.Fprintln(out, strings.Join(cells, "\t"))
	}
	for _, line := range t.below {
		fmt.Fprintln(out, line)
	}
	return out.Flush()
}
