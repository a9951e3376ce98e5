package skills

import (
	"errors"
	"fmt"
	"io/fs"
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
	folded := fold(element)
	return (strings.HasPrefix(folded, ".git") || strings.HasPrefix(folded, "gi")) && gitName.MatchString(folded)
}

// fold gives two names the same key if some file system treats them as one file. It ignores
// case, Unicode form and the format characters that HFS+ skips.
func fold(name string) string {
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
