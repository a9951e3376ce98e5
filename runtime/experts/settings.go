package experts

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

// A Setting is one that an expert declares, with the value that it has.
type Setting struct {
	skills.Setting

	Key    string
	Value  *skills.Value // nil if it has none
	Stored bool          // the owner set it; otherwise Value is the default
}

// Settings reads and writes the settings of one home's experts.
type Settings struct {
	library *gitops.Library
	store   *state.Store
	// refuseKeys is the pipeline's check. A value reaches every member's turn, as a prompt does.
	refuseKeys func(what, text string) error
}

// NewSettings returns the Settings of a home. refuseKeys is the check for keys that every change passes.
func NewSettings(library *gitops.Library, store *state.Store, refuseKeys func(what, text string) error) *Settings {
	return &Settings{library, store, refuseKeys}
}

// List returns an expert's settings to its owner, sorted by key.
func (s *Settings) List(ctx context.Context, caller turn.Caller, expert skills.Ref) ([]Setting, error) {
	if err := caller.Authorize(); err != nil {
		return nil, err
	}
	snapshot, err := Visible(ctx, s.library, caller, expert)
	if err != nil {
		return nil, err
	}
	return s.of(ctx, snapshot)
}

// of ignores a stored value that this revision of the expert does not accept.
func (s *Settings) of(ctx context.Context, expert *gitops.Snapshot) (settings []Setting, err error) {
	declared := expert.Profile.Settings
	if len(declared) == 0 {
		return nil, nil
	}
	values, err := StoredValues(ctx, s.library, s.store, PublishedRef(expert.Ref), expert.Revision)
	for _, key := range slices.Sorted(maps.Keys(declared)) {
		setting := Setting{Setting: declared[key], Key: key, Value: declared[key].Default}
		if value, ok := values[key]; ok && setting.Check(value) == nil {
			setting.Value, setting.Stored = &value, true
		}
		settings = append(settings, setting)
	}
	return settings, err
}

// Values returns what an expert's agent is given: nil if it declares no setting.
func (s *Settings) Values(ctx context.Context, expert *gitops.Snapshot) (map[string]skills.Value, error) {
	settings, err := s.of(ctx, expert)
	if settings == nil || err != nil {
		return nil, err
	}
	values := map[string]skills.Value{}
	for _, setting := range settings {
		if setting.Value != nil {
			values[setting.Key] = *setting.Value
		} else if setting.Required {
			return nil, refusal.New(refusal.InvalidRequest,
				"%s cannot run until its setting %s has a value. An owner can send /set %[1]s %[2]s VALUE.",
				PublishedRef(expert.Ref), setting.Key)
		}
	}
	return values, nil
}

// maxValue bounds a stored value, since each is put in the expert's instructions.
const maxValue = 16 << 10

// Set stores the value that an owner typed.
func (s *Settings) Set(ctx context.Context, caller turn.Caller, expert skills.Ref, key, text string) error {
	return s.withSetting(ctx, caller, expert, key, func(setting skills.Setting, slots []state.Slot) error {
		if len(text) > maxValue {
			return refusal.New(refusal.TooLarge,
				"A value holds %d KiB at most. Put longer text in the expert's instructions or a Skill.", maxValue>>10)
		}
		// With its name, as the expert is given it, so that a value of no known shape counts under a name such as api_key.
		if err := s.refuseKeys("That value", key+": "+text); err != nil {
			return err
		}
		value, err := setting.Parse(text)
		if err != nil {
			return refusal.New(refusal.InvalidRequest, "%s was not changed: %v.", key, err)
		}
		return s.store.Settings().Set(ctx, slots, key, &value)
	})
}

// Unset removes a stored value, so that the default applies.
func (s *Settings) Unset(ctx context.Context, caller turn.Caller, expert skills.Ref, key string) error {
	return s.withSetting(ctx, caller, expert, key, func(_ skills.Setting, slots []state.Slot) error {
		return s.store.Settings().Set(ctx, slots, key, nil)
	})
}

// withSetting holds the publish lock, so that no revision can land between
// checking a value and storing it.
func (s *Settings) withSetting(
	ctx context.Context, caller turn.Caller, expert skills.Ref, key string, change func(skills.Setting, []state.Slot) error,
) error {
	if err := caller.Authorize(); err != nil {
		return err
	}
	return s.library.Locked(ctx, func() error {
		snapshot, err := Visible(ctx, s.library, caller, expert)
		if err != nil {
			return err
		}
		slots, err := settingSlots(ctx, s.library, expert, snapshot.Revision)
		if err != nil {
			return err
		}
		declared := snapshot.Profile.Settings
		if setting, ok := declared[key]; ok {
			return change(setting, slots)
		} else if len(declared) == 0 {
			return refusal.New(refusal.NotFound, "%s has no settings. Declare them in its profile.yaml first.", expert)
		}
		return refusal.New(refusal.NotFound,
			"%s has no setting %q. Use one of %s.", expert, key, strings.Join(slices.Sorted(maps.Keys(declared)), ", "))
	})
}

// settingSlots returns where the settings are of the expert that ref names at a revision, oldest first.
// No revision means now, or a change that has only been previewed.
func settingSlots(ctx context.Context, library *gitops.Library, ref skills.Ref, revision gitops.Revision) ([]state.Slot, error) {
	first := []state.Slot{{Expert: ref, Generation: 1}}
	if ref.Namespace != skills.Local {
		return first, nil
	}
	lineage, err := currentLineage(ctx, library)
	if err != nil {
		return nil, err
	}
	id := lineage.At(ref.Name, revision)
	if !id.Known() {
		return first, nil
	}
	if revision == "" && (id.Retired() || id.Name() != ref.Name) { // a new expert, which would reuse the name
		return nil, nil
	}
	return SlotsOf(id), nil
}

// SlotsOf returns where the settings of a local expert are, oldest first.
func SlotsOf(id gitops.Identity) (slots []state.Slot) {
	for _, span := range id.Spans {
		slots = append(slots, state.Slot{Expert: span.Name.Local(), Generation: span.Generation})
	}
	return slots
}

// UpgradeSettings moves the values that an earlier release stored to the generation that their expert has now,
// so that a later expert of the same name does not get them.
func UpgradeSettings(ctx context.Context, settings state.Settings, lineage func() (*gitops.Lineage, error)) error {
	return settings.Upgrade(ctx, func() (moves []state.SlotMove, _ error) {
		history, err := lineage()
		if err != nil {
			return nil, err
		}
		for _, r := range history.Renumberings() {
			moves = append(moves, state.SlotMove{
				From: state.Slot{Expert: r.Name.Local(), Generation: r.From},
				To:   state.Slot{Expert: r.Name.Local(), Generation: r.To},
			})
		}
		return moves, nil
	})
}

// StoredValues returns, by key, the values that are stored for the expert that ref names at a revision.
func StoredValues(
	ctx context.Context, library *gitops.Library, store *state.Store, ref skills.Ref, revision gitops.Revision,
) (map[string]skills.Value, error) {
	slots, err := settingSlots(ctx, library, ref, revision)
	if err != nil {
		return nil, err
	}
	return store.Settings().In(ctx, slots)
}

// SlotOwner returns today's name of the expert whose settings a Slot holds. It fails if that one is retired.
func SlotOwner(ctx context.Context, library *gitops.Library, slot state.Slot) (skills.Ref, error) {
	if slot.Expert.Namespace != skills.Local {
		return slot.Expert, nil
	}
	lineage, err := currentLineage(ctx, library)
	if err != nil {
		return slot.Expert, err
	}
	switch id := lineage.Generation(slot.Expert.Name, slot.Generation); {
	case id.Retired():
		return slot.Expert, errors.New("the expert has been retired")
	case id.Known():
		return id.Name().Local(), nil
	}
	return slot.Expert, nil
}
