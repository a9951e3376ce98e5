package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"amux/gitops"
	"amux/runtime/state"
)

func backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the library's history, the settings, the suggestions and the usage to one file",
		Args:  cobra.ExactArgs(1),
		RunE: inHome(asOwner(func(ctx context.Context, h *home, args []string) error {
			if err := h.openExisting(ctx); err != nil {
				return err
			}
			return h.backUp(ctx, args[0])
		})),
	}
}

// openExisting is openDespiteDamage, but refuses to start an empty library.
func (h *home) openExisting(ctx context.Context) error {
	if !gitops.Exists(h.path) {
		return fmt.Errorf("%s has no library; check AMUX_HOME, or fill it with `amux admin recover FILE`", h.path)
	}
	return h.openDespiteDamage(ctx)
}

func (h *home) backUp(ctx context.Context, file string) error {
	settings := "and the settings"
	if problem := h.stateProblem(); problem != nil {
		if empty, err := h.holdsNoState(ctx, file); err != nil || !empty {
			return fmt.Errorf("%s was left alone, as it may hold settings, suggestions or usage that this home no longer has; name another file to back up the library. %w", file, problem)
		}
		h.warnOfState()
		settings = "and none of the lost settings"
	}
	revision, err := h.library.Admin().Backup(ctx, file, func(dir string) error { return h.store.Backup(ctx, dir) })
	if err == nil {
		say("Backed up revision %s, its history %s to %s.", revision, settings, file)
	}
	return err
}

// holdsNoState reports whether a backup has no settings, suggestions or usage, as is so of a missing or empty file.
func (h *home) holdsNoState(ctx context.Context, file string) (empty bool, _ error) {
	if info, err := os.Stat(file); err != nil || info.Size() == 0 {
		return true, nil //nolint:nilerr // Backup says what is wrong with the path
	}
	err := h.library.Admin().ReadAttached(file, func(dir string) (err error) {
		empty, err = state.BackupIsEmpty(ctx, dir)
		return err
	})
	return empty, err
}
