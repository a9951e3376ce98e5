package main

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"amux/bridge/visible"
	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/gitops"
	"amux/runtime/experts"
)

// completeRefs has the shell offer the experts wherever a command's usage says REF.
func completeRefs(command *cobra.Command) {
	if operands := strings.Fields(command.Use)[1:]; len(operands) > 0 && strings.Trim(operands[0], "[]") == "REF" {
		command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 && len(args) < len(operands) && strings.HasPrefix(operands[1], "[N") {
				return offerParts(command, args, typed)
			} else if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return offerRefs(command, args, typed)
		}
	}
	if command.Flag("profile") != nil {
		_ = command.RegisterFlagCompletionFunc("profile", offerRefs) // fails only without the flag
	}
	for _, child := range command.Commands() {
		completeRefs(child)
	}
}

func offerRefs(command *cobra.Command, _ []string, typed string) (offered []string, _ cobra.ShellCompDirective) {
	err := inHome(func(ctx context.Context, h *home.Home, _ []string) error {
		listing, err := h.List(ctx, console.Viewer(ctx))
		if err == nil {
			offered = listing.Complete(command.Name(), typed)
		}
		return err
	})(command, nil)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return offered, cobra.ShellCompDirectiveNoFileComp
}

// offerParts completes what follows REF in show and diff: the numbers of its revisions, and for show its files.
func offerParts(command *cobra.Command, args []string, typed string) (offered []string, _ cobra.ShellCompDirective) {
	offer := func(word, description string) {
		if strings.HasPrefix(word, typed) {
			offered = append(offered, cobra.CompletionWithDesc(word, visible.Text(description)))
		}
	}
	showing := command.Name() == "show"
	// Whatever cannot be read is not offered.
	_ = inHome(asOwner(func(ctx context.Context, h *home.Home, _ []string) error {
		if !gitops.Exists(h.Path) || len(args) > 1 && !experts.NamesRevision(args[1]) {
			return nil
		}
		lib, err := h.OpenLibraryDespiteDamage(ctx)
		if err != nil {
			return err
		}
		item, err := itemArgument(ctx, lib, args[0], true)
		if err != nil {
			return err
		}
		if len(args) == 1 || !showing {
			history, _ := lib.Catalog.History(ctx, console.Owner(ctx), item)
			for _, version := range history.Versions {
				offer(strconv.Itoa(version.Number), version.Subject)
			}
		}
		if showing {
			source, _ := selectedSource(ctx, lib, args)
			for _, file := range source.Files {
				offer(file.Path, "")
			}
		}
		return nil
	}))(command, nil)
	return offered, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
