package experts

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"amux/gitops"
	"amux/gitops/source"
	"amux/skills"
)

// The warnings of Adopt.
const (
	originSet     skills.WarningCode = "origin_set"
	originIgnored skills.WarningCode = "origin_ignored"
)

// Adopt returns what taking in another home's commits does to origins. Their trailers count for nothing in
// this home: an origin is set only because the preview names it, and this home's own commit then records it.
func (t *Origins) Adopt(ctx context.Context, commits []gitops.PulledCommit, result *gitops.Preview) (Effects, error) {
	var given []Origin
	var effects Effects
	theirs, changedSince := map[skills.Name]Origin{}, map[gitops.Revision][]skills.Unit{}
	for _, commit := range slices.Backward(commits) {
		applyTrailers(theirs, commit.Commit)
		changedSince[commit.Revision] = commit.ChangedSince
	}
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		o, path := theirs[name], string(skills.ProfileUnit(name))
		profile, exists := result.After.Pack.Profile(name)
		among := func(units []skills.Unit) bool {
			return slices.ContainsFunc(profile.Units(), func(unit skills.Unit) bool { return slices.Contains(units, unit) })
		}
		mine, provenance, err := t.Of(ctx, result.Before, name)
		if err != nil {
			return Effects{}, err
		}
		// kept says that the expert would keep an origin but for their trailers.
		kept := provenance != AuthoredInPlace && !among(result.Units)
		switch mine.revision = o.revision; {
		case !exists:
		case o.detached && kept:
			effects.detach(name.Local(), provenance)
		case o.detached, among(changedSince[o.revision]), kept && reflect.DeepEqual(o, mine):
		case !o.usable():
			effects.Warnings = append(effects.Warnings, skills.Warning{Code: originIgnored, Path: path,
				Message: fmt.Sprintf("commit %s gives %s an origin that this amux cannot use, so that is not set", o.revision.Short(), name.Local())})
		default:
			given = append(given, o)
		}
	}
	effects.Warnings = append(effects.Warnings, naming(given)...)
	effects = effects.With(recording(given))
	affected, err := t.affected(ctx, "", given, result)
	for _, one := range affected {
		effects.detach(one.Expert, one.provenance)
	}
	return effects, err
}

// usable reports whether this amux could have written o. So its source holds no credential.
func (o Origin) usable() bool {
	_, builtin := o.Builtin()
	address, err := source.Parse(o.Source)
	return o.Format == OriginFormat && o.Expert.Namespace == skills.Local && (builtin || err == nil && address.String() == o.Source)
}

// naming returns a warning for each source of these origins. No model reads a pull's warnings.
func naming(given []Origin) (warnings []skills.Warning) {
	followers := map[string][]string{}
	for _, o := range given {
		source := o.Source
		if o.Path != "" {
			source += fmt.Sprintf(" (in %q)", o.Path)
		}
		followers[source] = append(followers[source], o.Expert.String())
	}
	for _, source := range slices.Sorted(maps.Keys(followers)) {
		warnings = append(warnings, skills.Warning{Code: originSet,
			Message: fmt.Sprintf("the pulled commits make %s the origin of %s", source, strings.Join(followers[source], ", "))})
	}
	return warnings
}
