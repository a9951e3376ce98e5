package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// CheckPath reports why a change may not put a file at path, which is relative
// to the Pack's root. The error names the path and the remedy.
func CheckPath(path string) error {
	if err := checkUnitPath(path); err != nil {
		return fmt.Errorf("%q: %w", path, err)
	}
	return nil
}

func checkUnitPath(path string) error {
	if err := checkSpelling(path); err != nil {
		return err
	}
	if _, ok := UnitOf(path); ok {
		return nil
	}
	if parts := strings.Split(path, "/"); len(parts) > 2 && (parts[0] == profilesDir || parts[0] == skillsDir) {
		_, err := ParseName(parts[1])
		return err
	}
	return errors.New("a file cannot go here; use pack.yaml, or a path under profiles/NAME/ or skills/NAME/")
}

// checkSpelling holds the rules for a path anywhere in a Pack.
func checkSpelling(path string) error {
	switch {
	case len(path) > maxPathLength:
		return fmt.Errorf("the path has %d bytes, over the limit of %d; shorten it", len(path), maxPathLength)
	case !utf8.ValidString(path):
		return errors.New("the name is not UTF-8; rename it")
	case !fs.ValidPath(path) || path == ".":
		return errors.New(`the path is not clean; write it from the Pack's root, with no leading or doubled "/" and no "." or ".."`)
	case strings.Count(path, "/") >= maxPathDepth:
		return fmt.Errorf("the path is more than %d levels deep; use fewer folders", maxPathDepth)
	case strings.Contains(path, `\`):
		return errors.New(`the path holds a backslash; separate folders with "/"`)
	}
	for element := range strings.SplitSeq(path, "/") {
		switch {
		case len(element) > maxElementLength:
			return fmt.Errorf("a name has %d bytes, over the limit of %d; shorten it", len(element), maxElementLength)
		case isGitName(element):
			return errors.New(".git, .gitattributes and .gitmodules change how git treats files, in any spelling; remove it")
		case strings.ContainsFunc(element, isControl):
			return errors.New("the name holds a control character; rename it")
		}
	}
	return nil
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || isHiddenControl(r) || r == '\u2028' || r == '\u2029'
}

// gitName matches the names of git's own files, including the spellings that NTFS accepts:
// short names, trailing dots or spaces, and a stream name.
var gitName = regexp.MustCompile(`^(\.git|\.gitattributes|\.gitmodules|git~1|(gitatt|gitmod)~[1-4]|(gi7d29|gi7eba)~[1-9])[. ]*(:.*)?$`)

func isGitName(element string) bool {
	folded := Fold(element)
	return (strings.HasPrefix(folded, ".git") || strings.HasPrefix(folded, "gi")) && gitName.MatchString(folded)
}

// Fold gives two names the same key if some file system treats them as one file. It ignores
// case, Unicode form and the format characters that HFS+ skips. No folder of a Pack may hold two such names.
func Fold(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		return strings.ToLower(name)
	}
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, name)
	return norm.NFC.String(cases.Fold().String(norm.NFD.String(visible)))
}

// skillFolder matches the names that coding agents replace with a Skill's own folder.
var skillFolder = regexp.MustCompile(`\{baseDir\}|\$\{(?:CLAUDE_|HERMES_)?SKILL_DIR\}|\$(?:CLAUDE_|HERMES_)?SKILL_DIR\b`)

// CutSkillFolder returns path without a leading {baseDir}/ or ${CLAUDE_SKILL_DIR}/, which makes
// it relative to the Skill that mentions it, and reports whether it had one.
func CutSkillFolder(path string) (inSkill string, found bool) {
	first, rest, _ := strings.Cut(path, "/")
	if first == "" || skillFolder.FindString(first) != first {
		return path, false
	}
	return strings.TrimLeft(rest, "/"), true
}

// ReplaceSkillFolder returns text with dir in place of each such name.
func ReplaceSkillFolder(text, dir string) string {
	return skillFolder.ReplaceAllLiteralString(text, dir)
}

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
