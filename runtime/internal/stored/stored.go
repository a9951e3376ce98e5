// Package stored finds an expert's settings in state.db. They stay under the name that it had when
// they were set, and are found through its history. So a rename moves nothing, and a crash, a pull
// or an older backup cannot part an expert from its settings.
package stored

import (
	"context"

	"amux/gitops"
	"amux/runtime/internal/access"
	"amux/runtime/state"
	"amux/skills"
)

// Slots returns where the settings are of the expert that ref names at a revision, oldest first.
// No revision means now, or a change that has only been previewed.
func Slots(ctx context.Context, library *gitops.Library, ref skills.Ref, revision gitops.Revision) ([]state.Slot, error) {
	first := []state.Slot{{Expert: ref, Generation: 1}}
	if ref.Namespace != skills.Local {
		return first, nil
	}
	id, err := access.Identify(ctx, library, ref.Name, revision)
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

// Values returns what is stored in those Slots, by key.
func Values(ctx context.Context, library *gitops.Library, store *state.Store, ref skills.Ref, revision gitops.Revision) (map[string]skills.Value, error) {
	slots, err := Slots(ctx, library, ref, revision)
	if err != nil {
		return nil, err
	}
	return store.SettingsIn(ctx, slots)
}
