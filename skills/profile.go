package skills

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"amux/skills/bom"
	"amux/skills/internal/evals"
)

// A Profile is an expert as it takes effect, with pack.yaml's defaults filled
// in. Its slices and its map belong to the Pack and must not be changed.
type Profile struct {
	Name         Name               `json:"name"`
	Description  string             `json:"description"`
	Instructions []string           `json:"instructions"` // paths in the Profile's folder
	Skills       []Name             `json:"skills,omitempty"`
	Agent        string             `json:"agent,omitempty"`  // empty: any
	Models       []string           `json:"models,omitempty"` // empty: any
	Permission   Permission         `json:"permission"`
	Delegates    []Ref              `json:"delegates,omitempty"`
	Settings     map[string]Setting `json:"settings,omitempty"`
	Labels       []Name             `json:"labels,omitempty"`

	// What it asks of config.yaml. These hold at every Permission.
	Scripts    ScriptAccess `json:"scripts,omitempty"`
	Secrets    []string     `json:"secrets,omitempty"` // for its scripts
	MCPServers []string     `json:"mcp_servers,omitempty"`
}

// Units returns the Profile's folder, then those of its Skills.
func (p Profile) Units() []Unit {
	units := []Unit{ProfileUnit(p.Name)}
	for _, name := range p.Skills {
		units = append(units, SkillUnit(name))
	}
	return units
}

// Prompt joins the instruction files, with a blank line between two. The first
// comes back byte for byte; later ones lose only a byte order mark. A file among
// the saved tests is left out, as no agent may read its answer key.
func (p Profile) Prompt(fsys fs.FS) (string, error) {
	var prompt strings.Builder
	for _, name := range p.Instructions {
		file := ProfileUnit(p.Name).file(name)
		if amongSavedTests(file) {
			continue
		}
		data, err := fs.ReadFile(fsys, file)
		if err != nil {
			return "", fmt.Errorf("read the instructions of %s: %w", p.Name, err)
		}
		text := string(data)
		if prompt.Len() > 0 {
			if !strings.HasSuffix(prompt.String(), "\n") {
				prompt.WriteByte('\n')
			}
			text = "\n" + bom.Trim(text)
		}
		prompt.WriteString(text)
	}
	return prompt.String(), nil
}

// amongSavedTests reports whether a file of the Pack lies in a top-level evals folder.
func amongSavedTests(file string) bool { return evals.Holds(path.Dir(file)) }
