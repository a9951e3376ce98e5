package interop

import (
	"io/fs"
	"path"
	"slices"

	"amux/skills"
)

const exportRoot = ".claude"

// A header is the front matter of an exported subagent.
type header struct {
	Name        skills.Name   `yaml:"name"`
	Description string        `yaml:"description"`
	Tools       string        `yaml:"tools,omitempty"`
	Skills      []skills.Name `yaml:"skills,omitempty,flow"`
}

// toolsFor lists the tools of each permission. An export must list them, because a subagent
// that lists none gets them all.
var toolsFor = map[skills.Permission]string{
	skills.ReadOnly:  "Read, Grep, Glob",
	skills.Workspace: "Read, Grep, Glob, Edit, Write",
}

// Export returns an expert of the Pack in from as a subagent and its Skills,
// by their paths from a project's root.
func Export(from fs.FS, expert skills.Profile) (skills.Files, error) {
	prompt, err := expert.Prompt(from)
	if err != nil {
		return nil, err
	}
	used, err := skills.ReadUnits(from, expert.Units()[1:]...)
	if err != nil {
		return nil, err
	}
	const rule = "---\n"
	front := encode(header{expert.Name, expert.Description, toolsFor[expert.Permission], expert.Skills})
	files := skills.Files{
		path.Join(exportRoot, "agents", string(expert.Name)+".md"): {Data: slices.Concat([]byte(rule), front, []byte(rule), []byte(prompt))},
	}
	for name, file := range used {
		files[path.Join(exportRoot, name)] = file
	}
	return files, nil
}
