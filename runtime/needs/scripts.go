package needs

import (
	"io/fs"
	"path"
	"regexp"
	"strings"

	"amux/gitops/refusal"
	"amux/runtime/script"
	"amux/skills"
	"amux/skills/suite"
)

// scripts is what the scripts of one Skill show.
type scripts struct {
	any        bool
	keys       []string // variables that they read, and that are named like keys
	unrunnable []string // why, once for each cause
}

// keyRead matches a read of a key's variable in Python, JavaScript, Ruby or a shell.
var keyRead = regexp.MustCompile(`(?:(?:environ(?:\.get)?|getenv|ENV)[(\[]\s*["']|process\.env\.|\$\{)([A-Z][A-Z0-9_]*_(?:KEY|TOKEN|SECRET|PASSWORD))\b`)

func readScripts(fsys fs.FS, skill skills.Name) (found scripts, err error) {
	root, causes := string(skills.SkillUnit(skill)), map[string]bool{}
	err = fs.WalkDir(fsys, root, func(file string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(file, root+"/")
		// Only a file with no extension has to be read to know whether it is a script.
		if err != nil || entry.IsDir() || suite.Holds(file) || path.Ext(name) != "" && !script.IsScript(name, nil) {
			return err
		}
		data, err := fs.ReadFile(fsys, file)
		if err != nil || !script.IsScript(name, data) {
			return err
		}
		found.any = true
		if _, err := script.Interpreter(name, data); err != nil {
			if cause := strings.TrimPrefix(refusal.From(err).Message, name); !causes[cause] {
				causes[cause], found.unrunnable = true, append(found.unrunnable, err.Error())
			}
		}
		for _, match := range keyRead.FindAllSubmatch(data, -1) {
			found.keys = append(found.keys, string(match[1]))
		}
		return nil
	})
	return found, err
}
