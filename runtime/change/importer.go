package change

import (
	"context"
	"regexp"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/gitops/source"
	"amux/runtime/experts"
	"amux/skills"
	"amux/skills/interop"
)

// An importer works out what a source would put into the library, for an import or for an expert that follows it.
type importer struct {
	library    *gitops.Library
	deployment Deployment
}

func (p *Pipeline) importer() importer { return importer{p.Library, p.Deployment} }

// into returns what the planning of an import from an address needs to know of base.
func (im importer) into(ctx context.Context, base *gitops.View, from source.Address) interop.Library {
	asked := map[skills.Name]bool{}
	return interop.Library{
		FS: base.FS, Pack: base.Pack, Models: im.deployment.Models, Keys: im.deployment.Keys,
		Imported: func(skill skills.Name) bool {
			if _, known := asked[skill]; !known {
				asked[skill] = im.wasTakenFrom(ctx, base, skills.SkillUnit(skill), from, 1)
			}
			return asked[skill]
		},
		EverImported: func(unit skills.Unit) bool { return im.wasTakenFrom(ctx, base, unit, from, searchedCommits) },
	}
}

// searchedCommits is how far back in a Unit's history its import is looked for.
const searchedCommits = 1000

// takenFrom finds the source in the subject of an import, or of what /follow has published. A
// Skill that no expert follows has no origin, so this is the only record of where it came from.
var takenFrom = regexp.MustCompile(`^(?:Import \d.*? from|local/\S+: (?:follow|update from|repoint to)) (.+)$`)

// wasTakenFrom reports whether one of the last commits that changed a Unit took it from this address.
// If the history cannot be read, it says no, and so the Unit is kept.
func (im importer) wasTakenFrom(ctx context.Context, base *gitops.View, unit skills.Unit, from source.Address, last int) bool {
	commits, err := im.library.Log(ctx, gitops.Query{From: base.Revision, Units: []skills.Unit{unit}, Limit: last})
	return err == nil && slices.ContainsFunc(commits, func(commit gitops.Commit) bool {
		match := takenFrom.FindStringSubmatch(commit.Subject)
		if match == nil {
			return false
		}
		address, err := source.Parse(match[1])
		return err == nil && address.SameSource(from)
	})
}

// A refreshFunc returns the origin and the files that an expert of base gets from a fetched source.
type refreshFunc func(ctx context.Context, base *gitops.View, expert skills.Profile) (experts.Origin, interop.Plan, error)

// fetch reads the source of next. If last has the same source, the same part of it is read.
func (im importer) fetch(ctx context.Context, next, last experts.Origin) (refreshFunc, error) {
	if ref, ok := next.Builtin(); ok {
		return im.fetchBuiltin(ctx, next, ref)
	}
	address, err := source.Parse(next.Source)
	if err != nil {
		return nil, err
	}
	located, err := source.Locate(ctx, source.Request{From: address})
	if err != nil {
		return nil, err
	}
	address = located.From
	next.Source, next.Path = address.String(), located.Path
	again := next.Source == last.Source && (next.Path == "" || next.Path == last.Path) && last.Format == experts.OriginFormat
	if again {
		next.Path, next.Only = last.Path, last.Only
	}
	found, err := source.Fetch(ctx, im.library.Home(), source.Request{From: address, Path: next.Path, Only: next.Only})
	if err != nil {
		return nil, err
	}
	part := last.Part
	if !again {
		part = found.Counterpart(next.Expert.Name, last.Part)
	}
	return func(ctx context.Context, base *gitops.View, expert skills.Profile) (experts.Origin, interop.Plan, error) {
		plan, err := found.Refresh(im.into(ctx, base, address), expert, part)
		if err != nil {
			return next, plan, refusal.New(refusal.NotFound,
				"%s has nothing that %s can follow, so nothing was changed: %v.", address, next.Expert, err)
		}
		next.Part = plan.Experts[0].Part
		return next, plan, nil
	}, nil
}

// fetchBuiltin forks ref again, replacing the Skills that only this expert uses.
func (im importer) fetchBuiltin(ctx context.Context, next experts.Origin, ref skills.Ref) (refreshFunc, error) {
	builtin, err := im.library.Current(ctx, skills.Builtin)
	if err != nil {
		return nil, err
	}
	source, err := builtin.Snapshot(ref)
	if err != nil {
		return nil, err
	}
	return func(_ context.Context, base *gitops.View, expert skills.Profile) (experts.Origin, interop.Plan, error) {
		own := slices.DeleteFunc(slices.Clone(expert.Skills), func(skill skills.Name) bool { return len(base.Pack.Users(skill)) > 1 })
		files, err := skills.Fork(source.FS, source.Profile, expert.Name, base.Pack.Without(own))
		return next, interop.Plan{Files: files}, err
	}, nil
}
