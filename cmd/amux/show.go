package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/bridge/terminal"
	"amux/bridge/visible"
	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/runtime/experts"
)

func listCommand() *cobra.Command {
	var asJSON, ofSkills bool
	command := &cobra.Command{
		Use:   "list",
		Short: "List the experts, or the Skills",
		Args:  cobra.NoArgs,
		RunE: inHome(readingLibrary(func(ctx context.Context, lib *home.Library, _ []string) error {
			if ofSkills {
				return listSkills(ctx, lib, asJSON)
			}
			return listExperts(ctx, lib, asJSON)
		})),
	}
	command.Flags().BoolVar(&ofSkills, "skills", false, "list the local Skills, and the experts that use each")
	jsonFlag(command, &asJSON)
	return command
}

func listExperts(ctx context.Context, lib *home.Library, asJSON bool) error {
	all, err := lib.Catalog.Experts(ctx, console.Viewer(ctx))
	if err != nil {
		return err
	} else if asJSON {
		return console.PrintJSON(all)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, expert := range experts.ForPeople(all) {
		fmt.Fprintf(table, "%s\t%s\n", expert.Ref, visible.Text(bridge.Summary(expert)))
	}
	return table.Flush()
}

func listSkills(ctx context.Context, lib *home.Library, asJSON bool) error {
	listed, err := lib.Catalog.Skills(ctx, console.Viewer(ctx))
	switch {
	case err != nil:
		return err
	case asJSON:
		return console.PrintJSON(listed)
	case len(listed) == 0:
		fmt.Fprintln(os.Stderr, "amux:", bridge.English.NoSkills())
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, skill := range listed {
		fmt.Fprintf(table, "skills/%s\t%s %s\n",
			skill.Name, visible.Text(bridge.Brief(skill.Description)), bridge.English.UsersOf(skill))
	}
	return table.Flush()
}

func historyCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "history REF",
		Short: "List the revisions that touched an expert and its Skills, or skills/NAME",
		Args:  cobra.ExactArgs(1),
		RunE: inHome(readingLibrary(func(ctx context.Context, lib *home.Library, args []string) error {
			item, err := itemArgument(ctx, lib, args[0], true)
			if err != nil {
				return err
			}
			history, err := lib.Catalog.History(ctx, console.Viewer(ctx), item)
			if err != nil {
				return err
			}
			if asJSON {
				return console.PrintJSON(history.Versions)
			}
			for _, version := range history.Versions {
				console.Say("%s", bridge.English.Version(version))
			}
			return nil
		})),
	}
	jsonFlag(command, &asJSON)
	return command
}

func showCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show REF [N] [PATH]",
		Short:   "Print an expert or skills/NAME, or one of its files; now, or at revision N",
		Example: "  amux show reviewer\n  amux show skills/locks\n  amux show reviewer 2 profiles/reviewer/prompt.md",
		Args:    cobra.RangeArgs(1, 3),
		RunE: inHome(asOwner(readingLibrary(func(ctx context.Context, lib *home.Library, args []string) error {
			source, err := selectedSource(ctx, lib, args)
			if err != nil {
				return err
			}
			if files := source.Files; len(files) == 1 && files[0].Wanted && !console.IsTerminal(os.Stdout) { // a program gets it as it is
				data, err := files[0].Read()
				if err == nil {
					_, err = os.Stdout.Write(data)
				}
				return err
			}
			e, err := bridge.English.Source(source)
			if err != nil {
				return err
			}
			console.Say("%s", strings.TrimSuffix(e.Post.(bridge.Excerpt).Body, "\n"))
			return nil
		}))),
	}
}

// selectedSource returns what the arguments of show select.
func selectedSource(ctx context.Context, lib *home.Library, args []string) (experts.Source, error) {
	which, path := optional(args, 1), optional(args, 2)
	if len(args) == 2 && !experts.NamesRevision(which) {
		which, path = "", which
	}
	item, err := itemArgument(ctx, lib, args[0], which != "")
	if err != nil {
		return experts.Source{}, err
	}
	return lib.Catalog.Show(ctx, console.Owner(ctx), item, which, path)
}

func diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "diff REF [N [M]]",
		Short:   "Print what revision N of an expert or skills/NAME changed (default: the last), or what differs from N to M",
		Example: "  amux diff reviewer\n  amux diff reviewer 1 4",
		Args:    cobra.RangeArgs(1, 3),
		RunE: inHome(asOwner(readingLibrary(func(ctx context.Context, lib *home.Library, args []string) error {
			item, err := itemArgument(ctx, lib, args[0], true)
			if err != nil {
				return err
			}
			difference, err := lib.Catalog.Diff(ctx, console.Owner(ctx), item, optional(args, 1), optional(args, 2))
			if err != nil {
				return err
			}
			e := bridge.English.Difference(difference)
			if excerpt, ok := e.Post.(bridge.Excerpt); ok && !console.IsTerminal(os.Stdout) { // a program gets git's bytes, and git apply passes over the title
				_, err = fmt.Printf("%s\n\n%s", excerpt.Title, difference.Diff)
			} else {
				_, err = terminal.NewPrinter(os.Stdout).Show(ctx, e)
			}
			return err
		}))),
	}
}

func searchCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:               "search TEXT",
		Short:             "List the lines of the local experts that hold a text, in any letter case",
		Example:           "  amux search data race\n  amux search --json -- --force",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: inHome(asOwner(readingLibrary(func(ctx context.Context, lib *home.Library, args []string) error {
			matches, err := lib.Catalog.Search(ctx, console.Owner(ctx), strings.Join(args, " "))
			if err != nil {
				return err
			}
			e := bridge.English.Matches(matches)
			excerpt, found := e.Post.(bridge.Excerpt)
			if matches.More {
				defer fmt.Fprintln(os.Stderr, "amux:", excerpt.Title) // last, where it is seen
			}
			switch {
			case asJSON:
				return console.PrintJSON(matches.Found)
			case found:
				console.Say("%s", strings.TrimSuffix(excerpt.Body, "\n"))
			default:
				console.Say("%s", e.Text)
			}
			return nil
		}))),
	}
	jsonFlag(command, &asJSON)
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w; to search for a text that begins with a dash, put -- before it", err)
	})
	return command
}
