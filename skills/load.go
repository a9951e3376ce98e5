package skills

import (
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
		case fold(dir) == profilesDir || fold(dir) == skillsDir:
			c.fail(dir, 0, "amux does not look in this folder; rename it to exactly %q", fold(dir))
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
		if dir := fold(name); dir == profilesDir || dir == skillsDir {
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
		if base := fold(path.Base(file)); !strings.HasPrefix(base, ".") && !strings.HasPrefix(base, "readme") {
			c.warn(IgnoredFile, file, "amux uses only the folders in %s/; if this file should take effect, move it into one", dir)
		}
	}
	slices.Sort(names)
	return names
}
