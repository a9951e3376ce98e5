package interop

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"amux/skills"
	"amux/skills/bom"
	"amux/skills/internal/evals"
)

// isSuite reports whether a file outside every Skill holds saved tests, in a form that amux reads or not.
func isSuite(name string) bool {
	return slices.Contains([]string{"evals.json", "evals.yaml", "evals.yml", "eval.yaml", "eval.yml"}, strings.ToLower(path.Base(name)))
}

// placeSuites gives each Skill the suite that its source keeps outside it, as in evals/NAME/evals.json.
// A suite that cannot be taken is reported.
func (s *listing) placeSuites(ctx context.Context) error {
	s.findSuitesAbove()
	byName := map[skills.Name][]*folder{}
	for i, f := range s.folders {
		if name, ok := skills.NameFrom(f.name); ok && len(s.suites) > 0 {
			byName[name] = append(byName[name], &s.folders[i])
		}
	}
	for _, suite := range s.suites {
		name, _ := skills.NameFrom(path.Base(path.Dir(suite)))
		if byName[name] == nil {
			name = s.skillNamedIn(suite)
		}
		if byName[name] == nil && len(s.folders) > 0 {
			s.addUnreadable(suite, "holds saved tests of no Skill here; move it into the evals folder of its Skill, as evals.json")
		}
		for _, f := range nearest(byName[name], suite) {
			if err := s.takeSuite(ctx, f, suite); err != nil {
				return err
			}
		}
	}
	return nil
}

// findSuitesAbove looks for evals/NAME in the folders above the one that was walked.
func (s *listing) findSuitesAbove() {
	for dir := s.Path; dir != "."; {
		dir = path.Dir(dir)
		for _, f := range s.folders {
			wanted := path.Join(dir, evals.Folder, f.name, "evals.json")
			if found, err := s.resolve(wanted, "."); err == nil && !slices.Contains(s.suites, found.from) {
				s.suites = append(s.suites, found.from)
			}
		}
	}
}

func (s *listing) skillNamedIn(suite string) skills.Name {
	var head struct {
		Skill string `json:"skill_name"`
	}
	if found, err := s.resolve(suite, "."); err == nil {
		data, _ := s.readDocument(found)
		_ = json.Unmarshal(bom.TrimBytes(data), &head) // one that names no Skill is reported
	}
	name, _ := skills.NameFrom(head.Skill)
	return name
}

// nearest returns those of several Skills of one name that share the deepest folder with a suite.
func nearest(folders []*folder, suite string) []*folder {
	for dir := path.Dir(suite); len(folders) > 1 && dir != "."; dir = path.Dir(dir) {
		if near := slices.DeleteFunc(slices.Clone(folders), func(f *folder) bool { return !within(f.dir, dir) }); len(near) > 0 {
			return near
		}
	}
	return folders
}

// takeSuite makes the folder of a suite the evals folder of f, or notes in f why not.
func (s *listing) takeSuite(ctx context.Context, f *folder, suite string) error {
	dir := path.Dir(suite)
	leave := func(why string) error {
		f.omitted = append(f.omitted, Skip{suite, "holds saved tests of " + f.name + ", but " + why +
			"; put its cases in that Skill's evals/evals.json"})
		return nil
	}
	switch {
	case !strings.EqualFold(path.Ext(suite), ".json"):
		return leave("in a form that amux does not read")
	case slices.ContainsFunc(f.files, func(own file) bool { return within(strings.ToLower(own.path), evals.Folder) }):
		return leave("the Skill has an evals folder of its own")
	case within(f.dir, dir) || slices.ContainsFunc(s.suites, func(other string) bool { return within(path.Dir(path.Dir(other)), dir) }):
		return leave("its folder holds more than that")
	}
	joined := *f
	joined.files, joined.omitted = slices.Clone(f.files), slices.Clone(f.omitted)
	if err := s.list(ctx, &joined, evals.Folder, []string{dir}); err != nil {
		return err
	}
	if !joined.fits() {
		return leave("its folder is too large for a Skill, or has a file that a Skill cannot hold")
	}
	joined.nested = f.nested
	*f = joined
	return nil
}

// fits reports whether a Unit could hold all of the folder's files.
func (f folder) fits() bool {
	sizes := map[string]int64{}
	for _, file := range f.files {
		info, err := file.entry.Info()
		if err != nil || skills.CheckPath(path.Join(string(skills.SkillUnit("any")), file.path)) != nil {
			return false
		}
		sizes[file.path] = info.Size()
	}
	return f.err == nil && skills.CheckSizes(sizes) == nil
}
