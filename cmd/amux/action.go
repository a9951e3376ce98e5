package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/runtime/cluster"
	"amux/skills"
)

// An action is the work of a command. The functions below wrap one in what it needs.
type action func(ctx context.Context, h *home.Home, args []string) error

// A libraryAction is the work of a command that needs the library.
type libraryAction func(ctx context.Context, lib *home.Library, args []string) error

// inHome runs do with the config read, and closes whatever it opens.
func inHome(do action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) (err error) {
		h, err := home.Open(version)
		if err != nil {
			return err
		}
		defer func() { h.WarnIfReadOnly(err) }()
		defer func() { err = errors.Join(err, h.Close()) }()
		defer h.PushInBackground()
		return do(command.Context(), h, args)
	}
}

// asOwner refuses to run do from inside an agent's Session. It is a guard rail
// for agents with a shell, and no boundary: they could unset the variable.
func asOwner(do action) action {
	return func(ctx context.Context, h *home.Home, args []string) error {
		if console.RunByAgent() {
			return errors.New("this command acts as the owner, and AMUX_SESSION_ID says that an agent is running it; " +
				"ask the owner to run it")
		}
		return do(ctx, h, args)
	}
}

// withLibrary opens the library and the state database for do.
func withLibrary(do libraryAction) action {
	return func(ctx context.Context, h *home.Home, args []string) error {
		lib, err := h.OpenLibrary(ctx)
		if err != nil {
			return err
		}
		return do(ctx, lib, args)
	}
}

// readingLibrary opens the library for a command that needs nothing from state.db, and so works when that is damaged.
func readingLibrary(do libraryAction) action {
	return func(ctx context.Context, h *home.Home, args []string) error {
		lib, err := h.OpenLibraryDespiteDamage(ctx)
		if err != nil {
			return err
		}
		lib.WarnOfState()
		return do(ctx, lib, args)
	}
}

// withRoster opens the state database, and no library, and gives do the workers.
func withRoster(do func(context.Context, cluster.Roster, []string) error) action {
	return func(ctx context.Context, h *home.Home, args []string) error {
		opened, err := h.OpenState(ctx)
		if err != nil {
			return err
		}
		opened.WarnOfState()
		return do(ctx, opened.Roster(), args)
	}
}

func refArgument(text string) (skills.Ref, error) {
	ref, err := skills.ParseRef(text)
	if err != nil {
		return ref, console.UsageError{Err: err}
	}
	return ref, nil
}

func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

func jsonFlag(command *cobra.Command, value *bool) {
	command.Flags().BoolVar(value, "json", false, "print the result as JSON")
}
