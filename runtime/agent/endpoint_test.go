package agent

import (
	"testing"

	"amux/runtime/agent/model"
	standin "amux/testdata/standin/model"
)

func TestAnthropicsEndpointBorrowsNothingOfOpenAIs(t *testing.T) {
	t.Parallel()
	env := map[string]string{baseURLVariable: "http://127.0.0.1:1/v1", keyVariable: "theirs", anthropicKeyVariable: "ours"}
	equal(t, Config{API: model.AnthropicAPI, Env: env}.completed().endpoint(),
		model.Endpoint{API: model.AnthropicAPI, BaseURL: anthropicBaseURL, Key: "ours", KeyEnv: anthropicKeyVariable})
	equal(t, Config{BaseURL: "https://API.anthropic.com/v1/"}.api(), model.AnthropicAPI)
	equal(t, Config{BaseURL: anthropicBaseURL + "/v1", API: model.ChatAPI}.api(), model.ChatAPI)
}

func TestTheLimitOnOutputIsNamedWhereItIsMet(t *testing.T) {
	t.Parallel()
	m := startModel(t, inOrder(standin.Move{Text: "Half", Finish: "max_tokens"}, standin.Status(400, "max_tokens: 123 > 100")))
	conn := newRig(t, Config{BaseURL: m.URL, API: model.AnthropicAPI, Models: []string{"m1"}, MaxOutputTokens: 123}).start(Spec{})
	for _, want := range []string{"raise max_output_tokens", "write 123 tokens"} {
		_, err := conn.Ask(t.Context(), Prompt{Text: "go"}, nil)
		contains(t, err.Error(), want)
	}
	contains(t, Config{Preset: "claude", MaxOutputTokens: 1}.validate().Error(), "only on the built-in agent")
	contains(t, Config{MaxOutputTokens: -1}.validate().Error(), "negative")
}
