package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/gitops/refusal"
	"amux/runtime/cluster"
	"amux/runtime/experts"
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
		defer h.FinishPushing()
		defer func() { err = errors.Join(err, h.Close()) }()
		if command.Name() != "push" && !console.RunByAgent() { // a push says how things stand now
			h.TellOfFailedPush()
		}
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

// refArgument reads an expert, by its plain name or in full.
func refArgument(ctx context.Context, lib *home.Library, text string) (skills.Ref, error) {
	ref, err := lib.Catalog.Resolve(ctx, text)
	return ref, asUsage(err)
}

// itemArgument reads an expert or skills/NAME. inPast says that the command reads its history.
func itemArgument(ctx context.Context, lib *home.Library, text string, inPast bool) (experts.Item, error) {
	item, err := lib.Catalog.ResolveItem(ctx, text, inPast)
	return item, asUsage(err)
}

// profileFlag reads the value of --profile, which may be empty.
func profileFlag(ctx context.Context, lib *home.Library, text string) (skills.Ref, error) {
	if text == "" {
		return skills.Ref{}, nil
	}
	return refArgument(ctx, lib, text)
}

// asUsage turns the refusal of a malformed argument into bad usage.
func asUsage(err error) error {
	if refusal.Is(err, refusal.InvalidRequest) {
		return console.UsageError{Err: err}
	}
	return err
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
