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
	"amux/runtime/turn"
	"amux/skills"
)

// detaches warns that a change costs an expert its origin.
const detaches skills.WarningCode = "detaches"

// Effects are what a change does to origins and names: trailers for its commit, and warnings for its preview.
type Effects struct {
	Trailers []gitops.Trailer
	Warnings []skills.Warning
}

// With returns e, followed by more.
func (e Effects) With(more Effects) Effects {
	return Effects{slices.Concat(e.Trailers, more.Trailers), slices.Concat(e.Warnings, more.Warnings)}
}

// Effects records the origins that a change gives to experts. It detaches its target and
// every other expert that it changes, if only through a Skill.
func (t *Origins) Effects(
	ctx context.Context, operation turn.Operation, target skills.Name, given []Origin, result *gitops.Preview,
) (Effects, error) {
	affected, err := t.affected(ctx, target, given, result)
	effects := recording(given)
	for _, one := range affected {
		switch {
		case one.provenance == Followed && one.refreshedBy(given, one.changed):
			effects.Trailers = append(effects.Trailers, one.trailer())
		case operation == turn.Detach || operation == turn.Retire: // the owner knows, so there is no warning
			effects.detach(one.Expert, AuthoredInPlace)
		default:
			effects.detach(one.Expert, one.provenance)
		}
	}
	return effects, err
}

func recording(given []Origin) (effects Effects) {
	for _, o := range given {
		effects.Trailers = append(effects.Trailers, o.trailer())
	}
	return effects
}

// detach records that an expert loses its origin, and warns unless it is authored in place already.
func (e *Effects) detach(expert skills.Ref, now Provenance) {
	e.Trailers = append(e.Trailers, gitops.Trailer{Key: detachesTrailer, Value: expert.String()})
	if now != AuthoredInPlace {
		e.Warnings = append(e.Warnings, detachWarning(expert, now))
	}
}

// An affectedOrigin is the origin of an expert that a change alters.
type affectedOrigin struct {
	Origin
	provenance Provenance // before the change
	changed    []skills.Unit
}

// affected returns the origins of target and of the experts that result alters, unless they are given new ones.
func (t *Origins) affected(
	ctx context.Context, target skills.Name, given []Origin, result *gitops.Preview,
) (affected []affectedOrigin, _ error) {
	all, err := t.cache.at(ctx, t.library, result.Before.Revision)
	if err != nil {
		return nil, err
	}
	renewed := map[skills.Name]bool{}
	for _, o := range given {
		renewed[o.Expert.Name] = true
	}
	touched := map[skills.Unit]bool{}
	for _, unit := range result.Units {
		touched[unit] = true
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		profile, _ := result.After.Pack.Profile(name)
		changed := slices.DeleteFunc(profile.Units(), func(unit skills.Unit) bool { return !touched[unit] })
		if all[name].detached || renewed[name] || len(changed) == 0 && name != target {
			continue
		}
		_, provenance, err := t.Of(ctx, result.Before, name)
		if err != nil {
			return nil, err
		}
		affected = append(affected, affectedOrigin{all[name], provenance, changed})
	}
	return affected, nil
}

// detachWarning does not name the source, because models read warnings.
func detachWarning(expert skills.Ref, now Provenance) skills.Warning {
	return skills.Warning{Code: detaches, Path: string(skills.ProfileUnit(expert.Name)),
		Message: fmt.Sprintf("this detaches %s from its origin: it is %s now, and would be %s", expert, now, AuthoredInPlace)}
}

// refreshedBy reports whether the changed units are all Skills that o follows, and
// come from o's own source. Refreshing one expert then refreshes o's expert too.
func (o Origin) refreshedBy(given []Origin, changed []skills.Unit) bool {
	sameSource := func(other Origin) bool { return other.Source == o.Source && other.Path == o.Path }
	notFollowed := func(unit skills.Unit) bool {
		name, _ := unit.Skill()
		return !slices.Contains(o.Skills, name)
	}
	return o.Format == OriginFormat && slices.ContainsFunc(given, sameSource) && !slices.ContainsFunc(changed, notFollowed)
}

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
				Message: fmt.Sprintf("commit %s gives %s an origin that this amux cannot use, so that is not set",
					o.revision.Short(), name.Local())})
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
