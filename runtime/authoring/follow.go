package authoring

import (
	"context"
	"fmt"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/exchange"
)

// Follow previews making an expert what a source has now, and having it follow
// that. With no source, it is the one that the expert follows. No tool leads here,
// so only a person's command ever fetches.
func (e *Editor) Follow(ctx context.Context, caller turn.Caller, expert skills.Ref, source string) error {
	return e.act(ctx, caller, func(ctx context.Context, r *round) error {
		base, err := e.base(ctx)
		if err != nil {
			return err
		}
		if _, err := localProfile(caller, base, expert); err != nil {
			return err
		}
		last, provenance, err := e.originOf(ctx, base, expert.Name)
		switch {
		case err != nil:
			return err
		case last.Format > originFormat && source == "":
			return refusal.New(refusal.InvalidRequest, "The origin of %s has format %d, and this amux reads format %d. Install a newer amux.", expert, last.Format, originFormat)
		case source == "" && provenance == AuthoredInPlace:
			return followsNothing(expert, last)
		case source == "":
			source = last.Source
		}
		take, err := e.fetch(ctx, origin{Expert: expert, Source: source}, last)
		if err != nil {
			return err
		}
		err = e.proposeNow(ctx, caller, r, e.following(caller, expert, take))
		if refusal.Is(err, refusal.NoChange) {
			return refusal.New(refusal.NoChange, "%s is already as its origin has it, so there is nothing to publish.", expert)
		}
		return err
	})
}

// localProfile returns an expert that can be changed, and that this chat may hear about.
func localProfile(caller turn.Caller, base *gitops.View, expert skills.Ref) (skills.Profile, error) {
	if err := (Request{Target: expert}).checkTarget(); err != nil {
		return skills.Profile{}, err
	}
	snapshot, err := base.Snapshot(expert)
	if err != nil {
		return skills.Profile{}, err
	}
	return snapshot.Profile, caller.MaySee(snapshot.Labels)
}

func followsNothing(expert skills.Ref, last origin) error {
	if last.Source == "" {
		return refusal.New(refusal.NotFound, "%s follows nothing. Send /follow %[1]s SOURCE to give it an origin.", expert)
	}
	return refusal.New(refusal.NotFound, "%s has been detached, and follows nothing. To follow its last origin again, send: /follow %[1]s %s", expert, last.Source)
}

// A taker says what an expert of base takes from a source that has been fetched.
type taker func(base *gitops.View, expert skills.Profile) (origin, exchange.Plan, error)

// fetch reads the source of next. If that is the source of last too, the same part of it is meant.
func (e *Editor) fetch(ctx context.Context, next, last origin) (taker, error) {
	if ref, ok := next.builtin(); ok {
		return e.fetchBuiltin(ctx, next, ref)
	}
	address, err := gitops.ParseAddress(next.Source)
	if err != nil {
		return nil, err
	}
	next.Source = address.String()
	again := next.Source == last.Source && last.Format == originFormat
	if again {
		next.Path, next.Only = last.Path, last.Only
	}
	found, err := e.library.Fetch(ctx, gitops.Fetch{From: address, Path: next.Path, Only: next.Only})
	if err != nil {
		return nil, err
	}
	part := last.Part
	if !again {
		part = found.Counterpart(next.Expert.Name, last.Part)
	}
	return func(base *gitops.View, expert skills.Profile) (origin, exchange.Plan, error) {
		plan, err := found.Refresh(e.into(base), expert, part)
		if err != nil {
			return next, plan, refusal.New(refusal.NotFound, "%s has nothing that %s can follow, so nothing was changed: %v.", address, next.Expert, err)
		}
		next.Part = plan.Experts[0].Part
		return next, plan, nil
	}, nil
}

// fetchBuiltin forks afresh, over the Skills that only this expert uses.
func (e *Editor) fetchBuiltin(ctx context.Context, next origin, ref skills.Ref) (taker, error) {
	builtin, err := e.library.Current(ctx, skills.Builtin)
	if err != nil {
		return nil, err
	}
	source, err := builtin.Snapshot(ref)
	if err != nil {
		return nil, err
	}
	return func(base *gitops.View, expert skills.Profile) (origin, exchange.Plan, error) {
		own := slices.DeleteFunc(slices.Clone(expert.Skills), func(skill skills.Name) bool { return len(base.Pack.Users(skill)) > 1 })
		files, err := skills.Fork(source.FS, source.Profile, expert.Name, base.Pack.Without(own))
		return next, exchange.Plan{Files: files}, err
	}, nil
}

// following is the writer for what has been fetched. Run again, it does not fetch again.
func (e *Editor) following(caller turn.Caller, expert skills.Ref, take taker) writer {
	return func(ctx context.Context, base *gitops.View) (edit, error) {
		profile, err := localProfile(caller, base, expert)
		if err != nil {
			return edit{}, err
		}
		last, provenance, err := e.originOf(ctx, base, expert.Name)
		if err != nil {
			return edit{}, err
		}
		next, plan, err := take(base, profile)
		if err != nil {
			return edit{}, err
		}
		operation, verb := turn.Follow, "follow"
		if provenance != AuthoredInPlace && next.Source == last.Source {
			operation, verb = turn.OriginUpdate, "update from"
		} else if provenance == Followed {
			operation, verb = turn.Repoint, "repoint to"
		}
		warnings := plan.Warnings
		for _, skip := range plan.Skipped {
			warnings = append(warnings, skills.Warning{Code: leftOut, Path: skip.Path, Message: skip.Reason})
		}
		return edit{
			operation: operation, target: expert, subject: fmt.Sprintf("%s: %s %s", expert, verb, next.Source),
			origins: []origin{next}, from: next.Source, warnings: warnings,
			change: gitops.Change{Base: base.Revision, Target: expert.Name, Put: plan.Files, MayBeEmpty: operation != turn.OriginUpdate},
		}, nil
	}
}

// leftOut warns of something in a source that a followed expert goes without.
const leftOut skills.WarningCode = "left_out"

// Detach previews a commit that changes no file, and leaves an expert with no origin.
func (e *Editor) Detach(ctx context.Context, caller turn.Caller, expert skills.Ref) error {
	return e.act(ctx, caller, func(ctx context.Context, r *round) error {
		return e.proposeNow(ctx, caller, r, func(ctx context.Context, base *gitops.View) (edit, error) {
			if _, err := localProfile(caller, base, expert); err != nil {
				return edit{}, err
			}
			last, provenance, err := e.originOf(ctx, base, expert.Name)
			if err != nil {
				return edit{}, err
			} else if provenance == AuthoredInPlace {
				return edit{}, refusal.New(refusal.NoChange, "%s follows nothing, so there is nothing to detach it from.", expert)
			}
			return edit{
				operation: turn.Detach, target: expert, from: last.Source,
				change: gitops.Change{Base: base.Revision, Target: expert.Name, MayBeEmpty: true},
			}, nil
		})
	})
}
