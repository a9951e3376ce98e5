package change

import (
	"context"
	"slices"
	"sync"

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
	origins    *experts.Origins
	deployment Deployment
}

func (p *Pipeline) importer() importer { return importer{p.Library, p.Origins, p.Deployment} }

// libraryOf returns what any planning needs to know of base.
func (im importer) libraryOf(base *gitops.View) interop.Library {
	return interop.Library{FS: base.FS, Pack: base.Pack, Models: im.deployment.Models, Keys: im.deployment.Keys}
}

// into adds what base once took from an address. If the history cannot be read, that is nothing, and so all is kept.
func (im importer) into(ctx context.Context, base *gitops.View, from source.Address) interop.Library {
	sources := sync.OnceValue(func() map[skills.Unit]experts.SourceRecord {
		sources, _ := im.origins.Sources(ctx, base)
		return sources.Of
	})
	into := im.libraryOf(base)
	into.EverImported = func(unit skills.Unit) bool { return exists(base, unit) && sources()[unit].Is(from) }
	into.Imported = func(skill skills.Name) bool {
		unit := skills.SkillUnit(skill)
		if !into.EverImported(unit) {
			return false
		}
		t, err := im.track(base, unit, sources()[unit])
		return err == nil && t.base.Equal(t.mine)
	}
	return into
}

// A refreshed is what an expert gets from a fetched source.
type refreshed struct {
	interop.Plan
	origin experts.Origin
	names  map[skills.Unit]skills.Name // that the Units which are the source's have there
}

// A refreshFunc returns that for an expert of base.
type refreshFunc func(ctx context.Context, base *gitops.View, expert skills.Profile) (refreshed, error)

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
	return func(ctx context.Context, base *gitops.View, expert skills.Profile) (refreshed, error) {
		plan, err := found.Refresh(im.into(ctx, base, address), expert, part)
		if err != nil {
			return refreshed{}, refusal.New(refusal.NotFound,
				"%s has nothing that %s can follow, so nothing was changed: %v.", address, next.Expert, err)
		}
		next.Part = plan.Experts[0].Part
		names := sourceNames(next.Skills...)
		names[skills.ProfileUnit(expert.Name)] = next.Subagent
		return refreshed{plan, next, names}, nil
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
	return func(_ context.Context, base *gitops.View, expert skills.Profile) (refreshed, error) {
		own := slices.DeleteFunc(slices.Clone(expert.Skills), func(skill skills.Name) bool { return len(base.Pack.Users(skill)) > 1 })
		renamed := skills.ForkedSkillNames(source.Profile, expert.Name, base.Pack.Without(own))
		files, err := skills.ForkAs(source.FS, source.Profile, expert.Name, base.Pack, renamed)
		return refreshed{interop.Plan{Files: files}, next, forkNames(source.Profile, expert.Name, renamed)}, err
	}, nil
}
