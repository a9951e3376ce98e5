package main

import (
	"context"
	"maps"
	"slices"

	"amux/gitops"
	"amux/runtime/state"
)

// fitSettings moves the settings of a backup, which is unpacked in dir, to the Slots that their experts
// have in this library, and returns them. It leaves out, and names, those of an expert that was never here.
func (h *home) fitSettings(ctx context.Context, file, dir string) ([]state.StoredSetting, error) {
	settings, err := state.BackupSettings(ctx, dir)
	if err != nil {
		return nil, err
	}
	counterparts, err := h.library.Admin().Counterparts(ctx, file)
	if err != nil {
		return nil, err
	}
	bySlot := map[state.Slot][]string{}
	for _, setting := range settings {
		bySlot[setting.Slot] = append(bySlot[setting.Slot], setting.Key)
	}
	var moves []state.SlotMove
	for _, expert := range counterparts {
		here, leftOut := slotsOf(expert.Here), map[string]bool{}
		for _, slot := range slotsOf(expert.Saved) {
			switch {
			case slices.Contains(here, slot):
			case len(here) > 0: // the first, since a value that this home has in any other overrides it
				moves = append(moves, state.SlotMove{From: slot, To: here[0]})
			default:
				moves = append(moves, state.SlotMove{From: slot})
				for _, key := range bySlot[slot] {
					leftOut[key] = true
				}
			}
		}
		for _, key := range slices.Sorted(maps.Keys(leftOut)) {
			say("The setting %s of %s is left out, because this library does not have that expert. If a pull brings it, recover again.",
				key, expert.Saved.Name().Local())
		}
	}
	if err := state.MoveBackupSettings(ctx, dir, moves); err != nil {
		return nil, err
	}
	return state.BackupSettings(ctx, dir)
}

func slotsOf(expert gitops.Identity) (slots []state.Slot) {
	for _, span := range expert.Spans {
		if span.Generation > 0 {
			slots = append(slots, state.Slot{Expert: span.Name.Local(), Generation: span.Generation})
		}
	}
	return slots
}
