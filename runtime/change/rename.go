package change

import (
	"context"
	"fmt"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/internal/access"
	"amux/runtime/internal/approval"
	"amux/runtime/internal/origins"
	"amux/runtime/internal/pipeline"
	"amux/runtime/turn"
	"amux/skills"
)

// Copy previews a fork of a local or builtin expert. The copy shares no Skill with its source.
func (s *Service) Copy(ctx context.Context, caller turn.Caller, source, target skills.Ref) error {
	return s.core.Sessions.Do(ctx, caller, func(ctx context.Context, call *approval.Call) error {
		if err := checkNewName(target); err != nil {
			return err
		}
		return call.Preview(ctx, s.core.Pipeline.Patch(Request{Action: Fork, Source: source, Target: target}, access.Reader{}))
	})
}

// Rename previews giving a local expert another name. Its Skills keep theirs.
func (s *Service) Rename(ctx context.Context, caller turn.Caller, expert, name skills.Ref) error {
	return s.core.Sessions.Do(ctx, caller, func(ctx context.Context, call *approval.Call) error {
		if err := checkNewName(name); err != nil {
			return err
		}
		return call.Preview(ctx, s.writers.renaming(caller, expert, name))
	})
}

func checkNewName(name skills.Ref) error {
	if name.Namespace != skills.Local {
		return refusal.New(refusal.InvalidRequest, "The new name must be a local one. Write %s.", name.Name.Local())
	}
	return nil
}

func (w writers) renaming(caller turn.Caller, from, to skills.Ref) pipeline.Writer {
	return func(ctx context.Context, base *gitops.View) (pipeline.Edit, error) {
		if _, err := localProfile(caller, base, from); err != nil {
			return pipeline.Edit{}, err
		}
		if _, taken := base.Pack.Profile(to.Name); taken {
			return pipeline.Edit{}, refusal.New(refusal.AlreadyExists, "%s already exists. Choose another name.", to)
		}
		if err := refuseIfNeeded(from, "renamed", w.core.Pipeline.Deployment.Dependents(from)); err != nil {
			return pipeline.Edit{}, err
		}
		files, err := renamedFiles(base, from, to)
		if err != nil {
			return pipeline.Edit{}, err
		}
		kept, err := w.keptOrigin(ctx, base, from, to)
		return pipeline.Edit{
			Operation: turn.Rename, Target: to, Subject: fmt.Sprintf("%s: rename from %s", to, from), Origins: kept,
			Trailers: []gitops.Trailer{{Key: gitops.RenamedFromTrailer, Value: from.String()}},
			Change: gitops.Change{
				Base: base.Revision, Target: to.Name, RenamedFrom: from.Name, Remove: []skills.Unit{skills.ProfileUnit(from.Name)}, Put: files,
			},
		}, err
	}
}

// renamedFiles returns the expert's Profile under its new name, and those that delegate to it.
func renamedFiles(base *gitops.View, from, to skills.Ref) (skills.Files, error) {
	users := base.Pack.Delegators(from)
	units := []skills.Unit{skills.ProfileUnit(from.Name)}
	for _, user := range users {
		units = append(units, skills.ProfileUnit(user))
	}
	files, err := skills.ReadUnits(base.FS, units...)
	if err != nil {
		return nil, err
	}
	for _, user := range users {
		if err := files.ReplaceDelegates(user, map[skills.Ref]skills.Ref{from: to}); err != nil {
			return nil, err
		}
	}
	return files.MoveProfile(from.Name, to.Name), nil
}

// keptOrigin returns the expert's origin under its new name, if it follows one.
func (w writers) keptOrigin(ctx context.Context, base *gitops.View, from, to skills.Ref) ([]origins.Origin, error) {
	origin, provenance, err := w.core.Origins.Of(ctx, base, from.Name)
	if err != nil || provenance == origins.AuthoredInPlace {
		return nil, err
	} else if origin.Format > origins.Format {
		return nil, newerOrigin(from, origin)
	}
	origin.Expert = to
	return []origins.Origin{origin}, nil
}

// refuseIfNeeded refuses to take a name away while there are reasons to keep it.
func refuseIfNeeded(expert skills.Ref, verb string, reasons []refusal.Reason) error {
	if len(reasons) == 0 {
		return nil
	}
	refused := refusal.New(refusal.Incompatible,
		"%s cannot be %s while something depends on its name. Mend every reason, and restart amux if you changed config.yaml.", expert, verb)
	refused.Reasons = slices.Compact(reasons)
	return refused
}
