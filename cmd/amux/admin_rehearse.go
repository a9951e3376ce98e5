package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/bridge/terminal"
	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

func rehearseCommand() *cobra.Command {
	var (
		yes  bool
		tree string
	)
	command := &cobra.Command{
		Use:   "rehearse REF PATCH",
		Short: "Try an incompatible change on a copy of the home, and publish it if you accept",
		Args:  cobra.ExactArgs(2),
		RunE: asAdmin(func(ctx context.Context, lib *home.Library, args []string) (err error) {
			r := &rehearsal{}
			if r.target, err = refArgument(ctx, lib, args[0]); err != nil {
				return err
			}
			if r.patch, err = bridge.ReadPatch(args[1]); err != nil {
				return err
			}
			if err := onCopy(ctx, lib, r.try); err != nil {
				return err
			}
			if err := r.print(ctx); err != nil {
				return err
			}
			if !yes && tree == "" {
				yes = console.Agrees(ctx, "Publish exactly this?")
			}
			if !yes && tree != string(r.preview.Tree) {
				return fmt.Errorf("nothing was published; to accept exactly this, add --accept %s", r.preview.Tree)
			}
			return r.publish(ctx, lib)
		}),
	}
	command.Flags().StringVar(&tree, "accept", "", "publish without asking, if the result is this `TREE`")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "publish without asking, whatever the result")
	command.MarkFlagsMutuallyExclusive("accept", "yes")
	return command
}

// onCopy runs work on a throw-away home that has this one's library, settings and config.
func onCopy(ctx context.Context, lib *home.Library, work func(context.Context, *home.Library) error) (err error) {
	dir, err := os.MkdirTemp("", "amux-rehearsal-")
	if err != nil {
		return err
	}
	twin := &home.Home{Path: dir, Config: lib.Config, Log: lib.Log, Version: version}
	defer func() { err = errors.Join(err, twin.Close(), os.RemoveAll(dir)) }()
	backup := filepath.Join(dir, "backup")
	if _, err := lib.Git.Admin().Backup(ctx, backup, func(dir string) error { return lib.Store.Backup(ctx, dir) }); err != nil {
		return err
	}
	if err := gitops.Recover(ctx, dir, backup, lib.Log, func(dir string) error { return state.CheckBackup(ctx, dir) }); err != nil {
		return err
	}
	copied, err := twin.OpenLibrary(ctx)
	if err != nil {
		return err
	}
	return work(ctx, copied)
}

// A rehearsal is one change, and what came of it on the copy.
type rehearsal struct {
	target skills.Ref
	patch  string

	preview  turn.Preview
	reasons  []refusal.Reason
	settings []string
}

func (r *rehearsal) try(ctx context.Context, twin *home.Library) error {
	accept := func(preview turn.Preview, reasons []refusal.Reason) (bool, error) {
		r.preview, r.reasons = preview, reasons
		return true, nil
	}
	_, err := twin.Pipeline.Override(ctx, console.Owner(ctx), r.target, r.patch, accept)
	if err != nil {
		return err
	}
	settings, err := twin.Settings.List(ctx, console.Owner(ctx), r.target)
	for _, setting := range settings {
		r.settings = append(r.settings, "Afterwards, "+bridge.English.Setting(setting))
	}
	return err
}

func (r *rehearsal) print(ctx context.Context) error {
	above := []string{fmt.Sprintf("On a copy of the home, this change to %s gave the tree %s.", r.target, r.preview.Tree)}
	for _, warning := range r.preview.Warnings {
		above = append(above, bridge.English.Warning(warning))
	}
	below := []string{"It breaks nothing."}
	if len(r.reasons) > 0 {
		below = []string{"It breaks:"}
	}
	for _, reason := range r.reasons {
		below = append(below, bridge.Reason(reason))
	}
	text, footer := strings.Join(above, "\n"), strings.Join(append(below, r.settings...), "\n")
	_, err := terminal.NewPrinter(os.Stdout).Show(ctx, bridge.Event{Post: r.preview, Text: text, Footer: footer})
	return err
}

func (r *rehearsal) publish(ctx context.Context, lib *home.Library) error {
	accept := func(preview turn.Preview, reasons []refusal.Reason) (bool, error) {
		return preview.Tree == r.preview.Tree && slices.Equal(reasons, r.reasons), nil
	}
	revision, err := lib.Pipeline.Override(ctx, console.Owner(ctx), r.target, r.patch, accept)
	if err != nil {
		return err
	} else if revision == "" {
		return errors.New("the library has changed since the rehearsal, so nothing was published; rehearse again")
	}
	console.Say("Published %s as revision %s.", r.target, revision)
	return nil
}
