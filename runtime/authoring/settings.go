package authoring

import (
	"context"
	"maps"
	"slices"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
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

// visible returns an expert as it is now, if the caller may see it.
func (e *Editor) visible(ctx context.Context, caller turn.Caller, expert skills.Ref) (*gitops.Snapshot, error) {
	view, err := e.library.Current(ctx, expert.Namespace)
	if err != nil {
		return nil, err
	}
	snapshot, err := view.Snapshot(expert)
	if err != nil {
		return nil, err
	}
	return snapshot, caller.MaySee(snapshot.Labels)
}

// Settings lists an expert's settings for its owner, by key.
func (e *Editor) Settings(ctx context.Context, caller turn.Caller, expert skills.Ref) ([]Setting, error) {
	if err := caller.Authorize(); err != nil {
		return nil, err
	}
	snapshot, err := e.visible(ctx, caller, expert)
	if err != nil {
		return nil, err
	}
	return e.settingsOf(ctx, snapshot)
}

// settingsOf passes over a stored value that this revision of the expert does not accept.
func (e *Editor) settingsOf(ctx context.Context, expert *gitops.Snapshot) (settings []Setting, err error) {
	declared := expert.Profile.Settings
	if len(declared) == 0 {
		return nil, nil
	}
	stored, err := e.store.Settings(ctx, published(expert.Ref))
	for _, key := range slices.Sorted(maps.Keys(declared)) {
		setting := Setting{Setting: declared[key], Key: key, Value: declared[key].Default}
		if value, ok := stored[key]; ok && setting.Check(value) == nil {
			setting.Value, setting.Stored = &value, true
		}
		settings = append(settings, setting)
	}
	return settings, err
}

// Values returns what an expert's agent is given: nil if it declares no setting.
func (e *Editor) Values(ctx context.Context, expert *gitops.Snapshot) (map[string]skills.Value, error) {
	settings, err := e.settingsOf(ctx, expert)
	if settings == nil || err != nil {
		return nil, err
	}
	values := map[string]skills.Value{}
	for _, setting := range settings {
		if setting.Value != nil {
			values[setting.Key] = *setting.Value
		} else if setting.Required {
			return nil, refusal.New(refusal.InvalidRequest, "%s cannot run until its setting %s has a value. An owner can send /set %[1]s %[2]s VALUE.",
				published(expert.Ref), setting.Key)
		}
	}
	return values, nil
}

// maxValue bounds a stored value, since each is put in the expert's instructions.
const maxValue = 16 << 10

// Set stores the value that an owner typed.
func (e *Editor) Set(ctx context.Context, caller turn.Caller, expert skills.Ref, key, text string) error {
	return e.withSetting(ctx, caller, expert, key, func(setting skills.Setting) error {
		if len(text) > maxValue {
			return refusal.New(refusal.TooLarge, "A value holds %d KiB at most. Put longer text in the expert's instructions or a Skill.", maxValue>>10)
		}
		value, err := setting.Parse(text)
		if err != nil {
			return refusal.New(refusal.InvalidRequest, "%s was not changed: %v.", key, err)
		}
		return e.store.SaveSetting(ctx, expert, key, value)
	})
}

// Unset removes a stored value, so that the default applies.
func (e *Editor) Unset(ctx context.Context, caller turn.Caller, expert skills.Ref, key string) error {
	return e.withSetting(ctx, caller, expert, key, func(skills.Setting) error { return e.store.DeleteSetting(ctx, expert, key) })
}

// withSetting holds the publish lock, so that no revision can land between
// checking a value and storing it.
func (e *Editor) withSetting(ctx context.Context, caller turn.Caller, expert skills.Ref, key string, change func(skills.Setting) error) error {
	if err := caller.Authorize(); err != nil {
		return err
	}
	return e.library.Locked(ctx, func() error {
		snapshot, err := e.visible(ctx, caller, expert)
		if err != nil {
			return err
		}
		declared := snapshot.Profile.Settings
		if setting, ok := declared[key]; ok {
			return change(setting)
		} else if len(declared) == 0 {
			return refusal.New(refusal.NotFound, "%s has no settings. Declare them in its profile.yaml first.", expert)
		}
		return refusal.New(refusal.NotFound, "%s has no setting %q. Use one of %s.", expert, key, strings.Join(slices.Sorted(maps.Keys(declared)), ", "))
	})
}
