package change

import (
	"context"
	"maps"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/gitops/source"
	"amux/skills"
	"amux/skills/interop"
)

// An upstreamFetcher finds what one source has now. It holds the path of it that it read last, and no other.
type upstreamFetcher struct {
	importer
	read source.Reader // unless the source is a builtin expert

	from, path string
	fetched    map[skills.Name]*fetchedSource // by the one name that was asked for, or "" for all
}

type fetchedSource struct {
	found *interop.Collection
	err   error

	view     *gitops.View // that versions is for
	versions func(interop.Wanted) (interop.Version, bool)
}

func (t tracked) wanted() interop.Wanted {
	return interop.Wanted{Unit: t.Unit, Name: t.Name, Base: t.base, Alone: t.Only, Anywhere: t.PathUnknown}
}

// version returns what t's source has of it, as it would go into view.
func (f *upstreamFetcher) version(ctx context.Context, view *gitops.View, t tracked) (interop.Version, error) {
	if ref, ok := t.Builtin(); ok {
		return f.builtinVersion(ctx, view, t, ref)
	}
	if f.fetched == nil || f.path != t.Path {
		f.path, f.fetched = t.Path, map[skills.Name]*fetchedSource{}
	}
	// What lies inside another Skill is found only by its name.
	for _, only := range []skills.Name{"", t.Name} {
		s := f.fetch(only)
		if s.err == nil && s.view != view {
			s.view = view
			s.versions, s.err = s.found.Versions(f.libraryOf(view))
		}
		if s.err != nil && only == "" {
			return interop.Version{}, s.err
		} else if s.err != nil {
			break
		}
		if version, ok := s.versions(t.wanted()); ok {
			return version, nil
		}
	}
	return interop.Version{}, dropped(t)
}

func dropped(t tracked) error {
	return refusal.New(refusal.NotFound, "%s no longer has %s. The library keeps %s as it is.", t.From, t.Name, t.name())
}

func (f *upstreamFetcher) fetch(only skills.Name) *fetchedSource {
	if f.fetched[only] == nil {
		var names []skills.Name
		if only != "" {
			names = append(names, only)
		}
		found, err := f.read(f.path, names)
		f.fetched[only] = &fetchedSource{found: found, err: err}
	}
	return f.fetched[only]
}

// builtinVersion forks a builtin expert afresh, under the names that the library's fork has.
func (f *upstreamFetcher) builtinVersion(ctx context.Context, view *gitops.View, t tracked, ref skills.Ref) (interop.Version, error) {
	builtin, err := f.library.Current(ctx, skills.Builtin)
	if err != nil {
		return interop.Version{}, err
	}
	profile, ok := builtin.Pack.Profile(ref.Name)
	target, isProfile := t.Unit.Profile()
	if !ok || !isProfile && !slices.Contains(profile.Skills, t.Name) {
		return interop.Version{}, dropped(t)
	}
	renamed := map[skills.Name]skills.Name{}
	if skill, isSkill := t.Unit.Skill(); isSkill {
		target, renamed[t.Name] = ref.Name, skill
	} else if renamed, err = f.forkedNames(ctx, view, t, profile); err != nil {
		return interop.Version{}, err
	}
	maps.DeleteFunc(renamed, func(old, name skills.Name) bool { return old == name })
	files, err := skills.ForkAs(builtin.FS, profile, target, view.Pack, renamed)
	version := interop.Version{Files: byUnit(files)[t.Unit], Labels: profile.Labels, SkillNames: forkNames(profile, target, renamed)}
	maps.DeleteFunc(files, func(path string, _ skills.File) bool {
		unit, _ := skills.UnitOf(path)
		return !isProfile || exists(view, unit)
	})
	version.Skills = files
	return version, err
}

// forkedNames returns the names that a builtin expert's Skills have in its fork t, or would get there.
func (f *upstreamFetcher) forkedNames(
	ctx context.Context, view *gitops.View, t tracked, builtin skills.Profile,
) (map[skills.Name]skills.Name, error) {
	target, _ := t.Unit.Profile()
	renamed, manifest := skills.ForkedSkillNames(builtin, target, view.Pack), interop.ManifestOf(t.Unit)
	sources, err := f.origins.Sources(ctx, view)
	for _, name := range slices.Concat(interop.ListedSkills(t.mine[manifest].Data), interop.ListedSkills(t.base[manifest].Data)) {
		if s, ok := sources.Of[skills.SkillUnit(name)]; ok && s.From == t.From {
			renamed[s.Name] = name
		} else if slices.Contains(builtin.Skills, name) {
			renamed[name] = name
		}
	}
	return renamed, err
}
