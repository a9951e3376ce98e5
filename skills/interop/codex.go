package interop

import (
	"errors"
	"fmt"
	"strings"

	"github.com/BurntSushi/toml"

	"amux/skills/bom"
)

var errNoInstructions = errors.New("has no developer_instructions, so it is not an agent of Codex")

// parseCodexAgent reads one of the TOML files that Codex keeps in .codex/agents.
func parseCodexAgent(data []byte) (*subagent, error) {
	var file struct {
		Name, Description, Model string
		Instructions             string `toml:"developer_instructions"`
		Sandbox                  string `toml:"sandbox_mode"`
	}
	keys, err := toml.Decode(bom.Trim(string(data)), &file)
	if err != nil {
		return nil, fmt.Errorf("is not an agent of Codex in valid TOML (%w)", err)
	} else if file.Instructions == "" {
		return nil, errNoInstructions
	}
	from := &subagent{name: file.Name, description: strings.TrimSpace(file.Description), body: []byte(file.Instructions), model: file.Model}
	if file.Sandbox != "read-only" {
		from.lostTools = "it could change files, and is read-only here"
	}
	if keys.IsDefined("mcp_servers") {
		from.programs = []string{"mcp_servers"}
	}
	return from, nil
}
