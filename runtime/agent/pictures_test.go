package agent

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func parsed(text string) (o object) {
	must(0, json.Unmarshal([]byte(text), &o))
	return o
}

func TestWhichModelsAreSentPictures(t *testing.T) {
	list := filepath.Join(t.TempDir(), "models.json")
	const sees, reads = `{"modalities": {"input": ["text", "image"]}}`, `{"modalities": {"input": ["text"]}}`
	equal(t, os.WriteFile(list, []byte(`{"p": {"models": {"a": `+sees+`, "b": `+sees+`, "c": `+reads+`}}}`), 0o600), nil)
	own := parsed(`{"provider": {"p": {"models": {"a": {}, "b": ` + reads + `, "alias": {"id": "a"}, "unknown": {}}}}}`)
	equal(t, fmt.Sprint(slices.Sorted(slices.Values(openCodePictureModels(list, []object{own})))), "[p/a p/alias]")

	providers := parsed(`{"openai": [{"id": "qwen3-coder-plus"}, {"id": "Qwen/Qwen2.5-VL-7B"}, "junk",
		{"id": "gpt-5", "generationConfig": {"modalities": {}}}, {"id": "mine", "generationConfig": {"modalities": {"image": true}}}]}`)
	equal(t, fmt.Sprint(declareQwenPictures(providers)), "[Qwen/Qwen2.5-VL-7B(openai) mine(openai)]")
	contains(t, providers.String(), `{"generationConfig":{"modalities":{"image":true}},"id":"Qwen/`)

	option := configOption{Current: "p/a" + twinSuffix, Choices: []choice{{Value: "p/a"}, {Value: "p/a" + twinSuffix}, {Value: "p/c"}}}
	for model, want := range map[string]string{"": "true true p/a+text-only", "a": "true false p/a+text-only", "c": "false false "} {
		p := pictures{taken: true}
		p.learn(Setup{Model: model, PictureModels: []string{"p/a"}}, option)
		equal(t, fmt.Sprintf("%t %t %s", p.taken, p.onTwin, p.twin), want)
	}
}
