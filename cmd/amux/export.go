package main

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"amux/gitops/refusal"
	"amux/skills/interop"
)

func exportCommand() *cobra.Command {
	var update bool
	command := &cobra.Command{
		Use:   "export REF DIR",
		Short: "Write an expert and its Skills under DIR/.claude, where coding agents read them",
		Args:  cobra.ExactArgs(2),
		RunE: inHome(asOwner(readingLibrary(func(ctx context.Context, h *home, args []string) error {
			ref, err := refArgument(args[0])
			if err != nil {
				return err
			}
			files, err := h.catalog.Export(ctx, owner(ctx), ref)
			if err != nil {
				return err
			}
			dir := args[1]
			conflicts, err := interop.WriteExport(dir, ref.Name, files, update)
			if err != nil {
				return err
			} else if len(conflicts) > 0 {
				refused := refusal.New(refusal.AlreadyExists, "Nothing was exported, because these files would be lost. Move them away, or name another folder.")
				refused.Findings = conflicts
				return refused
			}
			say("Exported %s to %s.", ref, filepath.Join(dir, ".claude"))
			return nil
		}))),
	}
	command.Flags().BoolVar(&update, "update", false, "replace what an earlier export wrote, unless it has been edited since")
	return command
}
