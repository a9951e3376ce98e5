package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"amux/gitops"
	"amux/runtime/state"
	"amux/skills"
)

func backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the library's history and the experts' settings to one file",
		Args:  cobra.ExactArgs(1),
		RunE: asAdmin(func(ctx context.Context, h *home, args []string) error {
			revision, err := h.library.Backup(ctx, args[0], func(dir string) error { return h.store.Backup(ctx, dir) })
			if err == nil {
				say("Backed up revision %s, its history and the settings to %s.", revision, args[0])
			}
			return err
		}),
	}
}

func recoverCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "recover FILE",
		Short: "Fill a home that has no library from a backup",
		Args:  cobra.ExactArgs(1),
		RunE: inHome(asOwner(func(ctx context.Context, h *home, args []string) error {
			source := args[0]
			if gitops.Recovering(h.path) {
				source = "the backup of a recovery that was interrupted"
			} else if err := gitops.Recover(ctx, h.path, source, h.log, func(dir string) error { return state.CheckBackup(ctx, dir) }); err != nil {
				return err
			}
			if err := h.openLibrary(ctx); err != nil {
				return fmt.Errorf("the library is in place, and the next command will finish the recovery: %w", err)
			}
			status, err := h.library.Status(ctx, skills.Local)
			if err == nil {
				say("Recovered revision %s, its history and the settings from %s.", status.Main, source)
			}
			return err
		})),
	}
}
