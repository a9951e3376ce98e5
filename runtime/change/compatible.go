package change

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/keyscan"
)

// A Deployment is what runs experts from outside the library.
type Deployment struct {
	Bots []Bot
	// Mentions are the other places where the config names an expert.
	Mentions []Mention
	// Models are those of every configured agent. An imported expert keeps its model if that is one.
	Models []string
	// Keys finds the keys that no change may add.
	Keys keyscan.Scanner
	// CanRun reports whether some configured agent and model suit a Profile.
	CanRun func(context.Context, skills.Profile) bool
	// Needs, if set, warns of what the experts of a change would lack here.
	Needs func(context.Context, *gitops.Preview) ([]skills.Warning, error)
}

// A Bot is one expert that a configured bot runs.
type Bot struct {
	Name   string
	Expert skills.Ref
	// Remote says that it runs on a worker, whose agents this home does not know.
	Remote bool
}

// checkResult runs at preview, and again under the publish lock.
func (p *Pipeline) checkResult(ctx context.Context, caller turn.Caller, edit Edit, result *gitops.Preview) error {
	if err := edit.mayShow(caller, result); err != nil {
		return err
	}
	if err := p.checkPrivateWords(ctx, caller, edit, result); err != nil {
		return err
	}
	reasons, err := p.breaks(ctx, result.Before, result.After, revised(result), edit.rules.names)
	if err != nil {
		return err
	}
	reasons = append(reasons, edit.leaks(result)...)
	if edit.rules.breaks != nil {
		reasons = append(reasons, edit.rules.breaks(result)...)
	}
	reasons = slices.DeleteFunc(reasons, func(r refusal.Reason) bool { return slices.Contains(edit.Waived, r) })
	if len(reasons) == 0 {
		return nil
	}
	refused := refusal.New(refusal.Incompatible,
		"The change would break what depends on it, so nothing was changed. Mend every reason. "+
			"No agent can override this; a person can, with `amux admin rehearse %s PATCH`, unless a stored value is at stake.",
		edit.Target)
	refused.Reasons = reasons
	return refused
}

// breaks compares each of the profiles, which are from next, with the same expert in current, given these
// changes of names. It lists the settings, stored values, bots and delegations that would stop working.
func (p *Pipeline) breaks(
	ctx context.Context, current, next *gitops.View, profiles []skills.Profile, names []gitops.NameChange,
) (reasons []refusal.Reason, err error) {
	for _, after := range profiles {
		before, existed := current.Pack.Profile(after.Name)
		if !existed || frees(names, after.Name) {
			continue
		}
		settings, err := p.settingBreaks(ctx, current, before, after)
		if err != nil {
			return nil, err
		}
		reasons = append(append(reasons, settings...), p.Deployment.linkBreaks(ctx, next, before, after)...)
	}
	renamed, err := p.renameBreaks(ctx, current, next, names)
	return append(reasons, renamed...), err
}

// settingBreaks lists the settings and stored values that would break if after replaced before, a Profile of current.
func (p *Pipeline) settingBreaks(
	ctx context.Context, current *gitops.View, before, after skills.Profile,
) (_ []refusal.Reason, err error) {
	var values map[string]skills.Value
	if len(before.Settings) > 0 {
		values, err = experts.StoredValues(ctx, p.Library, p.Store, before.Name.Local(), current.Revision)
	}
	return append(schemaBreaks(before, after), valueBreaks(before, after, values)...), err
}

// revised returns the Profiles that a change may have altered, as they are after it.
func revised(result *gitops.Preview) (profiles []skills.Profile) {
	if slices.Contains(result.Units, skills.ManifestUnit) {
		return result.After.Pack.Profiles() // through the defaults
	}
	for _, unit := range result.Units {
		name, _ := unit.Profile()
		if profile, ok := result.After.Pack.Profile(name); ok {
			profiles = append(profiles, profile)
		}
	}
	return profiles
}

func reason(kind refusal.ReasonKind, expert skills.Name, format string, args ...any) refusal.Reason {
	return refusal.Reason{Kind: kind, Message: fmt.Sprintf("%s: %s", expert.Local(), fmt.Sprintf(format, args...))}
}

func schemaBreaks(before, after skills.Profile) (reasons []refusal.Reason) {
	add := func(key, what string) {
		reasons = append(reasons, reason(refusal.Schema, after.Name, "the setting %s %s", key, what))
	}
	for _, key := range slices.Sorted(maps.Keys(before.Settings)) {
		was := before.Settings[key]
		now, kept := after.Settings[key]
		rejected := func(v skills.Value) bool { return now.Check(v) != nil }
		switch {
		case !kept:
			add(key, "is removed; keep it")
		case now.Type != was.Type:
			add(key, fmt.Sprintf("changes from a %s to a %s; add a new setting instead", was.Type, now.Type))
		case len(now.Enum) > 0 && (len(was.Enum) == 0 || slices.ContainsFunc(was.Enum, rejected)):
			add(key, "allows fewer values; keep every value that it allows now")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(after.Settings)) {
		if mustBeSet(after.Settings[key]) && !mustBeSet(before.Settings[key]) {
			add(key, "is newly required and has no default; give it one")
		}
	}
	return reasons
}

func mustBeSet(s skills.Setting) bool { return s.Required && s.Default == nil }

// valueBreaks does not quote the values, which are the owner's.
func valueBreaks(before, after skills.Profile, values map[string]skills.Value) (reasons []refusal.Reason) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if accepts(before, key, values[key]) && !accepts(after, key, values[key]) {
			reasons = append(reasons, reason(refusal.Settings, after.Name,
				"the value that is stored for %s would no longer be allowed; the owner must first /set another, or /unset it", key))
		}
	}
	return reasons
}

func accepts(profile skills.Profile, key string, value skills.Value) bool {
	setting, declared := profile.Settings[key]
	return declared && setting.Check(value) == nil
}

func (d Deployment) linkBreaks(ctx context.Context, view *gitops.View, before, after skills.Profile) (reasons []refusal.Reason) {
	labels := skills.Labels(after.Labels).Without(before.Labels)
	retargeted := before.Agent != after.Agent || !slices.Equal(before.Models, after.Models)
	unrunnable := retargeted && d.CanRun(ctx, before) && !d.CanRun(ctx, after)
	if len(labels) == 0 && !unrunnable {
		return nil
	}
	add := func(user string, uncleared skills.Labels, unrunnable bool) {
		if len(uncleared) > 0 {
			reasons = append(reasons, reason(refusal.Links, after.Name,
				"%s could no longer run it, because of the label %s", user, uncleared))
		}
		if unrunnable {
			reasons = append(reasons, reason(refusal.Links, after.Name,
				"%s could no longer run it, because no configured agent and model would suit it", user))
		}
	}
	for _, bot := range d.Bots {
		if bot.Expert == after.Name.Local() {
			add("the bot "+bot.Name, labels, unrunnable && !bot.Remote)
		}
	}
	for _, user := range view.Pack.Profiles() {
		if slices.Contains(user.Delegates, after.Name.Local()) {
			add(user.Name.Local().String()+", which delegates to it,", labels.Without(user.Labels), unrunnable)
		}
	}
	return slices.Compact(reasons)
}

// renameBreaks lists the settings that would break in the experts that are renamed, which keep their stored values.
func (p *Pipeline) renameBreaks(
	ctx context.Context, current, next *gitops.View, names []gitops.NameChange,
) (reasons []refusal.Reason, _ error) {
	for _, change := range names {
		if !change.Frees() || change.To == "" {
			continue
		}
		before, _ := current.Pack.Profile(change.From)
		after, _ := next.Pack.Profile(change.To)
		broken, err := p.settingBreaks(ctx, current, before, after)
		if err != nil {
			return nil, err
		}
		reasons = append(reasons, broken...)
	}
	return reasons, nil
}

// A Mention is a key of the config that names an expert.
type Mention struct {
	Key    string
	Expert skills.Ref
}

// Dependents lists what names an expert from outside the library, and so could not follow a change of its name.
func (d Deployment) Dependents(expert skills.Ref) (reasons []refusal.Reason) {
	for _, bot := range d.Bots {
		if bot.Expert == expert {
			reasons = append(reasons, reason(refusal.Links, expert.Name,
				"the bot %s runs it; give the bot another expert in config.yaml", bot.Name))
		}
	}
	for _, mention := range d.Mentions {
		if mention.Expert == expert {
			reasons = append(reasons, reason(refusal.Links, expert.Name, "%s in config.yaml names it; take it out there", mention.Key))
		}
	}
	return reasons
}
