package change

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/interop"
)

// Follow replaces an expert with what a source has now, and records that source as its origin. An empty
// source means its present origin. No tool makes this change, so only a person's command ever fetches.
func Follow(expert skills.Ref, source string) Writer {
	return prepared(func(ctx context.Context, base Base) (Writer, error) {
		if _, err := base.localProfile(expert); err != nil {
			return nil, err
		}
		last, provenance, err := base.pipeline.Origins.Of(ctx, base.View, expert.Name)
		switch {
		case err != nil:
			return nil, err
		case last.Format > experts.OriginFormat && source == "":
			return nil, newerOrigin(expert, last)
		case source == "" && provenance == experts.AuthoredInPlace:
			return nil, followsNothing(expert, last)
		}
		refresh, err := base.pipeline.importer().fetch(ctx, experts.Origin{Expert: expert, Source: cmp.Or(source, last.Source)}, last)
		if err != nil {
			return nil, err
		}
		return following(expert, refresh), nil
	})
}

func newerOrigin(expert skills.Ref, o experts.Origin) error {
	return refusal.New(refusal.InvalidRequest, "The origin of %s has format %d, and this amux reads format %d. "+
		"Install a newer amux.", expert, o.Format, experts.OriginFormat)
}

func followsNothing(expert skills.Ref, last experts.Origin) error {
	if last.Source == "" {
		return refusal.New(refusal.NotFound, "%s follows nothing. Send /follow %[1]s SOURCE to give it an origin.", expert)
	}
	return refusal.New(refusal.NotFound,
		"%s has been detached, and follows nothing. To follow its last origin again, send: /follow %[1]s %s", expert, last.Source)
}

// following is the Writer for a fetched source. Running it again does not fetch again.
func following(expert skills.Ref, refresh refreshFunc) Writer {
	return func(ctx context.Context, base Base) (Edit, error) {
		profile, err := base.localProfile(expert)
		if err != nil {
			return Edit{}, err
		}
		last, provenance, err := base.pipeline.Origins.Of(ctx, base.View, expert.Name)
		if err != nil {
			return Edit{}, err
		}
		plan, err := refresh(ctx, base.View, profile)
		if err != nil {
			return Edit{}, err
		}
		taken, err := plan.takings(base.View)
		if err != nil {
			return Edit{}, err
		}
		next := plan.origin
		operation, verb := turn.Follow, "follow"
		if provenance != experts.AuthoredInPlace && next.Source == last.Source && next.Path == last.Path {
			operation, verb = turn.OriginUpdate, "update from"
		} else if provenance == experts.Followed {
			operation, verb = turn.Repoint, "repoint to"
		}
		return Edit{
			Operation: operation, Target: expert, Subject: fmt.Sprintf("%s: %s %s", expert, verb, next.Source),
			Origins: []experts.Origin{next}, From: next.Source, taken: taken,
			Warnings:  append(plan.Warnings, leftOutWarnings(plan.Skipped)...),
			Unchanged: fmt.Sprintf("%s is already as its origin has it, so there is nothing to publish.", expert),
			Change: gitops.Change{Base: base.Revision, Target: expert.Name, Put: plan.Files,
				MayBeEmpty: operation != turn.OriginUpdate},
		}, nil
	}
}

// takings lists the Units that r takes from the source, also the Skills that base already has unchanged.
func (r refreshed) takings(base *gitops.View) ([]taking, error) {
	put := r.Files.Units()
	files, err := skills.ReadUnits(base.FS, slices.DeleteFunc(slices.Collect(maps.Keys(r.names)),
		func(unit skills.Unit) bool { return slices.Contains(put, unit) })...)
	if err != nil {
		return nil, err
	}
	maps.Copy(files, r.Files)
	return takings(experts.SourceRecord{From: r.origin.Source, Path: r.origin.Path, Only: len(r.origin.Only) > 0}, files, r.names), nil
}

// leftOut warns that something in the source was not taken.
const leftOut skills.WarningCode = "left_out"

func leftOutWarnings(skipped []interop.Skip) (warnings []skills.Warning) {
	for _, skip := range skipped {
		warnings = append(warnings, skills.Warning{Code: leftOut, Path: skip.Path, Message: skip.Reason})
	}
	return warnings
}

// Detach changes no file, and leaves an expert with no origin.
func Detach(expert skills.Ref) Writer {
	return func(ctx context.Context, base Base) (Edit, error) {
		if _, err := base.localProfile(expert); err != nil {
			return Edit{}, err
		}
		last, provenance, err := base.pipeline.Origins.Of(ctx, base.View, expert.Name)
		if err != nil {
			return Edit{}, err
		} else if provenance == experts.AuthoredInPlace {
			return Edit{}, refusal.New(refusal.NoChange, "%s follows nothing, so there is nothing to detach it from.", expert)
		}
		return Edit{
			Operation: turn.Detach, Target: expert, From: last.Source,
			Change: gitops.Change{Base: base.Revision, Target: expert.Name, MayBeEmpty: true},
		}, nil
	}
}
