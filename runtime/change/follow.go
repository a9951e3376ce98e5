package change

import (
	"context"
	"fmt"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/internal/approval"
	"amux/runtime/internal/origins"
	"amux/runtime/internal/pipeline"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/exchange"
)

// Follow previews replacing an expert with what a source has now, and recording that
// source as its origin. An empty source means its present origin. No tool calls
// Follow, so only a person's command ever fetches.
func (s *Service) Follow(ctx context.Context, caller turn.Caller, expert skills.Ref, source string) error {
	return s.core.Sessions.Do(ctx, caller, func(ctx context.Context, call *approval.Call) error {
		base, err := s.core.Pipeline.Base(ctx)
		if err != nil {
			return err
		}
		if _, err := localProfile(caller, base, expert); err != nil {
			return err
		}
		last, provenance, err := s.core.Origins.Of(ctx, base, expert.Name)
		switch {
		case err != nil:
			return err
		case last.Format > origins.Format && source == "":
			return newerOrigin(expert, last)
		case source == "" && provenance == origins.AuthoredInPlace:
			return followsNothing(expert, last)
		case source == "":
			source = last.Source
		}
		refresh, err := s.writers.fetch(ctx, origins.Origin{Expert: expert, Source: source}, last)
		if err != nil {
			return err
		}
		err = call.Preview(ctx, s.writers.following(caller, expert, refresh))
		if refusal.Is(err, refusal.NoChange) {
			return refusal.New(refusal.NoChange, "%s is already as its origin has it, so there is nothing to publish.", expert)
		}
		return err
	})
}

// localProfile returns an expert that can be changed, and that this chat may see.
func localProfile(caller turn.Caller, base *gitops.View, expert skills.Ref) (skills.Profile, error) {
	if err := pipeline.CheckTarget(expert); err != nil {
		return skills.Profile{}, err
	}
	snapshot, err := base.Snapshot(expert)
	if err != nil {
		return skills.Profile{}, err
	}
	return snapshot.Profile, caller.MaySee(snapshot.Labels)
}

func newerOrigin(expert skills.Ref, o origins.Origin) error {
	return refusal.New(refusal.InvalidRequest, "The origin of %s has format %d, and this amux reads format %d. Install a newer amux.", expert, o.Format, origins.Format)
}

func followsNothing(expert skills.Ref, last origins.Origin) error {
	if last.Source == "" {
		return refusal.New(refusal.NotFound, "%s follows nothing. Send /follow %[1]s SOURCE to give it an origin.", expert)
	}
	return refusal.New(refusal.NotFound, "%s has been detached, and follows nothing. To follow its last origin again, send: /follow %[1]s %s", expert, last.Source)
}

// A refreshFunc returns the origin and the files that an expert of base gets from a fetched source.
type refreshFunc func(ctx context.Context, base *gitops.View, expert skills.Profile) (origins.Origin, exchange.Plan, error)

// fetch reads the source of next. If last has the same source, the same part of it is read.
func (w writers) fetch(ctx context.Context, next, last origins.Origin) (refreshFunc, error) {
	if ref, ok := next.Builtin(); ok {
		return w.fetchBuiltin(ctx, next, ref)
	}
	address, err := gitops.ParseSource(next.Source)
	if err != nil {
		return nil, err
	}
	located, err := w.core.Library.Locate(ctx, gitops.Fetch{From: address})
	if err != nil {
		return nil, err
	}
	address = located.From
	next.Source, next.Path = address.String(), located.Path
	again := next.Source == last.Source && (next.Path == "" || next.Path == last.Path) && last.Format == origins.Format
	if again {
		next.Path, next.Only = last.Path, last.Only
	}
	found, err := w.core.Library.Fetch(ctx, gitops.Fetch{From: address, Path: next.Path, Only: next.Only})
	if err != nil {
		return nil, err
	}
	part := last.Part
	if !again {
		part = found.Counterpart(next.Expert.Name, last.Part)
	}
	return func(ctx context.Context, base *gitops.View, expert skills.Profile) (origins.Origin, exchange.Plan, error) {
		plan, err := found.Refresh(w.into(ctx, base, address), expert, part)
		if err != nil {
			return next, plan, refusal.New(refusal.NotFound, "%s has nothing that %s can follow, so nothing was changed: %v.", address, next.Expert, err)
		}
		next.Part = plan.Experts[0].Part
		return next, plan, nil
	}, nil
}

// fetchBuiltin forks ref again, replacing the Skills that only this expert uses.
func (w writers) fetchBuiltin(ctx context.Context, next origins.Origin, ref skills.Ref) (refreshFunc, error) {
	builtin, err := w.core.Library.Current(ctx, skills.Builtin)
	if err != nil {
		return nil, err
	}
	source, err := builtin.Snapshot(ref)
	if err != nil {
		return nil, err
	}
	return func(_ context.Context, base *gitops.View, expert skills.Profile) (origins.Origin, exchange.Plan, error) {
		own := slices.DeleteFunc(slices.Clone(expert.Skills), func(skill skills.Name) bool { return len(base.Pack.Users(skill)) > 1 })
		files, err := skills.Fork(source.FS, source.Profile, expert.Name, base.Pack.Without(own))
		return next, exchange.Plan{Files: files}, err
	}, nil
}

// following is the Writer for a fetched source. Running it again does not fetch again.
func (w writers) following(caller turn.Caller, expert skills.Ref, refresh refreshFunc) pipeline.Writer {
	return func(ctx context.Context, base *gitops.View) (pipeline.Edit, error) {
		profile, err := localProfile(caller, base, expert)
		if err != nil {
			return pipeline.Edit{}, err
		}
		last, provenance, err := w.core.Origins.Of(ctx, base, expert.Name)
		if err != nil {
			return pipeline.Edit{}, err
		}
		next, plan, err := refresh(ctx, base, profile)
		if err != nil {
			return pipeline.Edit{}, err
		}
		operation, verb := turn.Follow, "follow"
		if provenance != origins.AuthoredInPlace && next.Source == last.Source && next.Path == last.Path {
			operation, verb = turn.OriginUpdate, "update from"
		} else if provenance == origins.Followed {
			operation, verb = turn.Repoint, "repoint to"
		}
		warnings := plan.Warnings
		for _, skip := range plan.Skipped {
			warnings = append(warnings, skills.Warning{Code: leftOut, Path: skip.Path, Message: skip.Reason})
		}
		return pipeline.Edit{
			Operation: operation, Target: expert, Subject: fmt.Sprintf("%s: %s %s", expert, verb, next.Source),
			Origins: []origins.Origin{next}, From: next.Source, Warnings: warnings,
			Change: gitops.Change{Base: base.Revision, Target: expert.Name, Put: plan.Files, MayBeEmpty: operation != turn.OriginUpdate},
		}, nil
	}
}

// leftOut warns that something in the source was not taken.
const leftOut skills.WarningCode = "left_out"

// Detach previews a commit that changes no file, and leaves an expert with no origin.
func (s *Service) Detach(ctx context.Context, caller turn.Caller, expert skills.Ref) error {
	return s.core.Sessions.Do(ctx, caller, func(ctx context.Context, call *approval.Call) error {
		return call.Preview(ctx, func(ctx context.Context, base *gitops.View) (pipeline.Edit, error) {
			if _, err := localProfile(caller, base, expert); err != nil {
				return pipeline.Edit{}, err
			}
			last, provenance, err := s.core.Origins.Of(ctx, base, expert.Name)
			if err != nil {
				return pipeline.Edit{}, err
			} else if provenance == origins.AuthoredInPlace {
				return pipeline.Edit{}, refusal.New(refusal.NoChange, "%s follows nothing, so there is nothing to detach it from.", expert)
			}
			return pipeline.Edit{
				Operation: turn.Detach, Target: expert, From: last.Source,
				Change: gitops.Change{Base: base.Revision, Target: expert.Name, MayBeEmpty: true},
			}, nil
		})
	})
}
