package setup

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"amux/cmd/amux/internal/console"
	"amux/runtime/agent"
	"amux/runtime/agent/model"
)

// A provider is a model service, with the defaults that setup uses for it.
type provider struct {
	name, title                 string
	baseURL, model, keyVariable string
	api                         model.API // empty for one of OpenAI's
	note                        string    // said once it is configured
}

const customProvider = "custom"

var providers = []provider{
	{name: "deepseek", title: "DeepSeek", baseURL: "https://api.deepseek.com/v1", model: "deepseek-flash",
		keyVariable: "DEEPSEEK_API_KEY"},
	{name: "dashscope", title: "DashScope (Qwen)", baseURL: "https://dashscope.aliyuncs.com/compatible-mode/v1",
		model: "qwen-plus", keyVariable: "DASHSCOPE_API_KEY"},
	{name: "openai", title: "OpenAI", baseURL: "https://api.openai.com/v1", model: "gpt-6-luna", keyVariable: "OPENAI_API_KEY"},
	{name: "anthropic", title: "Anthropic (Claude)", baseURL: "https://api.anthropic.com", model: "claude-sonnet-5-5",
		keyVariable: "ANTHROPIC_API_KEY", api: model.AnthropicAPI},
	{name: "gemini", title: "Gemini", baseURL: "https://generativelanguage.googleapis.com/v1beta/openai",
		model: "gemini-flash-latest", keyVariable: "GEMINI_API_KEY"},
	{name: "openrouter", title: "OpenRouter", baseURL: "https://openrouter.ai/api/v1", model: "openrouter/auto",
		keyVariable: "OPENROUTER_API_KEY"},
	{name: "ollama", title: "Ollama, on this machine", baseURL: "http://127.0.0.1:11434/v1", model: "qwen3",
		note: "Ollama's default context can be as small as 4096 tokens, " +
			"which is too small for a chat: keep starting it with OLLAMA_CONTEXT_LENGTH=64000."},
	{name: customProvider, title: "Custom: any OpenAI-compatible URL"},
}

// findProvider returns the zero provider if none matches.
func findProvider(matches func(provider) bool) provider {
	if i := slices.IndexFunc(providers, matches); i >= 0 {
		return providers[i]
	}
	return provider{}
}

// providerNames lists the values of --provider, for a sentence.
func providerNames() string {
	var names []string
	for _, p := range providers[:len(providers)-1] {
		names = append(names, p.name)
	}
	return strings.Join(names, ", ") + " or " + customProvider
}

// modelAgent is the entry under agents that setup writes.
const modelAgent = "builtin"

// typedKeyVariable carries a typed key to an endpoint that has no usual variable.
const typedKeyVariable = "AMUX_API_KEY"

type modelFlags struct{ provider, baseURL, name, keyVariable, api string }

func (f modelFlags) given() bool { return f != modelFlags{} }

// preset returns the zero provider for an unknown name.
func (f modelFlags) preset() provider {
	return findProvider(func(p provider) bool { return strings.EqualFold(p.name, cmp.Or(f.provider, customProvider)) })
}

func (f modelFlags) validate() error {
	if f.preset().name == "" {
		return errors.New("--provider takes " + providerNames())
	}
	return agent.Config{BaseURL: f.baseURL, API: model.API(f.api), APIKeyEnv: f.keyVariable}.Validate(modelAgent)
}

// A modelStep connects the built-in agent to a model.
type modelStep struct {
	*editor

	flags modelFlags
}

func (s modelStep) offer(ctx context.Context) error {
	var titles []string
	for _, p := range providers {
		titles = append(titles, p.title)
	}
	skip, usual := "Skip this", 0
	if len(s.Config.Agents) > 0 {
		skip, usual = "Keep what is configured", len(providers)
	}
	chosen, err := s.ask.Choose(ctx, "Which model should the experts run on?", usual, append(titles, skip)...)
	if err != nil || chosen == len(providers) {
		return err
	}
	s.flags = modelFlags{provider: providers[chosen].name}
	return s.connect(ctx)
}

// connect asks for what the flags leave out, tries the model, and stages its entry.
func (s modelStep) connect(ctx context.Context) error {
	f, preset := s.flags, s.flags.preset()
	old, configured := s.Config.Agents[modelAgent]
	if f.provider == "" && f.baseURL == "" { // another model or key at the same endpoint
		f.baseURL, f.keyVariable = old.BaseURL, cmp.Or(f.keyVariable, old.APIKeyEnv)
	}
	f.baseURL = cmp.Or(f.baseURL, preset.baseURL)
	if err := s.ask.Fill(ctx, &f.baseURL, "Base URL (the part before /chat/completions)", "", "--base-url"); err != nil {
		return err
	} else if err := f.validate(); err != nil {
		return err
	}
	key, err := s.modelKey(ctx, f)
	if err != nil {
		return err
	}
	entry := agent.Config{BaseURL: strings.TrimRight(f.baseURL, "/"), APIKeyEnv: key.variable}
	entry.API, entry.MaxOutputTokens = cmp.Or(model.API(f.api), preset.api), old.MaxOutputTokens
	if entry.BaseURL == old.BaseURL {
		entry.API = cmp.Or(entry.API, old.API)
	}
	if entry.BaseURL == old.BaseURL && !isSet(key.variable) {
		key.typed = cmp.Or(key.typed, old.Env[key.variable])
	}
	if err := s.requireSet(key, "API key"); err != nil {
		return err
	}
	if key.typed != "" {
		entry.Env = map[string]string{key.variable: key.typed}
	}
	if preset.name == customProvider { // a known address still suggests a model
		preset = findProvider(func(p provider) bool { return p.baseURL == entry.BaseURL })
	}
	offered := s.offeredModels(ctx, entry)
	if f.name == "" {
		if f.name, err = s.chooseModel(ctx, offered, preset.model); err != nil {
			return err
		}
	}
	entry.Models = []string{f.name}

	if configured && !sameEntry(old, entry) {
		if err := s.confirmReplace(ctx, "the agent "+modelAgent+" (models: "+listModels(old.Models)+")"); err != nil {
			return err
		}
	}
	if err := s.tryModel(ctx, entry, offered); err != nil {
		return err
	}
	if err := s.stageDefault(ctx); err != nil {
		return err
	}
	s.stageModel(entry)
	s.stageSandboxes(ctx)
	s.noteSecret(key, "API key", "agents."+modelAgent+".env."+key.variable)
	if preset.note != "" {
		s.note("%s", preset.note)
	}
	return nil
}

// modelKey finds the API key. A custom endpoint gets only a key that the user named for it.
func (s modelStep) modelKey(ctx context.Context, f modelFlags) (secret, error) {
	preset := f.preset()
	usual := secret{variable: cmp.Or(f.keyVariable, preset.keyVariable)}
	if f.keyVariable != "" || !s.ask.Interactive() || preset.name != customProvider && usual.variable == "" {
		return usual, nil
	}
	question := "API key (not shown), or $VARIABLE"
	if isSet(usual.variable) {
		question += " [$" + usual.variable + "]"
	} else if usual.variable == "" {
		question += " [none]"
	}
	key, err := s.askSecret(ctx, question, "--api-key-env")
	if key.typed != "" {
		usual.variable = cmp.Or(usual.variable, typedKeyVariable)
	}
	key.variable = cmp.Or(key.variable, usual.variable)
	return key, err
}

func sameEntry(a, b agent.Config) bool {
	return a.Preset == b.Preset && a.BaseURL == b.BaseURL && a.API == b.API && slices.Equal(a.Models, b.Models) &&
		a.APIKeyEnv == b.APIKeyEnv && a.Env[a.APIKeyEnv] == b.Env[b.APIKeyEnv]
}

// stageDefault changes a default_agent only if the user agrees.
func (s modelStep) stageDefault(ctx context.Context) error {
	current := s.Config.DefaultAgent
	if current == "" || current == modelAgent {
		if current == "" && len(s.Config.Agents) > 0 {
			s.note("Experts that name no agent now run on %s; default_agent chooses another.", modelAgent)
		}
		return nil
	}
	switch err := s.confirmReplace(ctx, "the default agent "+current); {
	case err == nil:
		stage(s.editor, modelAgent, "default_agent")
		return nil
	case errors.Is(err, console.ErrStopped):
		return err
	case len(s.Config.Agents) == 0: // it names a preset, which needs its own entry once agents is not empty
		stage(s.editor, current, "agents", current, "preset")
	}
	s.note("default_agent is still %s; set it to %s to run experts on this model.", current, modelAgent)
	return nil
}

func (s modelStep) stageModel(entry agent.Config) {
	at := func(keys ...string) []string { return append([]string{"agents", modelAgent}, keys...) }
	stage(s.editor, entry.BaseURL, at("base_url")...)
	stage(s.editor, string(entry.API), at("api")...)
	stage(s.editor, entry.Models, at("models")...)
	stage(s.editor, entry.APIKeyEnv, at("api_key_env")...)
	for _, unused := range []string{"preset", "command", "permission", "sandbox"} {
		stage(s.editor, "", at(unused)...)
	}
	// An earlier key would linger in the file, and win over the environment.
	stage(s.editor, "", at("env", s.Config.Agents[modelAgent].APIKeyEnv)...)
	stage(s.editor, entry.Env[entry.APIKeyEnv], at("env", entry.APIKeyEnv)...)
}
