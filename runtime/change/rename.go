package change

import (
	"context"
	"fmt"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// Copy forks a local or builtin expert. The copy shares no Skill with its source.
func Copy(source, target skills.Ref) Writer {
	return prepared(func(context.Context, Base) (Writer, error) {
		return Patch{Action: experts.Fork, Source: source, Target: target}.By(experts.Reader{}), checkNewName(target)
	})
}

func checkNewName(name skills.Ref) error {
	if name.Namespace != skills.Local {
		return refusal.New(refusal.InvalidRequest, "The new name must be a local one. Write %s.", name.Name.Local())
	}
	return nil
}

// Rename gives a local expert another name. Its Skills keep theirs.
func Rename(from, to skills.Ref) Writer {
	return func(ctx context.Context, base Base) (Edit, error) {
		if err := checkNewName(to); err != nil {
			return Edit{}, err
		}
		if _, err := base.localProfile(from); err != nil {
			return Edit{}, err
		}
		if _, taken := base.Pack.Profile(to.Name); taken {
			return Edit{}, refusal.New(refusal.AlreadyExists, "%s already exists. Choose another name.", to)
		}
		if err := refuseIfNeeded(from, "renamed", base.pipeline.Deployment.Dependents(from)); err != nil {
			return Edit{}, err
		}
		files, err := renamedFiles(base.View, from, to)
		if err != nil {
			return Edit{}, err
		}
		kept, err := keptOrigin(ctx, base, from, to)
		return Edit{
			Operation: turn.Rename, Target: to, Subject: fmt.Sprintf("%s: rename from %s", to, from), Origins: kept,
			Trailers: []gitops.Trailer{{Key: gitops.RenamedFromTrailer, Value: from.String()}},
			Change: gitops.Change{
				Base: base.Revision, Target: to.Name, RenamedFrom: from.Name,
				Remove: []skills.Unit{skills.ProfileUnit(from.Name)}, Put: files,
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
func keptOrigin(ctx context.Context, base Base, from, to skills.Ref) ([]experts.Origin, error) {
	origin, provenance, err := base.pipeline.Origins.Of(ctx, base.View, from.Name)
	if err != nil || provenance == experts.AuthoredInPlace {
		return nil, err
	} else if origin.Format > experts.OriginFormat {
		return nil, newerOrigin(from, origin)
	}
	origin.Expert = to
	return []experts.Origin{origin}, nil
}

// refuseIfNeeded refuses to take a name away while there are reasons to keep it.
func refuseIfNeeded(expert skills.Ref, verb string, reasons []refusal.Reason) error {
	if len(reasons) == 0 {
		return nil
	}
	refused := refusal.New(refusal.Incompatible,
		"%s cannot be %s while something depends on its name. "+
			"Mend every reason, and restart amux if you changed config.yaml.", expert, verb)
	refused.Reasons = slices.Compact(reasons)
	return refused
}

// Retire removes a local expert, and the Skills that only it uses. Restore brings it back.
func Retire(expert skills.Ref) Writer {
	return func(_ context.Context, base Base) (Edit, error) {
		profile, err := base.localProfile(expert)
		if err != nil {
			return Edit{}, err
		}
		reasons := base.pipeline.Deployment.Dependents(expert)
		for _, user := range base.Pack.Delegators(expert) {
			if user != expert.Name {
				reasons = append(reasons, refusal.Reason{Kind: refusal.Links,
					Message: fmt.Sprintf("%s: %s delegates to it; take it out of that expert's delegates", expert, user.Local())})
			}
		}
		if err := refuseIfNeeded(expert, "retired", reasons); err != nil {
			return Edit{}, err
		}
		units := []skills.Unit{skills.ProfileUnit(expert.Name)}
		for _, skill := range profile.Skills {
			if len(base.Pack.Users(skill)) == 1 {
				units = append(units, skills.SkillUnit(skill))
			}
		}
		return Edit{Operation: turn.Retire, Target: expert, Change: gitops.Change{Base: base.Revision, Remove: units}}, nil
	}
}
