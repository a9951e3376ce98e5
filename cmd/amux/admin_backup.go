package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/gitops"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/skills"
)

func backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the library's history, the settings, the suggestions and the usage to one file",
		Args:  cobra.ExactArgs(1),
		RunE: inHome(asOwner(func(ctx context.Context, h *home.Home, args []string) error {
			lib, err := openExisting(ctx, h)
			if err != nil {
				return err
			}
			return backUp(ctx, lib, args[0])
		})),
	}
}

func backUp(ctx context.Context, lib *home.Library, file string) error {
	settings := "and the settings"
	if problem := lib.StateProblem(); problem != nil {
		if empty, err := holdsNoState(ctx, lib, file); err != nil || !empty {
			return fmt.Errorf("%s was left alone, as it may hold settings, suggestions or usage that this home no longer has; "+
				"name another file to back up the library. %w", file, problem)
		}
		lib.WarnOfState()
		settings = "and none of the lost settings"
	}
	revision, err := lib.Git.Admin().Backup(ctx, file, func(dir string) error { return lib.Store.Backup(ctx, dir) })
	if err == nil {
		console.Say("Backed up revision %s, its history %s to %s.", revision, settings, file)
	}
	return err
}

// holdsNoState reports whether a backup has no settings, suggestions or usage, or is missing or empty.
func holdsNoState(ctx context.Context, lib *home.Library, file string) (empty bool, _ error) {
	if info, err := os.Stat(file); err != nil || info.Size() == 0 {
		return true, nil //nolint:nilerr // Backup says what is wrong with the path
	}
	err := lib.Git.Admin().ReadAttached(file, func(dir string) (err error) {
		empty, err = state.BackupIsEmpty(ctx, dir)
		return err
	})
	return empty, err
}

func recoverCommand() *cobra.Command {
	var settingsOnly, accept bool
	command := &cobra.Command{
		Use:   "recover {FILE | --settings-only FILE | --accept-loss}",
		Short: "Fill a home that has no library from a backup, or mend a lost state.db",
		Args: func(command *cobra.Command, args []string) error {
			if accept {
				return cobra.ExactArgs(0)(command, args)
			}
			return cobra.ExactArgs(1)(command, args)
		},
		RunE: inHome(asOwner(func(ctx context.Context, h *home.Home, args []string) error {
			switch {
			case accept:
				return acceptLoss(ctx, h)
			case settingsOnly:
				return recoverSettings(ctx, h, args[0])
			}
			return recoverHome(ctx, h, args[0])
		})),
	}
	command.Flags().BoolVar(&settingsOnly, "settings-only", false, "bring back the backup's settings, and leave the library alone")
	command.Flags().BoolVar(&accept, "accept-loss", false, "go on without what a lost or damaged state.db held")
	command.MarkFlagsMutuallyExclusive("settings-only", "accept-loss")
	return command
}

func recoverHome(ctx context.Context, h *home.Home, source string) error {
	check := func(dir string) error { return state.CheckBackup(ctx, dir) }
	interrupted := gitops.Recovering(h.Path)
	if interrupted {
		source = "the backup of a recovery that was interrupted"
	} else if err := gitops.Recover(ctx, h.Path, source, h.Log, check); err != nil {
		return err
	}
	var lib *home.Library
	sound, err := h.OpenSoundState(ctx)
	if err == nil {
		lib, err = sound.AddLibrary(ctx)
	}
	if err != nil {
		return fmt.Errorf("the library is in place, and the next command will finish the recovery: %w", err)
	}
	status, err := lib.Git.Admin().Status(ctx, skills.Local)
	if err != nil {
		return err
	}
	console.Say("Recovered revision %s, its history and the settings from %s.", status.Main, source)
	if interrupted {
		return nil
	}
	return lib.Git.Admin().ReadAttached(source, func(dir string) error {
		if err := lib.UpgradeBackup(ctx, dir); err != nil {
			return err
		}
		return nameOutdatedSettings(ctx, lib.Store, dir)
	})
}

// recoverSettings checks the backup before it touches a damaged state.db.
func recoverSettings(ctx context.Context, h *home.Home, file string) error {
	lib, err := openExisting(ctx, h)
	if err != nil {
		return err
	}
	return lib.Git.Admin().ReadAttached(file, func(dir string) error {
		settings, err := fitSettings(ctx, lib, file, dir)
		if err != nil {
			return err
		}
		sound, err := h.OpenSoundState(ctx)
		if err != nil {
			return err
		}
		if err := sound.Store.Recover(ctx, dir); err != nil {
			return err
		}
		console.Say("Recovered the settings from %s (%d in all), and any suggestions and usage. The library is unchanged.",
			file, len(settings))
		for _, setting := range settings {
			if err := checkSetting(ctx, lib, setting); err != nil {
				console.Say("The setting %s of %s is stored but not used: %v", setting.Key, setting.Expert, err)
			}
		}
		return nameOutdatedSettings(ctx, sound.Store, dir)
	})
}

// nameOutdatedSettings names the settings of the backup in dir that a recovery has left out.
func nameOutdatedSettings(ctx context.Context, store *state.Store, dir string) error {
	outdated, err := store.NotRecovered(ctx, dir)
	for _, setting := range outdated {
		console.Say("The setting %s of %s stays as this home has it. The backup has %v.", setting.Key, setting.Expert, setting.Value)
	}
	return err
}

// checkSetting reports why an expert, which may have changed since the backup, does not accept a value.
func checkSetting(ctx context.Context, lib *home.Library, stored state.StoredSetting) error {
	ref, err := experts.SlotOwner(ctx, lib.Git, stored.Slot)
	if err != nil {
		return err
	}
	expert, err := lib.Git.Latest(ctx, ref)
	if err != nil {
		return err
	}
	declared, ok := expert.Profile.Settings[stored.Key]
	if !ok {
		return errors.New("the expert no longer declares it")
	}
	return declared.Check(stored.Value)
}

func acceptLoss(ctx context.Context, h *home.Home) error {
	sound, err := h.OpenSoundState(ctx)
	if err != nil {
		return err
	}
	if state.Loss(h.Path) == nil {
		console.Say("No loss of state.db is recorded in %s.", h.Path)
		return nil
	}
	if err := sound.Store.AcceptLoss(); err != nil {
		return err
	}
	console.Say("Accepted the loss. Settings have their defaults until you /set them, and workers must be added again.")
	return nil
}

// fitSettings moves the settings of a backup, which is unpacked in dir, to the Slots that their experts
// have in this library, and returns them. It leaves out, and names, those of an expert that was never here.
func fitSettings(ctx context.Context, lib *home.Library, file, dir string) ([]state.StoredSetting, error) {
	if err := state.CheckBackup(ctx, dir); err != nil {
		return nil, err
	}
	counterparts, lineage, err := lib.Git.Admin().Counterparts(ctx, file)
	if err != nil {
		return nil, err
	}
	err = state.EditBackup(ctx, dir, func(saved state.Settings) error {
		return experts.UpgradeSettings(ctx, saved, func() (*gitops.Lineage, error) { return lineage, nil })
	})
	if err != nil {
		return nil, err
	}
	settings, err := state.BackupSettings(ctx, dir)
	if err != nil {
		return nil, err
	}
	bySlot := map[state.Slot][]state.StoredSetting{}
	for _, setting := range settings {
		bySlot[setting.Slot] = append(bySlot[setting.Slot], setting)
	}
	var moves []state.SlotMove
	for _, expert := range counterparts {
		here, leftOut := experts.SlotsOf(expert.Here), map[string]skills.Value{}
		for _, slot := range experts.SlotsOf(expert.Saved) {
			switch {
			case slices.Contains(here, slot):
			case len(here) > 0: // the first, since a value that this home has in any other overrides it
				moves = append(moves, state.SlotMove{From: slot, To: here[0]})
			default:
				moves = append(moves, state.SlotMove{From: slot})
				for _, setting := range bySlot[slot] {
					leftOut[setting.Key] = setting.Value
				}
			}
		}
		for _, key := range slices.Sorted(maps.Keys(leftOut)) {
			console.Say("The setting %s of %s is left out, because this library does not have that expert. "+
				"If a pull brings it, recover again. The backup has %v.", key, expert.Saved.Name().Local(), leftOut[key])
		}
	}
	if err := state.EditBackup(ctx, dir, func(saved state.Settings) error { return saved.Move(ctx, moves) }); err != nil {
		return nil, err
	}
	return state.BackupSettings(ctx, dir)
}
