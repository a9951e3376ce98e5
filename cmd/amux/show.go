package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/bridge/terminal"
	"amux/gitops"
	"amux/runtime/experts"
)

func showCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show REF [N] [PATH]",
		Short:   "Print an expert's Profile, instructions and list of files, or one file; now, or at revision N",
		Example: "  amux show local/reviewer\n  amux show local/reviewer 2 profiles/reviewer/prompt.md",
		Args:    cobra.RangeArgs(1, 3),
		RunE: inHome(asOwner(readingLibrary(func(ctx context.Context, h *home, args []string) error {
			source, err := h.source(ctx, args)
			if err != nil {
				return err
			}
			if files := source.Files; len(files) == 1 && files[0].Wanted && !isTerminal(os.Stdout) { // a program gets it as it is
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
			say("%s", strings.TrimSuffix(e.Post.(bridge.Excerpt).Body, "\n"))
			return nil
		}))),
	}
}

// source returns what the arguments of show select.
func (h *home) source(ctx context.Context, args []string) (experts.Source, error) {
	ref, err := refArgument(args[0])
	if err != nil {
		return experts.Source{}, err
	}
	which, path := optional(args, 1), optional(args, 2)
	if len(args) == 2 && !experts.NamesRevision(which) {
		which, path = "", which
	}
	return h.catalog.Show(ctx, owner(ctx), ref, which, path)
}

func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

func diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "diff REF [N [M]]",
		Short:   "Print what revision N of an expert changed (default: the last), or what differs from N to M",
		Example: "  amux diff local/reviewer\n  amux diff local/reviewer 1 4",
		Args:    cobra.RangeArgs(1, 3),
		RunE: inHome(asOwner(readingLibrary(func(ctx context.Context, h *home, args []string) error {
			ref, err := refArgument(args[0])
			if err != nil {
				return err
			}
			difference, err := h.catalog.Diff(ctx, owner(ctx), ref, optional(args, 1), optional(args, 2))
			if err != nil {
				return err
			}
			e := bridge.English.Difference(difference)
			if excerpt, ok := e.Post.(bridge.Excerpt); ok && !isTerminal(os.Stdout) { // a program gets git's bytes, and git apply passes over the title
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
		RunE: inHome(asOwner(readingLibrary(func(ctx context.Context, h *home, args []string) error {
			matches, err := h.catalog.Search(ctx, owner(ctx), strings.Join(args, " "))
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
				return printJSON(matches.Found)
			case found:
				say("%s", strings.TrimSuffix(excerpt.Body, "\n"))
			default:
				say("%s", e.Text)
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

// offerParts completes what follows REF in show and diff: the numbers of its revisions, and for show its files.
func offerParts(command *cobra.Command, args []string, typed string) (offered []string, _ cobra.ShellCompDirective) {
	offer := func(word, description string) {
		if strings.HasPrefix(word, typed) {
			offered = append(offered, cobra.CompletionWithDesc(word, terminal.Visible(description)))
		}
	}
	showing := command.Name() == "show"
	// Whatever cannot be read is not offered.
	_ = inHome(asOwner(func(ctx context.Context, h *home, _ []string) error {
		ref, err := refArgument(args[0])
		if err != nil || !gitops.Exists(h.path) || len(args) > 1 && !experts.NamesRevision(args[1]) {
			return err
		}
		if err := h.openDespiteDamage(ctx); err != nil {
			return err
		}
		if len(args) == 1 || !showing {
			history, _ := h.catalog.History(ctx, owner(ctx), ref)
			for _, version := range history.Versions {
				offer(strconv.Itoa(version.Number), version.Subject)
			}
		}
		if showing {
			source, _ := h.source(ctx, args)
			for _, file := range source.Files {
				offer(file.Path, "")
			}
		}
		return nil
	}))(command, nil)
	return offered, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
