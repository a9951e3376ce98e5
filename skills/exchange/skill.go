package exchange

import (
	"io/fs"
	"path"
	"strings"

	"amux/skills"
)

// skill reads all of a Skill or refuses it. A Skill with a file missing would fail later, and
// less clearly.
func (r *reader) skill(f folder) *item {
	it := named(f.dir, f.name, skills.SkillUnit)
	if it.fault != nil || !r.wants(it.name) {
		return it
	}
	main := path.Join(f.dir, f.main)
	files, err := r.readFolder(f, it.name)
	if err != nil {
		it.refuse(main, "the Skill cannot be taken: %v", err)
		return it
	}
	unit := skills.SkillUnit(it.name)
	if findings := files.Findings(); len(findings) > 0 {
		it.refuse(main, "%s", explain(findings, unit, skillFile))
		return it
	}
	it.files, it.omitted = files, f.omitted
	if f.main != skillFile {
		it.warnings = append(it.warnings, warning(Renamed, unit, "its %s is %s here", f.main, skillFile))
	}
	for _, file := range files {
		r.room -= int64(len(file.Data))
	}
	return it
}

func (r *reader) readFolder(f folder, name skills.Name) (skills.Files, error) {
	if f.err != nil {
		return nil, f.err
	}
	sizes, executable := map[string]int64{}, map[string]bool{}
	for _, file := range f.files {
		info, err := file.entry.Info()
		if err != nil {
			return nil, err
		}
		sizes[file.path], executable[file.path] = info.Size(), info.Mode()&0o100 != 0
	}
	if err := skills.CheckSizes(sizes); err != nil {
		return nil, err
	}
	files := make(skills.Files, len(f.files))
	for _, file := range f.files {
		to := string(skills.SkillUnit(name)) + "/" + file.path
		if file.path == f.main {
			to = path.Join(path.Dir(to), skillFile)
		}
		if err := skills.CheckPath(to); err != nil {
			return nil, err
		}
		data, err := fs.ReadFile(r.FS, path.Join(f.dir, file.path))
		if err != nil {
			return nil, err
		}
		files[to] = skills.File{Data: data, Executable: executable[file.path]}
	}
	return files, nil
}

// explain turns a Unit's first findings into the reason for skipping its main file.
func explain(findings []skills.Finding, unit skills.Unit, main string) string {
	const enough = 3
	var reasons []string
	for _, finding := range findings[:min(enough, len(findings))] {
		if name, inside := strings.CutPrefix(finding.Path, string(unit)+"/"); inside && name != main {
			finding.Message = name + " " + finding.Message
		}
		reasons = append(reasons, finding.Message)
	}
	return strings.Join(reasons, ". ")
}
