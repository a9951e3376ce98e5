package agent

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/coder/acp-go-sdk"

	"amux/gitops/refusal"
	"amux/runtime/agent/builtin"
	"amux/runtime/sandbox"
	"amux/skills"
)

// BuiltinCommand is the hidden subcommand of amux that runs builtin.Serve.
const BuiltinCommand = "agent"

// A kind of agent works out how to start one. It starts nothing itself.
type kind func(Config, Spec, folders) (launchPlan, error)

// A launchPlan is a command line, the variables that it needs besides those that
// every agent gets, and how to open its session.
type launchPlan struct {
	command []string
	env     variables
	setup   Setup
	login   borrowedLogin
}

// variables are part of an environment, by name.
type variables = map[string]string

// kind is for a valid entry.
func (c Config) kind(box sandbox.Sandbox) kind {
	switch {
	case c.isBuiltin():
		return builtinAgent{box}.launchPlan
	case c.Command != nil:
		return customAgent
	}
	return presets[c.Preset].launchPlan
}

// builtinAgent is not in the sandbox itself; its shell is.
type builtinAgent struct{ sandbox sandbox.Sandbox }

func (b builtinAgent) launchPlan(config Config, spec Spec, dirs folders) (launchPlan, error) {
	models, err := config.requireModels(spec)
	if err != nil {
		return launchPlan{}, err
	}
	self, err := os.Executable()
	if err != nil {
		return launchPlan{}, fmt.Errorf("find amux's own program: %w", err)
	}
	own := builtin.Setup{
		BaseURL: config.BaseURL, KeyEnv: config.APIKeyEnv, Models: models, API: config.api(),
		MaxOutputTokens: config.MaxOutputTokens, SessionDirs: dirs.files.readable,
		Instructions: systemPrompt(spec, "call load_skill with its name", func(name skills.Name) string { return string(name) }),
		SkillsDir:    dirs.skills(), Home: dirs.home, Edits: spec.Permission >= skills.Workspace, Member: spec.Member,
	}
	if spec.Permission == skills.Full {
		read, _ := dirs.grants(spec.Permission)
		own.Shell = &builtin.Shell{Sandbox: b.sandbox, Read: read, Guard: dirs.guard(spec), Private: dirs.shell(), Env: dirs.variables(spec)}
	}
	if !spec.Task {
		own.StateDir = dirs.state
	}
	setup := Setup{Cwd: dirs.workspace, Servers: spec.Tools.overHTTP(), Model: spec.Model}
	if err := setup.Meta.Set(builtin.SetupKey, own); err != nil {
		return launchPlan{}, err
	}
	return launchPlan{command: []string{self, BuiltinCommand}, setup: setup}, nil
}

func customAgent(config Config, spec Spec, dirs folders) (launchPlan, error) {
	if err := config.requireKey(spec.Placement.Agent); err != nil {
		return launchPlan{}, err
	}
	relay, err := spec.Tools.overRelay(dirs)
	setup := Setup{
		Cwd: dirs.workspace, Servers: spec.Tools.overHTTP(), Stdio: relay, Model: spec.Model,
		Preamble: systemPromptWithPaths(spec, dirs),
	}
	return launchPlan{command: config.Command, setup: setup}, err
}

func (c Config) requireKey(agent string) error {
	if c.APIKeyEnv != "" && c.key() == "" {
		return refusal.New(refusal.NoAgent, "the agent %q needs a key in %s, which is not set; set it and start amux again",
			agent, c.APIKeyEnv)
	}
	return nil
}

// requireModels is for an agent that cannot choose a model at base_url by itself.
func (c Config) requireModels(spec Spec) ([]string, error) {
	switch {
	case len(c.Models) > 0:
		return c.Models, nil
	case spec.Model != "":
		return []string{spec.Model}, nil
	}
	return nil, refusal.New(refusal.NoAgent, "no model is chosen; set %s, or list models for the agent %q in config.yaml",
		modelVariable, spec.Placement.Agent)
}

// systemPromptWithPaths is for an agent that reads Skills with its own tools.
func systemPromptWithPaths(spec Spec, dirs folders) string {
	return systemPrompt(spec, "read its SKILL.md", func(name skills.Name) string {
		return fmt.Sprintf("%s (%s)", name, filepath.Join(dirs.skills(), string(name), "SKILL.md"))
	})
}

// systemPrompt is the instructions and the list of Skills. Nothing else of a
// launch may enter it: the two sides of a comparison must be prompted alike.
func systemPrompt(spec Spec, howToLoad string, label func(skills.Name) string) string {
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

func (s Setup) isBuiltin() bool { return s.Meta[builtin.SetupKey] != nil }

// RelayCommand is the hidden subcommand of amux that runs builtin.Relay on its one argument.
const RelayCommand = "relay"

// EachTurnHeader marks the requests of an agent that lists the tools anew in every
// turn, so that it need be offered only those which that turn may use.
const EachTurnHeader = builtin.EachTurnHeader

// ReplyKey holds, in the _meta of a tool's result, words with which the built-in agent ends its turn.
const ReplyKey = builtin.ReplyKey

// toolServer is the name by which agents know amux's MCP server.
const toolServer = "amux"

// Tools is the address of amux's MCP server, and one launch's credential for it.
type Tools struct{ URL, Token string }

func (t *Tools) overHTTP() []acp.McpServer {
	if t == nil {
		return nil
	}
	bearer := acp.HttpHeader{Name: "Authorization", Value: "Bearer " + t.Token}
	server := acp.McpServerHttpInline{Type: "http", Name: toolServer, Url: t.URL, Headers: []acp.HttpHeader{bearer}}
	return []acp.McpServer{{Http: &server}}
}

// overRelay keeps the credential in a file, so that the server's description holds no secret.
func (t *Tools) overRelay(dirs folders) ([]acp.McpServer, error) {
	if t == nil {
		return nil, nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find amux's own program: %w", err)
	}
	file := filepath.Join(dirs.launch, "relay.json")
	data, err := json.Marshal(builtin.RelayTarget(*t))
	if err == nil {
		err = os.WriteFile(file, data, 0o600)
	}
	server := acp.McpServerStdio{Name: toolServer, Command: self, Args: []string{RelayCommand, file}, Env: []acp.EnvVariable{}}
	return []acp.McpServer{{Stdio: &server}}, err
}
