package skills

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// Load runs the whole Contract on the Pack at the root of fsys. It follows no
// symbolic link, and reads no file but pack.yaml, each profile.yaml, the
// instructions and each SKILL.md. Unless the Report is OK, the Pack is only
// what could be made out, and must not be run.
func Load(fsys fs.FS) (*Pack, Report) {
	c := newChecker(fsys)
	root := newFolder(".")
	subfolders := c.addFiles(root, ".")
	defaults, ok := c.checkManifest(root)
	if !ok {
		return &Pack{}, c.finish()
	}
	c.checkRootFiles(root)

	pack := &Pack{defaults: defaults}
	for _, entry := range subfolders {
		switch dir := entry.Name(); {
		case dir == profilesDir:
			for _, name := range c.unitNames(dir) {
				pack.profiles = append(pack.profiles, c.checkProfile(name))
			}
		case dir == skillsDir:
			for _, name := range c.unitNames(dir) {
				pack.skills = append(pack.skills, c.checkSkill(name))
			}
		case Fold(dir) == profilesDir || Fold(dir) == skillsDir:
			c.fail(dir, 0, "amux does not look in this folder; rename it to exactly %q", Fold(dir))
		default:
			c.walk(newFolder(dir), dir)
		}
	}
	for _, entry := range pack.profiles {
		c.checkReferences(entry, pack.skills.lacks, pack.profiles.lacks)
	}
	pack.valid = c.report.OK()
	return pack, c.finish()
}

// checkRootFiles allows any file beside pack.yaml, unless its name clashes with one that a
// Pack uses.
func (c *checker) checkRootFiles(root *folder) {
	for name := range root.sizes {
		if dir := Fold(name); dir == profilesDir || dir == skillsDir {
			c.fail(name, 0, "is a file, but the name belongs to the folder %s/; rename it or remove it", dir)
		}
	}
}

// unitNames checks profiles/ or skills/ itself, and returns the names in it, sorted.
func (c *checker) unitNames(dir string) []Name {
	loose := newFolder(dir)
	var names []Name
	for _, entry := range c.addFiles(loose, dir) {
		// A clone, because an entry's name may be a slice of a whole listing.
		if name, err := ParseName(strings.Clone(entry.Name())); err != nil {
			c.fail(path.Join(dir, entry.Name()), 0, "rename the folder: %v", err)
		} else {
			names = append(names, name)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(loose.sizes)) {
		if base := Fold(path.Base(file)); !strings.HasPrefix(base, ".") && !strings.HasPrefix(base, "readme") {
			c.warn(IgnoredFile, file, "amux uses only the folders in %s/; if this file should take effect, move it into one", dir)
		}
	}
	slices.Sort(names)
	return names
}

// Findings checks these Profiles and Skills by themselves, without looking at the Skills and
// delegates that they refer to.
func (f Files) Findings() []Finding {
	c := newChecker(f.FS())
	c.ignoreLinks = true
	for _, unit := range f.Units() {
		if name, ok := unit.Profile(); ok {
			c.checkProfile(name)
		} else if name, ok := unit.Skill(); ok {
			c.checkSkill(name)
		}
	}
	return c.finish().Findings
}

// Revise runs the Contract on fsys, which differs from the files of p only in
// the touched Units; each may have been added, changed or removed. For a change
// to a file that is in no Unit, use [Load].
//
// The findings are those of Load, but the warnings are only those of the
// touched Units. While the Pack keeps the Contract, no other Unit is read.
func (p *Pack) Revise(fsys fs.FS, touched []Unit) (*Pack, Report) {
	touched = slices.Compact(slices.Sorted(slices.Values(touched)))
	if next, report, ok := p.reviseUnits(fsys, touched); ok {
		return next, report
	}
	next, report := Load(fsys)
	report.Warnings = slices.DeleteFunc(report.Warnings, func(w Warning) bool {
		unit, _ := UnitOf(w.Path)
		_, found := slices.BinarySearch(touched, unit)
		return !found
	})
	return next, report
}

// reviseUnits is the fast path of Revise. It reports false in the rare cases where a change
// could cause findings outside its own Units and the references to them.
func (p *Pack) reviseUnits(fsys fs.FS, touched []Unit) (*Pack, Report, bool) {
	if !p.valid {
		return nil, Report{}, false
	}
	c := newChecker(fsys)
	next := &Pack{defaults: p.defaults}
	profiles, skills := map[Name]*profileEntry{}, map[Name]*Skill{} // nil: removed
	for _, unit := range touched {
		if unit == ManifestUnit {
			root := newFolder(".")
			c.addFiles(root, ".")
			defaults, ok := c.checkManifest(root)
			if _, isFile := root.sizes[manifestFile]; !ok || !isFile {
				return nil, Report{}, false
			}
			next.defaults = defaults
			continue
		}
		info, err := fs.Lstat(fsys, string(unit))
		removed := errors.Is(err, fs.ErrNotExist)
		if owner, _ := UnitOf(string(unit) + "/file"); owner != unit || !removed && (err != nil || !info.IsDir()) {
			return nil, Report{}, false
		}
		if name, ok := unit.Profile(); ok {
			if profiles[name] = nil; !removed {
				profiles[name] = c.checkProfile(name)
			}
		} else if name, ok := unit.Skill(); ok {
			if skills[name] = nil; !removed {
				skills[name] = c.checkSkill(name)
			}
		}
	}
	next.profiles, next.skills = p.profiles.with(profiles), p.skills.with(skills)

	if removesAny(profiles) || removesAny(skills) {
		for _, entry := range next.profiles {
			c.checkReferences(entry, removedIn(skills), removedIn(profiles))
		}
	}
	for _, entry := range profiles {
		if entry != nil {
			c.checkReferences(entry, next.skills.lacks, next.profiles.lacks)
		}
	}
	if !distinct(fsys, profilesDir, p.profiles, profiles) || !distinct(fsys, skillsDir, p.skills, skills) {
		return nil, Report{}, false
	}
	next.valid = c.report.OK()
	return next, c.finish(), true
}

func removedIn[E any](changes map[Name]*E) func(Name) bool {
	return func(name Name) bool {
		entry, touched := changes[name]
		return touched && entry == nil
	}
}

func removesAny[E any](changes map[Name]*E) bool {
	for _, entry := range changes {
		if entry == nil {
			return true
		}
	}
	return false
}

// distinct reports whether it is certain that no folder which changes adds to dir collides
// with another folder or file there.
func distinct[E named](fsys fs.FS, dir string, before index[E], changes map[Name]E) bool {
	var none E
	added := map[string]int{} // by folded name, the entries of dir that have it
	for name, entry := range changes {
		if entry != none && before.lacks(name) {
			added[Fold(string(name))] = 0
		}
	}
	if len(added) == 0 {
		return true
	}
	entries, err := fs.ReadDir(fsys, dir)
	for _, entry := range entries {
		key := Fold(entry.Name())
		if count, ok := added[key]; ok && count > 0 {
			return false
		} else if ok {
			added[key]++
		}
	}
	return err == nil
}
