package change

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"amux/gitops"
	"amux/runtime/experts"
	"amux/skills"
	"amux/skills/keyscan"
)

// A taking is a Profile or a Skill as an edit takes it from a source. Its commit records it, as the base of the next merge.
type taking struct {
	experts.SourceRecord
	files skills.Files
}

// byUnit splits files into their Units.
func byUnit(files skills.Files) map[skills.Unit]skills.Files {
	units := map[skills.Unit]skills.Files{}
	for path, file := range files {
		unit, _ := skills.UnitOf(path)
		if units[unit] == nil {
			units[unit] = skills.Files{}
		}
		units[unit][path] = file
	}
	return units
}

// takings returns one for each Unit of files that names has. That gives its name in the source.
func takings(from experts.SourceRecord, files skills.Files, names map[skills.Unit]skills.Name) (taken []taking) {
	units := byUnit(files)
	for _, unit := range slices.Sorted(maps.Keys(units)) {
		if from.Unit, from.Name = unit, names[unit]; from.Name != "" {
			taken = append(taken, taking{from, units[unit]})
		}
	}
	return taken
}

// sourceNames returns the names that some Skills have in their source, which are their own.
func sourceNames(listed ...skills.Name) map[skills.Unit]skills.Name {
	names := map[skills.Unit]skills.Name{}
	for _, name := range listed {
		names[skills.SkillUnit(name)] = name
	}
	return names
}

// forkNames returns the names that the Units of a fork have in the expert that it copies.
func forkNames(source skills.Profile, target skills.Name, renamed map[skills.Name]skills.Name) map[skills.Unit]skills.Name {
	names := map[skills.Unit]skills.Name{skills.ProfileUnit(target): source.Name}
	for _, skill := range source.Skills {
		if now, ok := renamed[skill]; ok {
			names[skills.SkillUnit(now)] = skill
		} else {
			names[skills.SkillUnit(skill)] = skill
		}
	}
	return names
}

// sourceEffects records what an edit takes from a source, and warns of the paths that a fork outdates.
func (p *Pipeline) sourceEffects(ctx context.Context, edit Edit, result *gitops.Preview) (effects experts.Effects, _ error) {
	taken := edit.taken
	if !edit.Source.IsZero() {
		from := result.Before
		if edit.Source.Namespace == skills.Builtin {
			var err error
			if from, err = p.Library.Current(ctx, skills.Builtin); err != nil {
				return effects, err
			}
		}
		source, _ := from.Pack.Profile(edit.Source.Name)
		renamed, folders := skills.ForkedSkillNames(source, edit.Target.Name, result.Before.Pack), map[string]skills.Name{}
		for old, name := range renamed {
			folders[string(old)] = name
		}
		files, err := skills.ReadUnits(result.After.FS, experts.UnitsOf(result.After, edit.Target.Name)...)
		if err != nil {
			return effects, err
		}
		if effects.Warnings = files.OutdatedLinks(folders); edit.Source.Namespace == skills.Builtin {
			taken = takings(experts.SourceRecord{From: edit.Source.String()}, edit.Change.Put, forkNames(source, edit.Target.Name, renamed))
		}
	}
	put := byUnit(edit.Change.Put)
	for _, one := range taken {
		committed, err := put[one.Unit], error(nil)
		if !exists(result.After, one.Unit) {
			continue
		} else if committed == nil || edit.Change.Patch != "" {
			if committed, err = skills.ReadUnits(result.After.FS, one.Unit); err != nil {
				return effects, err
			}
		}
		effects.Trailers = append(effects.Trailers, one.Trailer(one.files, committed))
	}
	return effects, nil
}

// refuseKeysTaken refuses a source's files if they hold a key that the library's do not. The commit would
// record it, even where the merge leaves it out.
func (p *Pipeline) refuseKeysTaken(theirs, mine skills.Files) error {
	for _, path := range slices.Sorted(maps.Keys(theirs)) {
		find := p.Deployment.Keys.Find
		if keys := keyscan.Without(find(theirs[path].Data), find(mine[path].Data)); len(keys) > 0 {
			refused := secretFound(fmt.Sprintf("The source's %s, line %d, holds %s.", path, keys[0].Line, keys[0]), keys[:1])
			refused.Path, refused.Line = path, keys[0].Line
			return refused
		}
	}
	return nil
}

// sourceSet warns that /upstream will contact a source which only pulled commits name.
const sourceSet skills.WarningCode = "source_set"

// pulledSources warns of each source that these commits bring, unless the library takes from it already.
func (p *Pipeline) pulledSources(ctx context.Context, commits []gitops.PulledCommit, before *gitops.View) ([]skills.Warning, error) {
	named := map[string]bool{}
	for _, commit := range commits {
		for _, s := range experts.RecordedSources(commit.Commit) {
			if _, builtin := s.Builtin(); !builtin && s.From != "" {
				named[s.From] = true
			}
		}
	}
	if len(named) == 0 {
		return nil, nil
	}
	known, err := p.Origins.Sources(ctx, before)
	for _, s := range known.Of {
		delete(named, s.From)
	}
	if len(named) == 0 {
		return nil, err
	}
	return []skills.Warning{{Code: sourceSet, Message: "the pulled commits take from " +
		strings.Join(slices.Sorted(maps.Keys(named)), ", ") + ", which /upstream will fetch"}}, err
}
