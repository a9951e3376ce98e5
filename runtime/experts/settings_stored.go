package experts

import (
	"context"

	"amux/gitops"
	"amux/runtime/state"
	"amux/skills"
)

// SettingSlots returns where the settings are of the expert that ref names at a revision, oldest first.
// No revision means now, or a change that has only been previewed.
func SettingSlots(ctx context.Context, library *gitops.Library, ref skills.Ref, revision gitops.Revision) ([]state.Slot, error) {
	first := []state.Slot{{Expert: ref, Generation: 1}}
	if ref.Namespace != skills.Local {
		return first, nil
	}
	id, err := Identify(ctx, library, ref.Name, revision)
	if err != nil || !id.Known() {
		return first, err
	}
	if revision == "" && (id.Retired() || id.Name() != ref.Name) { // a new expert, which would reuse the name
		return nil, nil
	}
	var slots []state.Slot
	for _, span := range id.Spans {
		if span.Generation > 0 {
			slots = append(slots, state.Slot{Expert: span.Name.Local(), Generation: span.Generation})
		}
	}
	return slots, nil
}

// StoredValues returns what is stored in those Slots, by key.
func StoredValues(ctx context.Context, library *gitops.Library, store *state.Store, ref skills.Ref, revision gitops.Revision) (map[string]skills.Value, error) {
	slots, err := SettingSlots(ctx, library, ref, revision)
	if err != nil {
		return nil, err
	}
	return store.Settings().In(ctx, slots)
}
