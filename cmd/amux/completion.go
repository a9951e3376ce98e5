package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"amux/gitops"
	"amux/skills"
)

// completeRefs has the shell offer the experts wherever a command's usage says REF.
func completeRefs(command *cobra.Command) {
	if operands := strings.Fields(command.Use)[1:]; len(operands) > 0 && operands[0] == "REF" {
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
	err := inHome(func(ctx context.Context, h *home, _ []string) error {
		refs, err := h.refs(ctx)
		for _, ref := range refs {
			if strings.HasPrefix(ref.String(), typed) {
				offered = append(offered, ref.String())
			}
		}
		return err
	})(command, nil)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return offered, cobra.ShellCompDirectiveNoFileComp
}

// refs lists the experts without starting a library, which a press of Tab should not do.
func (h *home) refs(ctx context.Context) (refs []skills.Ref, _ error) {
	if !gitops.Exists(h.path) {
		for _, unit := range skills.BuiltinPack().Units() {
			if name, ok := unit.Profile(); ok {
				refs = append(refs, skills.Ref{Namespace: skills.Builtin, Name: name})
			}
		}
		return refs, nil
	}
	if err := h.openDespiteDamage(ctx); err != nil {
		return nil, err
	}
	experts, err := h.catalog.Experts(ctx, viewer(ctx))
	for _, expert := range experts {
		refs = append(refs, expert.Ref)
	}
	return refs, err
}
