package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/cluster"
	"amux/runtime/hub"
	"amux/runtime/tools"
	"amux/skills"
)

func adminCommand() *cobra.Command {
	command := &cobra.Command{
		Use:    "admin",
		Short:  "Inspect, mend and back up the library",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return console.UsageError{Err: errors.New("name what to do, such as status")}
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

// asAdmin runs do as the owner, on a library that exists.
func asAdmin(do libraryAction) func(*cobra.Command, []string) error {
	return inHome(asOwner(func(ctx context.Context, h *home.Home, args []string) error {
		if err := requireLibrary(h); err != nil {
			return err
		}
		return withLibrary(do)(ctx, h, args)
	}))
}

// requireLibrary refuses a home that has none. Starting an empty one would hide
// a wrong AMUX_HOME, and stand in the way of a recovery.
func requireLibrary(h *home.Home) error {
	if !gitops.Exists(h.Path) {
		return fmt.Errorf("%s has no library; check AMUX_HOME, or fill it with `amux admin recover FILE`", h.Path)
	}
	return nil
}

// openExisting opens a library that exists, even if state.db is damaged.
func openExisting(ctx context.Context, h *home.Home) (*home.Library, error) {
	if err := requireLibrary(h); err != nil {
		return nil, err
	}
	return h.OpenLibraryDespiteDamage(ctx)
}

func restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore REVISION",
		Short: "Add a commit that makes the whole library what it was at a revision",
		Args:  cobra.ExactArgs(1),
		RunE: asAdmin(func(ctx context.Context, lib *home.Library, args []string) error {
			to, err := lib.Git.Admin().Resolve(ctx, args[0])
			if err != nil {
				return err
			}
			revision, broken, err := lib.Pipeline.RestoreLibrary(ctx, console.Owner(ctx), to)
			if refusal.Is(err, refusal.NoChange) {
				console.Say("%v", err)
				return nil
			} else if err != nil {
				return err
			}
			console.Say("Restored the library to %s, as revision %s. New Sessions use it.", to.Short(), revision)
			for _, reason := range broken {
				console.Say("Warning (%s): %s", reason.Kind, reason.Message)
			}
			return nil
		}),
	}
}

func gcCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "gc",
		Short: "Repack the library, and remove old Sessions, kept workspaces, scripts' unused libraries and what killed processes left",
		Args:  cobra.NoArgs,
		RunE: asAdmin(func(ctx context.Context, lib *home.Library, _ []string) error {
			before, err := lib.Git.Admin().Status(ctx, skills.Local)
			if err != nil {
				return err
			}
			if err := lib.Git.Admin().Tidy(ctx); err != nil {
				return err
			}
			if err := removeUnusedSessions(ctx, lib); err != nil {
				return err
			}
			if caches, err := tools.RemoveUnusedCaches(lib.Path, time.Now()); err != nil {
				return err
			} else if caches > 0 {
				console.Say("Caches of libraries removed, as no script had used them for %.0f days: %d.",
					tools.CacheRetention.Hours()/24, caches)
			}
			after, err := lib.Git.Admin().Status(ctx, skills.Local)
			if err == nil {
				console.Say("The library took %s, and now takes %s.", kibibytes(before.Bytes), kibibytes(after.Bytes))
			}
			return err
		}),
	}
}

func removeUnusedSessions(ctx context.Context, lib *home.Library) error {
	local, err := lib.LocalLauncher() // which also sweeps the folders of dead agents
	if err != nil {
		return err
	}
	// With no cluster config it opens no port, and leaves word for the workers in the store.
	launcher := cluster.New(ctx, cluster.Options{Roster: cluster.Roster{Store: lib.Store}, Local: local, Log: lib.Log})
	retention := hub.Retention{Home: lib.Path, Store: lib.Store, Forget: launcher.Forget, Keep: lib.Config.SessionRetention}
	workspaces, err := retention.RemoveWorkspaces(ctx, time.Now())
	if workspaces > 0 {
		console.Say("Workspaces removed, as their Session or run had ended: %d.", workspaces)
	}
	removed, unusedErr := retention.RemoveUnused(ctx, time.Now())
	if removed > 0 {
		console.Say("Sessions removed, as they were unused for %v: %d.", retention.Keep, removed)
	}
	return errors.Join(err, unusedErr)
}

func statusCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "status",
		Short: "Show what is served, and how much room it takes",
		Args:  cobra.NoArgs,
		RunE: inHome(asOwner(func(ctx context.Context, h *home.Home, _ []string) error {
			status, err := statusOf(ctx, h)
			if err != nil {
				return err
			}
			if asJSON {
				return console.PrintJSON(status)
			}
			console.Say("amux %s in %s", status.Version, status.Home)
			if status.Local == nil {
				console.Say("There is no library yet.")
				return nil
			}
			printStatus(skills.Local, *status.Local)
			printStatus(skills.Builtin, *status.Builtin)
			console.Say("\nSessions: %d, in %s. session_retention in config.yaml removes unused ones.",
				status.Sessions.Count, kibibytes(status.Sessions.Bytes))
			return nil
		})),
	}
	jsonFlag(command, &asJSON)
	return command
}

// statusOf starts no library. It warns of a state.db that is lost or damaged.
func statusOf(ctx context.Context, h *home.Home) (home.Status, error) {
	if !gitops.Exists(h.Path) {
		if loss := h.StateLoss(); loss != nil {
			console.Warn(loss.Error())
		}
		return home.Status{Version: version, Home: h.Path}, nil
	}
	lib, err := h.OpenLibraryDespiteDamage(ctx)
	if err != nil {
		return home.Status{}, err
	}
	status, err := lib.Status(ctx)
	if err == nil {
		lib.WarnOfState()
	}
	return status, err
}

func printStatus(namespace skills.Namespace, s gitops.Status) {
	console.Say("\n%s: %s", namespace, s.Origin)
	console.Say("  main       %s", cmp.Or(s.Main, "missing"))
	if len(s.Findings) > 0 {
		console.Say("  serving    %s (last-known-good), because main fails the Contract:", cmp.Or(s.Serving, "nothing"))
	}
	for _, finding := range s.Findings {
		console.Say("             %s", finding)
	}
	console.Say("  revisions  %d\n  experts    %d\n  Skills     %d\n  on disk    %s",
		s.Revisions, s.Experts, s.Skills, kibibytes(s.Bytes))
}

func kibibytes(bytes int64) string { return fmt.Sprintf("%d KiB", (bytes+1023)/1024) }

func verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify",
		Short: "Read every object and the state database, and run the whole Contract",
		Args:  cobra.NoArgs,
		RunE: inHome(asOwner(func(ctx context.Context, h *home.Home, _ []string) error {
			lib, err := openExisting(ctx, h)
			if err != nil {
				return err
			}
			return verify(ctx, lib)
		})),
	}
}

func verify(ctx context.Context, lib *home.Library) error {
	problems, err := lib.Git.Admin().Verify(ctx)
	if err != nil {
		return err
	}
	if len(problems) > 0 {
		problems = append(problems, "For a main that fails the Contract, run `amux admin restore REVISION`. "+
			"For damage, run `amux admin recover FILE` in a new home.")
	}
	if err := lib.VerifyState(ctx); err != nil {
		problems = append(problems, err.Error())
	}
	if len(problems) == 0 {
		console.Say("The library and the state database are sound.")
		return nil
	}
	for _, problem := range problems {
		console.Say("%s", problem)
	}
	return console.ErrReported
}
