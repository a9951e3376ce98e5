package experts

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
)

// IsOriginTrailer is the key of the trailer that gives an expert an origin.
const IsOriginTrailer = originTrailer

// The warnings of a pull.
const (
	originSet     skills.WarningCode = "origin_set"
	originIgnored skills.WarningCode = "origin_ignored"
)

// pulled returns the origins that a pull's commits give, and the warnings and trailers for all else
// that they do to origins. Their trailers count for nothing in this home: an origin is set only
// because the preview names it, and the pull's own commit then records it.
func (t *Origins) pulled(ctx context.Context, c OriginChange) (given []Origin, effects Effects, err error) {
	theirs, changedSince := map[skills.Name]Origin{}, map[gitops.Revision][]skills.Unit{}
	for _, commit := range slices.Backward(c.Pulled) {
		// Another home's pull only repeats the trailers of earlier commits, which may be outdated here.
		if commit.Trailer(gitops.OperationTrailer) != string(turn.Pull) {
			applyTrailers(theirs, commit.Commit)
			changedSince[commit.Revision] = commit.ChangedSince
		}
	}
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		o, path := theirs[name], string(skills.ProfileUnit(name))
		profile, exists := c.Result.After.Pack.Profile(name)
		among := func(units []skills.Unit) bool {
			return slices.ContainsFunc(profile.Units(), func(unit skills.Unit) bool { return slices.Contains(units, unit) })
		}
		mine, provenance, err := t.Of(ctx, c.Result.Before, name)
		if err != nil {
			return nil, Effects{}, err
		}
		// kept says that the expert would keep an origin but for their trailers.
		kept := provenance != AuthoredInPlace && !among(c.Result.Units)
		switch mine.revision = o.revision; {
		case !exists:
		case o.detached && kept:
			effects.Trailers = append(effects.Trailers, gitops.Trailer{Key: detachesTrailer, Value: name.Local().String()})
			effects.Warnings = append(effects.Warnings, detachWarning(name.Local(), provenance))
		case o.detached, among(changedSince[o.revision]), kept && reflect.DeepEqual(o, mine):
		case !o.usable():
			effects.Warnings = append(effects.Warnings, skills.Warning{Code: originIgnored, Path: path,
				Message: fmt.Sprintf("commit %s gives %s an origin that this amux cannot use, so that is not set", o.revision.Short(), name.Local())})
		default:
			given = append(given, o)
		}
	}
	effects.Warnings = append(effects.Warnings, naming(given)...)
	return given, effects, nil
}

// usable reports whether this amux could have written o. So its source holds no credential.
func (o Origin) usable() bool {
	_, builtin := o.Builtin()
	address, err := gitops.ParseSource(o.Source)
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
