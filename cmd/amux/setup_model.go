package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"amux/runtime/agent"
)

// modelAgent is the entry under agents that setup writes.
const modelAgent = "builtin"

// typedKeyVariable carries a typed key to an endpoint that has no usual variable.
const typedKeyVariable = "AMUX_API_KEY"

// A provider is an OpenAI-compatible service, and what is usual there.
type provider struct{ name, title, baseURL, model, keyVariable string }

const customProvider = "custom"

var providers = []provider{
	{"deepseek", "DeepSeek", "https://api.deepseek.com/v1", "deepseek-chat", "DEEPSEEK_API_KEY"},
	{"dashscope", "DashScope (Qwen)", "https://dashscope.aliyuncs.com/compatible-mode/v1", "qwen-plus", "DASHSCOPE_API_KEY"},
	{"ollama", "Ollama, on this machine", "http://127.0.0.1:11434/v1", "qwen3", ""},
	{name: customProvider, title: "Custom: any OpenAI-compatible URL"},
}

type modelFlags struct{ provider, baseURL, name, keyVariable string }

func (f modelFlags) given() bool { return f != modelFlags{} }

// preset returns the zero provider for an unknown name.
func (f modelFlags) preset() provider {
	for _, p := range providers {
		if strings.EqualFold(p.name, cmp.Or(f.provider, customProvider)) {
			return p
		}
	}
	return provider{}
}

func (f modelFlags) validate() error {
	if f.preset().name == "" {
		return errors.New("--provider takes deepseek, dashscope, ollama or custom")
	}
	return agent.Config{BaseURL: f.baseURL, APIKeyEnv: f.keyVariable}.Validate(modelAgent)
}

func (s *setup) offerModel(ctx context.Context) error {
	var titles []string
	for _, p := range providers {
		titles = append(titles, p.title)
	}
	skip, usual := "Skip this", 0
	if len(s.config.Agents) > 0 {
		skip, usual = "Keep what is configured", len(providers)
	}
	chosen, err := s.ask.choose(ctx, "Which model should the experts run on?", usual, append(titles, skip)...)
	if err != nil || chosen == len(providers) {
		return err
	}
	return s.connectModel(ctx, modelFlags{provider: providers[chosen].name})
}

// connectModel asks for what the flags leave out, tries the model, and stages its entry.
func (s *setup) connectModel(ctx context.Context, f modelFlags) error {
	preset := f.preset()
	old, configured := s.config.Agents[modelAgent]
	if f.provider == "" && f.baseURL == "" { // another model or key at the same endpoint
		f.baseURL, f.keyVariable = old.BaseURL, cmp.Or(f.keyVariable, old.APIKeyEnv)
	}
	f.baseURL = cmp.Or(f.baseURL, preset.baseURL)
	if err := s.ask.fill(ctx, &f.baseURL, "Base URL, ending in /v1", "", "--base-url"); err != nil {
		return err
	} else if err := f.validate(); err != nil {
		return err
	}
	if err := s.ask.fill(ctx, &f.name, "Model", preset.model, "--model"); err != nil {
		return err
	}
	key, err := s.modelKey(ctx, f)
	if err != nil {
		return err
	}
	entry := agent.Config{BaseURL: strings.TrimRight(f.baseURL, "/"), APIKeyEnv: key.variable, Models: []string{f.name}}
	if entry.BaseURL == old.BaseURL && !isSet(key.variable) {
		key.typed = cmp.Or(key.typed, old.Env[key.variable])
	}
	if err := s.requireSet(key, "API key"); err != nil {
		return err
	}
	if key.typed != "" {
		entry.Env = map[string]string{key.variable: key.typed}
	}

	if configured && !sameModel(old, entry) {
		if err := s.mayReplace(ctx, "the agent "+modelAgent+" (models: "+listModels(old.Models)+")"); err != nil {
			return err
		}
	}
	if err := s.tryModel(ctx, entry); err != nil {
		return err
	}
	if err := s.stageDefault(ctx); err != nil {
		return err
	}
	s.stageModel(entry)
	s.noteSecret(key, "API key", "agents."+modelAgent+".env."+key.variable)
	return nil
}

// modelKey finds the key. An endpoint of the user's own never gets one that was not named for it.
func (s *setup) modelKey(ctx context.Context, f modelFlags) (secret, error) {
	preset := f.preset()
	usual := secret{variable: cmp.Or(f.keyVariable, preset.keyVariable)}
	if f.keyVariable != "" || !s.ask.attended() || preset.name != customProvider && usual.variable == "" {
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

func sameModel(a, b agent.Config) bool {
	return a.Preset == b.Preset && a.BaseURL == b.BaseURL && slices.Equal(a.Models, b.Models) &&
		a.APIKeyEnv == b.APIKeyEnv && a.Env[a.APIKeyEnv] == b.Env[b.APIKeyEnv]
}

// tryModel makes one call the way that a chat would: through the built-in agent, with amux's tools on offer.
func (s *setup) tryModel(ctx context.Context, entry agent.Config) error {
	if s.noCheck {
		return nil
	}
	local, err := agent.NewLocal(agent.LocalOptions{Home: s.path, Agents: map[string]agent.Config{modelAgent: entry}, Secrets: s.config.Bots.SecretVariables(), Log: s.log})
	if err != nil {
		return err
	}
	defer local.Close()
	probe, err := s.startProbe(ctx, local)
	if err != nil {
		return err
	}
	say("Trying %s...", entry.Models[0])
	if _, err := probe.Try(ctx, modelAgent); err != nil {
		return reworded(withoutAgent(err, modelAgent), entry)
	}
	say("It answered.")
	return nil
}

// reworded replaces the remedy that ends a model's failure, which is about a config that is not written yet.
func reworded(err error, entry agent.Config) error {
	cause := err.Error()
	if end := strings.LastIndex(cause, "; "); end >= 0 {
		cause = cause[:end]
	}
	if entry.Env != nil { // the user typed the key, and never saw its variable
		cause = strings.Replace(cause, " in "+entry.APIKeyEnv, "", 1)
	}
	return errors.New(cause + "; check the base URL (it ends in /v1), the model's name and the key, and try again")
}

// stageDefault changes a default_agent only if the user agrees.
func (s *setup) stageDefault(ctx context.Context) error {
	current := s.config.DefaultAgent
	if current == "" || current == modelAgent {
		if current == "" && len(s.config.Agents) > 0 {
			s.note("Experts that name no agent now run on %s; default_agent chooses another.", modelAgent)
		}
		return nil
	}
	switch err := s.mayReplace(ctx, "the default agent "+current); {
	case err == nil:
		stage(s, modelAgent, "default_agent")
		return nil
	case errors.Is(err, errStopped):
		return err
	case len(s.config.Agents) == 0: // it names a preset, which now needs an entry too
		stage(s, current, "agents", current, "preset")
	}
	s.note("default_agent is still %s; set it to %s to run experts on this model.", current, modelAgent)
	return nil
}

func (s *setup) stageModel(entry agent.Config) {
	at := func(keys ...string) []string { return append([]string{"agents", modelAgent}, keys...) }
	stage(s, entry.BaseURL, at("base_url")...)
	stage(s, entry.Models, at("models")...)
	stage(s, entry.APIKeyEnv, at("api_key_env")...)
	for _, ofAnotherKind := range []string{"preset", "command", "permission"} {
		stage(s, "", at(ofAnotherKind)...)
	}
	// An earlier key would linger in the file, and win over the environment.
	stage(s, "", at("env", s.config.Agents[modelAgent].APIKeyEnv)...)
	stage(s, entry.Env[entry.APIKeyEnv], at("env", entry.APIKeyEnv)...)
}
