package skills

import (
	"fmt"
	"slices"
	"strings"

	"amux/skills/internal/yamledit"
)

// MoveProfile returns f with the files of one Profile in the folder of another.
func (f Files) MoveProfile(from, to Name) Files {
	moved := make(Files, len(f))
	for path, file := range f {
		if rest, inside := strings.CutPrefix(path, string(ProfileUnit(from))+"/"); inside {
			path = ProfileUnit(to).file(rest)
		}
		moved[path] = file
	}
	return moved
}

// ReplaceDelegates edits the profile.yaml of a Profile in f, so that it delegates to other experts.
// A delegate that is replaced with the zero Ref is left out.
func (f Files) ReplaceDelegates(profile Name, replacements map[Ref]Ref) error {
	path := ProfileUnit(profile).file(profileFile)
	file := f[path]
	document, err := yamledit.Parse(file.Data)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	listed := document.Value("delegates")
	if listed == nil {
		return nil
	}
	var delegates []string
	for _, item := range listed.Content {
		ref, _ := ParseRef(item.Value) // the Contract reports one that is malformed
		if replacement, ok := replacements[ref]; ok {
			document.Replace(item, replacement.String())
		}
		delegates = append(delegates, item.Value)
	}
	if slices.Contains(delegates, "") {
		if err := document.Set("delegates", slices.DeleteFunc(delegates, func(ref string) bool { return ref == "" })); err != nil {
			return err
		}
	}
	file.Data, err = document.Bytes()
	f[path] = file
	return err
}
