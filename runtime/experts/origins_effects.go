package experts

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
)

// detaches warns that a change costs an expert its origin.
const detaches skills.WarningCode = "detaches"

// A OriginChange is what a Tracker needs to know of an edit.
type OriginChange struct {
	Operation turn.Operation
	Target    skills.Name
	Given     []Origin              // the origins that it gives to experts
	Pulled    []gitops.PulledCommit // if it is a pull, which gives origins through these
	Result    *gitops.Preview
}

// Effects are what a Change does to origins: trailers for its commit, and warnings for its preview.
type Effects struct {
	Trailers []gitops.Trailer
	Warnings []skills.Warning
}

// Effects records the origins that c gives, and detaches every other expert
// that it changes, if only through a Skill.
func (t *Origins) Effects(ctx context.Context, c OriginChange) (Effects, error) {
	all, err := t.cache.at(ctx, t.library, c.Result.Before.Revision)
	if err != nil {
		return Effects{}, err
	}
	pulled, effects, err := t.pulled(ctx, c)
	if err != nil {
		return Effects{}, err
	}
	c.Given = slices.Concat(c.Given, pulled)
	given := map[skills.Name]bool{}
	for _, o := range c.Given {
		effects.Trailers, given[o.Expert.Name] = append(effects.Trailers, o.trailer()), true
	}
	touched := map[skills.Unit]bool{}
	for _, unit := range c.Result.Units {
		touched[unit] = true
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		o := all[name]
		profile, _ := c.Result.After.Pack.Profile(name)
		changed := slices.DeleteFunc(profile.Units(), func(unit skills.Unit) bool { return !touched[unit] })
		if o.detached || given[name] || len(changed) == 0 && name != c.Target {
			continue
		}
		_, provenance, err := t.Of(ctx, c.Result.Before, name)
		if err != nil {
			return Effects{}, err
		}
		if provenance == Followed && c.Pulled == nil && o.refreshedBy(c.Given, changed) {
			effects.Trailers = append(effects.Trailers, o.trailer())
			continue
		}
		effects.Trailers = append(effects.Trailers, gitops.Trailer{Key: detachesTrailer, Value: o.Expert.String()})
		if provenance != AuthoredInPlace && c.Operation != turn.Detach && c.Operation != turn.Retire {
			effects.Warnings = append(effects.Warnings, detachWarning(o.Expert, provenance))
		}
	}
	return effects, nil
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
