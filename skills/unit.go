package skills

import (
	"path"
	"strings"
)

// The fixed names of Pack format 1.
const (
	manifestFile = "pack.yaml"
	profilesDir  = "profiles"
	skillsDir    = "skills"
	profileFile  = "profile.yaml"
	promptFile   = "prompt.md"
	skillFile    = "SKILL.md"
)

// A Unit is what is checked, copied and replaced as a whole: "pack.yaml",
// "profiles/<name>" or "skills/<name>". It is also its own path in the Pack.
type Unit string

// ManifestUnit is the file that holds a Pack's format and defaults.
const ManifestUnit Unit = manifestFile

// ProfileUnit is the folder of the named Profile.
func ProfileUnit(name Name) Unit { return Unit(profilesDir + "/" + name) }

// SkillUnit is the folder of the named Skill.
func SkillUnit(name Name) Unit { return Unit(skillsDir + "/" + name) }

// UnitOf returns the Unit that holds the file at path. Files at the root,
// loose files in profiles/ and skills/, and files in a folder whose name is
// not a valid [Name] are in none.
func UnitOf(path string) (Unit, bool) {
	if path == manifestFile {
		return ManifestUnit, true
	}
	dir, rest, _ := strings.Cut(path, "/")
	name, file, _ := strings.Cut(rest, "/")
	if dir != profilesDir && dir != skillsDir || file == "" {
		return "", false
	}
	if _, err := ParseName(name); err != nil {
		return "", false
	}
	return Unit(dir + "/" + name), true
}

// Profile returns the name of the Profile that u is, if it is one.
func (u Unit) Profile() (Name, bool) { return u.in(profilesDir) }

// Skill returns the name of the Skill that u is, if it is one.
func (u Unit) Skill() (Name, bool) { return u.in(skillsDir) }

func (u Unit) in(dir string) (Name, bool) {
	if parent, name, ok := strings.Cut(string(u), "/"); ok && parent == dir {
		return Name(name), true
	}
	return "", false
}

// file is the Pack path of a file inside u.
func (u Unit) file(name string) string { return path.Join(string(u), name) }
