package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/cluster"
	"amux/runtime/hub"
	"amux/skills"
)

func adminCommand() *cobra.Command {
	command := &cobra.Command{
		Use:    "admin",
		Short:  "Inspect, mend and back up the library",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usageError{errors.New("name what to do, such as status")}
		},
	}
	command.AddCommand(
		backupCommand(),
		gcCommand(),
		recoverCommand(),
		rehearseCommand(),
		restoreCommand(),
		statusCommand(),
		verifyCommand(),
	)
	return command
}

// asAdmin runs do as the owner, on a library that exists. Starting an empty one
// would hide a wrong AMUX_HOME, and stand in the way of a recovery.
func asAdmin(do action) func(*cobra.Command, []string) error {
	return inHome(asOwner(func(ctx context.Context, h *home, args []string) error {
		if !gitops.Exists(h.path) {
			return fmt.Errorf("%s has no library; check AMUX_HOME, or fill it with `amux admin recover FILE`", h.path)
		}
		return withLibrary(do)(ctx, h, args)
	}))
}

func restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore REVISION",
		Short: "Add a commit that makes the whole library what it was at a revision",
		Args:  cobra.ExactArgs(1),
		RunE: asAdmin(func(ctx context.Context, h *home, args []string) error {
			to, err := h.library.Admin().Resolve(ctx, args[0])
			if err != nil {
				return err
			}
			revision, broken, err := h.pipeline.RestoreLibrary(ctx, owner(ctx), to)
			if refusal.Is(err, refusal.NoChange) {
				say("%v", err)
				return nil
			} else if err != nil {
				return err
			}
			say("Restored the library to %s, as revision %s. New Sessions use it.", to.Short(), revision)
			for _, reason := range broken {
				say("Warning (%s): %s", reason.Kind, reason.Message)
			}
			return nil
		}),
	}
}

func gcCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "gc",
		Short: "Repack the library, and remove old Sessions, kept workspaces and what killed processes left",
		Args:  cobra.NoArgs,
		RunE: asAdmin(func(ctx context.Context, h *home, _ []string) error {
			before, err := h.library.Admin().Status(ctx, skills.Local)
			if err != nil {
				return err
			}
			if err := h.library.Admin().Tidy(ctx); err != nil {
				return err
			}
			if err := h.removeUnusedSessions(ctx); err != nil {
				return err
			}
			after, err := h.library.Admin().Status(ctx, skills.Local)
			if err == nil {
				say("The library took %s, and now takes %s.", kibibytes(before.Bytes), kibibytes(after.Bytes))
			}
			return err
		}),
	}
}

func (h *home) removeUnusedSessions(ctx context.Context) error {
	local, err := h.localLauncher() // which also sweeps the folders of dead agents
	if err != nil {
		return err
	}
	// With no cluster config it opens no port, and leaves word for the workers in the store.
	launcher := cluster.New(ctx, cluster.Options{Roster: cluster.Roster{Store: h.store}, Local: local, Log: h.log})
	retention := hub.Retention{Home: h.path, Store: h.store, Forget: launcher.Forget, Keep: h.config.SessionRetention}
	workspaces, err := retention.RemoveWorkspaces(ctx, time.Now())
	if workspaces > 0 {
		say("Workspaces removed, as their Session or run had ended: %d.", workspaces)
	}
	removed, unusedErr := retention.RemoveUnused(ctx, time.Now())
	if removed > 0 {
		say("Sessions removed, as they were unused for %v: %d.", retention.Keep, removed)
	}
	return errors.Join(err, unusedErr)
}
