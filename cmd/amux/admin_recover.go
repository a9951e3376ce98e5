package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"amux/gitops"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/skills"
)

func recoverCommand() *cobra.Command {
	var settingsOnly, acceptLoss bool
	command := &cobra.Command{
		Use:   "recover {FILE | --settings-only FILE | --accept-loss}",
		Short: "Fill a home that has no library from a backup, or mend a lost state.db",
		Args: func(command *cobra.Command, args []string) error {
			if acceptLoss {
				return cobra.ExactArgs(0)(command, args)
			}
			return cobra.ExactArgs(1)(command, args)
		},
		RunE: inHome(asOwner(func(ctx context.Context, h *home, args []string) error {
			switch {
			case acceptLoss:
				return h.acceptLoss(ctx)
			case settingsOnly:
				return h.recoverSettings(ctx, args[0])
			}
			return h.recoverHome(ctx, args[0])
		})),
	}
	command.Flags().BoolVar(&settingsOnly, "settings-only", false, "bring back the backup's settings, and leave the library alone")
	command.Flags().BoolVar(&acceptLoss, "accept-loss", false, "go on without what a lost or damaged state.db held")
	command.MarkFlagsMutuallyExclusive("settings-only", "accept-loss")
	return command
}

func (h *home) recoverHome(ctx context.Context, source string) error {
	interrupted := gitops.Recovering(h.path)
	if interrupted {
		source = "the backup of a recovery that was interrupted"
	} else if err := gitops.Recover(ctx, h.path, source, h.log, func(dir string) error { return state.CheckBackup(ctx, dir) }); err != nil {
		return err
	}
	err := h.openSoundStore(ctx)
	if err == nil {
		err = h.openPipeline(ctx)
	}
	if err != nil {
		return fmt.Errorf("the library is in place, and the next command will finish the recovery: %w", err)
	}
	status, err := h.library.Admin().Status(ctx, skills.Local)
	if err != nil {
		return err
	}
	say("Recovered revision %s, its history and the settings from %s.", status.Main, source)
	if interrupted {
		return nil
	}
	return h.library.Admin().ReadAttached(source, func(dir string) error { return h.nameOutdatedSettings(ctx, dir) })
}

// recoverSettings checks the backup before it touches a damaged state.db.
func (h *home) recoverSettings(ctx context.Context, file string) error {
	if err := h.openExisting(ctx); err != nil {
		return err
	}
	return h.library.Admin().ReadAttached(file, func(dir string) error {
		settings, err := h.fitSettings(ctx, file, dir)
		if err != nil {
			return err
		}
		if err := h.openSoundStore(ctx); err != nil {
			return err
		}
		if err := h.store.Recover(ctx, dir); err != nil {
			return err
		}
		say("Recovered the settings from %s (%d in all), and any suggestions and usage. The library is unchanged.", file, len(settings))
		for _, setting := range settings {
			if err := h.checkSetting(ctx, setting); err != nil {
				say("The setting %s of %s is stored but not used: %v", setting.Key, setting.Expert, err)
			}
		}
		return h.nameOutdatedSettings(ctx, dir)
	})
}

// nameOutdatedSettings names the settings of the backup in dir that a recovery has left out.
func (h *home) nameOutdatedSettings(ctx context.Context, dir string) error {
	outdated, err := h.store.NotRecovered(ctx, dir)
	for _, setting := range outdated {
		say("The setting %s of %s stays as this home has it. The backup has %v.", setting.Key, setting.Expert, setting.Value)
	}
	return err
}

// checkSetting reports why an expert, which may have changed since the backup, does not accept a value.
func (h *home) checkSetting(ctx context.Context, stored state.StoredSetting) error {
	ref, err := experts.SlotOwner(ctx, h.library, stored.Slot)
	if err != nil {
		return err
	}
	expert, err := h.library.Latest(ctx, ref)
	if err != nil {
		return err
	}
	declared, ok := expert.Profile.Settings[stored.Key]
	if !ok {
		return errors.New("the expert no longer declares it")
	}
	return declared.Check(stored.Value)
}

func (h *home) acceptLoss(ctx context.Context) error {
	if err := h.openSoundStore(ctx); err != nil {
		return err
	}
	if state.Loss(h.path) == nil {
		say("No loss of state.db is recorded in %s.", h.path)
		return nil
	}
	if err := h.store.AcceptLoss(); err != nil {
		return err
	}
	say("Accepted the loss. Settings have their defaults until you /set them, and workers must be added again.")
	return nil
}
