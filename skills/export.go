package skills

import (
	"fmt"
	"regexp"
	"slices"

	"amux/skills/yamlfile"
)

// Export is what a Profile tells Claude Code. It gives no right inside amux.
type Export struct {
	Tools []string `json:"tools,omitempty" yaml:"tools,omitempty,flow"`
	Model string   `json:"model,omitempty" yaml:"model,omitempty"`
}

const everyTool = "*"

var (
	readingTools = []string{"Read", "Grep", "Glob"}
	editingTools = []string{"Read", "Grep", "Glob", "Edit", "Write"}
)

// ExportedTools returns the tools that Claude Code gives the expert. Nil is all of them.
func (p Profile) ExportedTools() []string {
	switch {
	case slices.Contains(p.Export.Tools, everyTool):
		return nil
	case len(p.Export.Tools) > 0:
		return p.Export.Tools
	case p.Permission == ReadOnly:
		return readingTools
	case p.Permission == Workspace:
		return editingTools
	}
	return nil
}

// ToolsBeyond names the ExportedTools of p that other lacks. Reading files does not count, as any expert may do that.
func (p Profile) ToolsBeyond(other Profile) []string {
	has, had := p.ExportedTools(), other.ExportedTools()
	if had == nil {
		return nil
	} else if has == nil {
		return []string{"every tool"}
	}
	return slices.DeleteFunc(slices.Clone(has), func(tool string) bool {
		return slices.Contains(had, tool) || slices.Contains(readingTools, tool)
	})
}

var toolName = regexp.MustCompile(`^(\*|\w.*)$`)

// ParseToolName checks an item of export.tools. Claude Code would take a blank one for every tool.
func ParseToolName(text string) (string, error) {
	if !toolName.MatchString(text) {
		return "", fmt.Errorf(`%.60q does not name a tool of Claude Code; write one such as Bash, or "*" for all`, text)
	}
	return text, nil
}

// export reads the export key of a profile.yaml.
func (d document) export(block yamlfile.Field) Export {
	keys := d.Keys(block, "tools", "model")
	tools, _ := parseSet(d, keys["tools"], ParseToolName)
	return Export{Tools: tools, Model: d.Text(keys["model"])}
}
