package tools

import (
	"bytes"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"amux/gitops/refusal"
	"amux/skills"
	"amux/skills/suite"
)

// scripts is what the scripts of one Skill show.
type scripts struct {
	any        bool
	keys       []string // variables that they read, and that are named like keys
	unrunnable []string // why, once for each cause
}

// keySuffixes end the names of the variables that hold keys.
var keySuffixes = []string{"_KEY", "_TOKEN", "_SECRET", "_PASSWORD"}

// keyRead matches a read of such a variable in Python, JavaScript, Ruby or a shell.
var keyRead = regexp.MustCompile(`(?:(?:environ(?:\.get)?|getenv|ENV)[(\[]\s*["']|process\.env\.|\$\{)([A-Z][A-Z0-9_]*(?:` + strings.Join(keySuffixes, "|") + `))\b`)

func keysReadBy(script []byte) (keys []string) {
	// The pattern is slow, and most scripts read no key.
	if slices.ContainsFunc(keySuffixes, func(suffix string) bool { return bytes.Contains(script, []byte(suffix)) }) {
		for _, match := range keyRead.FindAllSubmatch(script, -1) {
			keys = append(keys, string(match[1]))
		}
	}
	return keys
}

func readScripts(fsys fs.FS, skill skills.Name) (found scripts, err error) {
	root, causes := string(skills.SkillUnit(skill)), map[string]bool{}
	err = fs.WalkDir(fsys, root, func(file string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(file, root+"/")
		// Only a file with no extension has to be read to know whether it is a script.
		if err != nil || entry.IsDir() || suite.Holds(file) || path.Ext(name) != "" && !IsScript(name, nil) {
			return err
		}
		data, err := fs.ReadFile(fsys, file)
		if err != nil || !IsScript(name, data) {
			return err
		}
		found.any = true
		if _, err := Interpreter(name, data); err != nil {
			if cause := strings.TrimPrefix(refusal.From(err).Message, name); !causes[cause] {
				causes[cause], found.unrunnable = true, append(found.unrunnable, err.Error())
			}
		}
		found.keys = append(found.keys, keysReadBy(data)...)
		return nil
	})
	return found, err
}
