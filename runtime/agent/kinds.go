package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"amux/gitops/refusal"
	"amux/runtime/agent/internal/wire"
	"amux/skills"
)

// BuiltinCommand is the hidden subcommand of amux that runs builtin.Serve.
const BuiltinCommand = "agent"

// A kind of agent works out how to start one. It starts nothing itself.
type kind func(Config, Spec, folders) (recipe, error)

// A recipe is a command line, the variables that it needs besides those that
// every agent gets, and how to open its session.
type recipe struct {
	command []string
	env     []string
	setup   Setup
}

// kind returns nil for an unknown preset.
func (c Config) kind() kind {
	switch {
	case c.isBuiltin():
		return builtinAgent
	case c.Command != nil:
		return customAgent
	}
	return nil
}

func builtinAgent(config Config, spec Spec, dirs folders) (recipe, error) {
	models := config.Models
	if len(models) == 0 && spec.Model != "" {
		models = []string{spec.Model}
	}
	if len(models) == 0 {
		return recipe{}, refusal.New(refusal.NoAgent, "no model is chosen; set %s, or list models for the agent %q in config.yaml", modelVariable, spec.Placement.Agent)
	}
	self, err := os.Executable()
	if err != nil {
		return recipe{}, fmt.Errorf("find amux's own program: %w", err)
	}
	own := wire.Setup{
		BaseURL: config.BaseURL, KeyEnv: config.APIKeyEnv, Models: models,
		Instructions: briefing(spec, "call load_skill with its name", func(name skills.Name) string { return string(name) }),
		SkillsDir:    dirs.skills(), Home: dirs.home,
	}
	if !spec.Task {
		own.StateDir = dirs.state
	}
	setup := Setup{Cwd: dirs.workspace, Servers: spec.Tools.overHTTP(), Model: spec.Model}
	if err := setup.Meta.Set(wire.SetupKey, own); err != nil {
		return recipe{}, err
	}
	return recipe{command: []string{self, BuiltinCommand}, setup: setup}, nil
}

func customAgent(config Config, spec Spec, dirs folders) (recipe, error) {
	if config.APIKeyEnv != "" && config.key() == "" {
		return recipe{}, refusal.New(refusal.NoAgent, "the agent %q needs a key in %s, which is not set; set it and start amux again", spec.Placement.Agent, config.APIKeyEnv)
	}
	preamble := briefing(spec, "read its SKILL.md", func(name skills.Name) string {
		return fmt.Sprintf("%s (%s)", name, filepath.Join(dirs.skills(), string(name), "SKILL.md"))
	})
	setup := Setup{Cwd: dirs.workspace, Servers: spec.Tools.overHTTP(), Model: spec.Model, Preamble: preamble}
	return recipe{command: config.Command, setup: setup}, nil
}

// briefing is the instructions and the list of Skills. Nothing else of a
// launch may enter it: the two sides of a comparison must be prompted alike.
func briefing(spec Spec, howToLoad string, label func(skills.Name) string) string {
	if len(spec.Skills) == 0 {
		return spec.Instructions
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n# Skills\n\nWhen a Skill's description fits the request, %s before you begin, and follow it.\n\n",
		strings.TrimRight(spec.Instructions, "\n"), howToLoad)
	for _, skill := range spec.Skills {
		fmt.Fprintf(&text, "- %s: %s\n", label(skill.Name), oneLine(skill.Description))
	}
	return text.String()
}
