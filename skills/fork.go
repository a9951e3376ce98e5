package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"amux/skills/internal/frontmatter"
	"amux/skills/yamlfile"
)

// Fork copies the expert source, whose files are in from, and returns the files that add the
// copy to the Pack into under the name target. The copy gets its own Skills: if a Skill's name
// is taken, the copy's is <target>-<skill>. It keeps the source's agent, models and
// permission, whatever the defaults of into are.
func Fork(from fs.FS, source Profile, target Name, into *Pack) (Files, error) {
	return ForkAs(from, source, target, into, ForkedSkillNames(source, target, into))
}

// ForkAs is Fork with the new names of the Skills given.
func ForkAs(from fs.FS, source Profile, target Name, into *Pack, renamed map[Name]Name) (Files, error) {
	original, err := ReadUnits(from, source.Units()...)
	if err != nil {
		return nil, err
	}
	moves := map[Unit]Unit{ProfileUnit(source.Name): ProfileUnit(target)}
	for old, name := range renamed {
		moves[SkillUnit(old)] = SkillUnit(name)
	}
	files := make(Files, len(original))
	for name, file := range original {
		if unit, _ := UnitOf(name); moves[unit] != "" {
			name = string(moves[unit]) + strings.TrimPrefix(name, string(unit))
		}
		files[name] = file
	}

	for _, name := range renamed {
		path := SkillUnit(name).file(skillFile)
		file := files[path]
		file.Data = frontmatter.Rename(file.Data, string(name))
		files[path] = file
	}
	path := ProfileUnit(target).file(profileFile)
	file := files[path]
	if file.Data, err = forkProfile(file.Data, source, renamed, into.defaults); err != nil {
		return nil, fmt.Errorf("fork %s: %w", source.Name, err)
	}
	files[path] = file
	return files, nil
}

// ForkedSkillNames returns the new names of the Skills that cannot keep theirs.
func ForkedSkillNames(source Profile, target Name, into *Pack) map[Name]Name {
	taken := map[string]bool{string(amuxSkillName): true}
	for _, skill := range into.skills {
		taken[Fold(string(skill.Name))] = true
	}
	var clashing []Name
	for _, name := range source.Skills {
		key := Fold(string(name))
		if taken[key] {
			clashing = append(clashing, name)
		}
		taken[key] = true
	}
	renamed := map[Name]Name{}
	for _, old := range clashing {
		stem := []rune(string(target + "-" + old))
		for n := 1; renamed[old] == ""; n++ {
			suffix := ""
			if n > 1 {
				suffix = "-" + strconv.Itoa(n)
			}
			name := string(stem[:min(len(stem), maxNameLength-len(suffix))]) + suffix
			if key := Fold(name); !taken[key] {
				taken[key], renamed[old] = true, Name(name)
			}
		}
	}
	return renamed
}

// forkProfile rewrites a profile.yaml to list the renamed Skills. It also writes out each
// value that would otherwise change under the new Pack's defaults.
func forkProfile(data []byte, source Profile, renamed map[Name]Name, defaults placement) ([]byte, error) {
	file, err := yamlfile.Edit(data)
	if err != nil {
		return nil, err
	}
	if listed := file.Value("skills"); listed != nil {
		for _, item := range listed.Content {
			if name, ok := renamed[Name(item.Value)]; ok {
				file.Replace(item, string(name))
			}
		}
	}
	var inherited Profile
	defaults.apply(&inherited)
	pin := func(key string, differs bool, value any) error {
		if !differs || file.Value(key) != nil {
			return nil
		}
		return file.Set(value, key)
	}
	if err := errors.Join(
		pin("agent", source.Agent != inherited.Agent, source.Agent),
		pin("models", !slices.Equal(source.Models, inherited.Models), source.Models),
		pin("permission", source.Permission != inherited.Permission, source.Permission),
	); err != nil {
		return nil, err
	}
	return file.Bytes()
}

// Without returns p as if these Skills were not in it, so that a [Fork] may take their names.
func (p *Pack) Without(skills []Name) *Pack {
	removed := map[Name]*Skill{}
	for _, name := range skills {
		removed[name] = nil
	}
	return &Pack{defaults: p.defaults, profiles: p.profiles, skills: p.skills.with(removed)}
}
