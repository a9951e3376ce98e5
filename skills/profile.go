package skills

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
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

	Export Export `json:"export,omitzero"`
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
		if IsSavedTest(file) {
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

// IsSavedTest reports whether a file of the Pack lies in a top-level evals folder.
func IsSavedTest(file string) bool { return evals.Holds(path.Dir(file)) }

// Labels mark what is confidential. They are a sorted set, and none means public.
type Labels []Name

// With returns l and more together.
func (l Labels) With(more Labels) Labels {
	all := append(append(Labels(nil), l...), more...) // nil if both are empty
	slices.Sort(all)
	return slices.Compact(all)
}

// Without returns those of l that are not in other.
func (l Labels) Without(other Labels) Labels {
	return slices.DeleteFunc(slices.Clone(l), func(label Name) bool { return slices.Contains(other, label) })
}

// Covers reports whether l has all of other.
func (l Labels) Covers(other Labels) bool { return len(other.Without(l)) == 0 }

func (l Labels) String() string { return list(l) }

// A Labelling holds the labels of a Pack's confidential Units.
type Labelling map[Unit]Labels

// Labelling gives each Profile its own labels, and each Skill those of all its users.
func (p *Pack) Labelling() Labelling {
	labelling := Labelling{}
	for _, entry := range p.profiles {
		if len(entry.Profile.Labels) > 0 {
			for _, unit := range entry.Profile.Units() {
				labelling[unit] = labelling[unit].With(entry.Profile.Labels)
			}
		}
	}
	return labelling
}

// Of returns the combined labels of these Units. So an expert that uses a confidential Skill
// is confidential, whatever its own Profile says.
func (l Labelling) Of(units ...Unit) (labels Labels) {
	for _, unit := range units {
		labels = labels.With(l[unit])
	}
	return labels
}
