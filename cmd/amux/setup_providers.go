package main

import (
	"slices"
	"strings"
)

// A provider is an OpenAI-compatible service, with the defaults that setup uses for it.
type provider struct {
	name, title                 string
	baseURL, model, keyVariable string
	note                        string // said once it is configured
}

const customProvider = "custom"

var providers = []provider{
	{name: "deepseek", title: "DeepSeek", baseURL: "https://api.deepseek.com/v1", model: "deepseek-flash", keyVariable: "DEEPSEEK_API_KEY"},
	{name: "dashscope", title: "DashScope (Qwen)", baseURL: "https://dashscope.aliyuncs.com/compatible-mode/v1", model: "qwen-plus", keyVariable: "DASHSCOPE_API_KEY"},
	{name: "openai", title: "OpenAI", baseURL: "https://api.openai.com/v1", model: "gpt-6-luna", keyVariable: "OPENAI_API_KEY"},
	{name: "gemini", title: "Gemini", baseURL: "https://generativelanguage.googleapis.com/v1beta/openai", model: "gemini-flash-latest", keyVariable: "GEMINI_API_KEY"},
	{name: "openrouter", title: "OpenRouter", baseURL: "https://openrouter.ai/api/v1", model: "openrouter/auto", keyVariable: "OPENROUTER_API_KEY"},
	{name: "ollama", title: "Ollama, on this machine", baseURL: "http://127.0.0.1:11434/v1", model: "qwen3",
		note: "Ollama's default context can be as small as 4096 tokens, which is too small for a chat: keep starting it with OLLAMA_CONTEXT_LENGTH=64000."},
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
