package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"amux/runtime/agent/model"
	"amux/skills"
)

// A Config is one entry under agents in config.yaml. With neither Preset nor
// Command, it is the built-in agent.
type Config struct {
	// Preset is `claude`, `opencode` or `qwen`.
	Preset string `yaml:"preset,omitempty"`
	// Command is a program of your own that speaks ACP, with its arguments.
	Command []string `yaml:"command,omitempty"`
	// Env are more variables, which outrank a preset's.
	Env map[string]string `yaml:"env,omitempty"`
	// BaseURL is the address that `/chat/completions` follows. For `claude` and `api: anthropic`, it is the one
	// that `/v1/messages` follows.
	BaseURL string `yaml:"base_url,omitempty"`
	// API is `chat`, `responses` or `anthropic`, for the built-in agent. The default is `responses` at api.openai.com,
	// `anthropic` at api.anthropic.com, and `chat` elsewhere.
	API model.API `yaml:"api,omitempty"`
	// MaxOutputTokens is the limit on one answer of the built-in agent's model, thinking included. The default is the
	// service's, or 32000 for `api: anthropic`.
	MaxOutputTokens int `yaml:"max_output_tokens,omitempty"`
	// APIKeyEnv is the variable that holds the key. No other agent inherits it.
	APIKeyEnv string `yaml:"api_key_env,omitempty"`
	// Models are the models that experts may use. The first is the default.
	Models []string `yaml:"models,omitempty"`
	// Prices are what each model costs, by its name, for `amux usage`.
	Prices map[string]Price `yaml:"prices,omitempty"`
	// Permission is what the command is able to do, `full` by default.
	Permission *skills.Permission `yaml:"permission,omitempty"`
	// Sandbox says whether it is confined. The default is true for a preset, and false for a command.
	Sandbox *bool `yaml:"sandbox,omitempty"`
}

// The variables that stand in for what the built-in agent's entry leaves out.
const (
	baseURLVariable = "OPENAI_BASE_URL"
	keyVariable     = "OPENAI_API_KEY"
	modelVariable   = "AMUX_MODEL"
)

const (
	openAIBaseURL        = "https://api.openai.com/v1"
	anthropicBaseURL     = "https://api.anthropic.com"
	anthropicKeyVariable = "ANTHROPIC_API_KEY"
)

// usualAPIs are the defaults, by host, where that is not the chat API.
var usualAPIs = map[string]model.API{"api.openai.com": model.ResponsesAPI, "api.anthropic.com": model.AnthropicAPI}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Validate reports the first fault of the entry called name.
func (c Config) Validate(name string) error {
	if err := c.validate(); err != nil {
		return fmt.Errorf("agents.%s: %w", name, err)
	}
	return nil
}

// validate quotes neither base_url nor api_key_env: people paste keys into both.
func (c Config) validate() error {
	custom := c.Command != nil
	switch {
	case custom && c.Preset != "":
		return errors.New("it has both preset and command; keep one")
	case c.Preset != "" && !slices.Contains(presetNames(), c.Preset):
		return fmt.Errorf("there is no preset %q; choose from %s, or give the agent's command instead",
			c.Preset, strings.Join(presetNames(), ", "))
	case custom && (len(c.Command) == 0 || c.Command[0] == ""):
		return errors.New("command is empty; list the program and its arguments, as in [my-agent, --acp]")
	case custom && c.BaseURL != "":
		return errors.New("base_url has no effect on a command; pass the address in env or as an argument")
	case !custom && c.Permission != nil:
		return errors.New("permission only describes a command; remove it, and set it in each expert's profile.yaml")
	case c.isBuiltin() && c.Sandbox != nil:
		return errors.New("sandbox is for a preset or a command, and the built-in agent's shell is always in one; remove it")
	case c.BaseURL != "" && !isHTTP(c.BaseURL):
		return errors.New("base_url is not an http or https address; write it as in http://127.0.0.1:11434/v1")
	case c.Preset == "claude" && strings.HasSuffix(strings.TrimRight(c.BaseURL, "/"), "/v1"):
		return errors.New("base_url ends in /v1, which claude adds by itself; remove it")
	case c.API != "" && !c.isBuiltin():
		return errors.New("api has an effect only on the built-in agent; remove it")
	case c.API != "" && !c.API.Known():
		return fmt.Errorf("api is not %s, %s or %s; choose one, or remove it", model.ChatAPI, model.ResponsesAPI, model.AnthropicAPI)
	case c.MaxOutputTokens != 0 && !c.isBuiltin():
		return errors.New("max_output_tokens has an effect only on the built-in agent; remove it")
	case c.MaxOutputTokens < 0:
		return errors.New("max_output_tokens is negative; give a number such as 32000, or remove it")
	case c.APIKeyEnv != "" && !variableName.MatchString(c.APIKeyEnv):
		return errors.New("api_key_env is not the name of a variable; put the key in one, such as " + keyVariable + ", and name that")
	case slices.Contains(c.Models, ""):
		return errors.New("models has an empty name; remove it")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if name == "" || strings.Contains(name, "=") {
			return errors.New("env has a name that is empty or holds =; write each variable as NAME: value")
		}
	}
	return validatePrices(c.Prices)
}

func isHTTP(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}

func (c Config) isBuiltin() bool { return c.Preset == "" && c.Command == nil }

func (c Config) api() model.API {
	if u, err := url.Parse(c.BaseURL); err == nil {
		c.API = cmp.Or(c.API, usualAPIs[strings.ToLower(u.Hostname())])
	}
	return cmp.Or(c.API, model.ChatAPI)
}

// completed fills the gaps of an entry from the environment. One with an
// endpoint of its own never borrows OpenAI's key.
func (c Config) completed() Config {
	if c.API == model.AnthropicAPI && c.BaseURL == "" {
		c.BaseURL, c.APIKeyEnv = anthropicBaseURL, cmp.Or(c.APIKeyEnv, anthropicKeyVariable)
	}
	if c.isBuiltin() && c.BaseURL == "" {
		c.APIKeyEnv = cmp.Or(c.APIKeyEnv, keyVariable)
		if c.BaseURL = c.variable(baseURLVariable); c.BaseURL == "" && c.key() != "" {
			c.BaseURL = openAIBaseURL
		}
	}
	if model := c.variable(modelVariable); c.BaseURL != "" && len(c.Models) == 0 && model != "" {
		c.Models = []string{model}
	}
	return c
}

// implicitAgents stands in for a config that names none: the built-in agent if
// the environment connects it to a model, else a preset that is installed.
func implicitAgents(wanted string) map[string]Config {
	if _, ok := presets[wanted]; ok {
		return map[string]Config{wanted: {Preset: wanted}}
	}
	// Many people have OPENAI_API_KEY set for other programs, so it alone does not count.
	wantsBuiltin := wanted != "" || os.Getenv(baseURLVariable) != "" || len(Config{}.completed().Models) > 0
	if name, found := presetOnPath(); found && !wantsBuiltin {
		return map[string]Config{name: {Preset: name}}
	}
	return map[string]Config{implicitAgent: {}}
}

func (c Config) key() string { return c.variable(c.APIKeyEnv) }

func (c Config) variable(name string) string {
	return strings.TrimSpace(cmp.Or(c.Env[name], os.Getenv(name)))
}

// OfferedModels returns the sorted names of the models that a built-in agent's endpoint lists.
func (c Config) OfferedModels(ctx context.Context) ([]string, error) {
	return model.NewClient(c.completed().endpoint(), "").OfferedModels(ctx)
}

func (c Config) endpoint() model.Endpoint {
	return model.Endpoint{API: c.api(), BaseURL: c.BaseURL, Key: c.key(), KeyEnv: c.APIKeyEnv}
}
