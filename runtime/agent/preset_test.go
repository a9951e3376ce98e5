package agent

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"amux/gitops/refusal"
	"amux/skills"
)

// The tests in installed_test.go show what the real programs make of their settings.

// fakePreset puts the fake agent on PATH under a preset's name.
func fakePreset(t *testing.T, name string) Config {
	bin := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\nexec %q fake\n", must(os.Executable()))
	equal(t, os.WriteFile(filepath.Join(bin, presets[name].command[0]), []byte(script), 0o700), nil)
	t.Setenv("PATH", bin)
	t.Setenv("MINE", modelKey)
	return Config{Preset: name, BaseURL: "http://127.0.0.1:1", APIKeyEnv: "MINE", Models: []string{"m1"}}
}

func TestPresetsAreRefusedWhatTheyAskFor(t *testing.T) {
	for _, name := range presetNames() {
		r := newRig(t, fakePreset(t, name))
		for permission := range skills.Full + 1 {
			conn := r.start(Spec{Permission: permission})
			contains(t, r.say(conn, `permit {"kind":"read"}`), map[bool]string{true: `"yes"`, false: `"no"`}[permission == skills.Full])
			contains(t, r.say(conn, `permit {"name":"mcp__amux__task_run"}`), `"yes"`)
			equal(t, r.say(conn, `stall {"kind":"read"}`), map[bool]string{false: continuePrompt}[permission == skills.Full])
			equal(t, r.say(conn, "env MINE"), "***")
			equal(t, r.say(conn, "/yolo"), "Message:\n\n/yolo")
		}
	}
}

func TestBaseURLNeverGetsTheUsersOwnKey(t *testing.T) {
	for name, variable := range map[string]string{"claude": "ANTHROPIC_API_KEY", "qwen": "OPENAI_API_KEY"} {
		config := fakePreset(t, name)
		config.APIKeyEnv = ""
		t.Setenv(variable, "the-users-own")
		r := newRig(t, config)
		equal(t, r.say(r.start(Spec{}), "env "+variable), "none")
	}
}

func TestModelsInTheAgentsOwnWords(t *testing.T) {
	var option configOption
	for _, value := range []string{"a/m1", "m2(openai)", "a/m3", "b/m3", "a/x/m4", "m5", "a/m5"} {
		option.Choices = append(option.Choices, choice{Value: value})
	}
	for name, want := range map[string]string{"m1": "a/m1", "m2": "m2(openai)", "m3": "m3", "b/m3": "b/m3", "x/m4": "a/x/m4", "m4": "m4", "m5": "m5"} {
		equal(t, option.valueFor(name), want)
	}
}

func TestBorrowReadsSettingsAsPeopleSaveThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "settings.json")
	rapid.Check(t, func(r *rapid.T) {
		value := rapid.StringOf(rapid.RuneFrom([]rune(`/*"\,}] $1é`))).Draw(r, "value")
		gap := rapid.SampledFrom([]string{"", "\r\n", "\t", "// a \"remark, }\n", "/* \"\n// */"})
		text := rapid.SampledFrom([]string{"", "\ufeff"}).Draw(r, "mark")
		for _, token := range []string{"{", `"model"`, ":", "[", string(must(json.Marshal(value))), ",", "]", ",", `"hooks": 1`, ",", "}"} {
			text += gap.Draw(r, "gap") + token
		}
		must(0, os.WriteFile(path, []byte(text), 0o600))
		got, err := readUserSettings(path, "model", "env")
		if want := (object{"model": []string{value}}); err != nil || got.String() != want.String() {
			r.Fatalf("%s: got %v, %v", text, got, err)
		}
	})
	equal(t, os.WriteFile(path, []byte("{"), 0o600), nil)
	_, err := readUserSettings(path)
	refused(t, err, refusal.AgentFailed, path, "correct that file")
}

func TestPresetsRunInTheSandboxUnlessToldNotTo(t *testing.T) {
	t.Setenv("UNRELATED", "not-for-agents")
	for _, name := range presetNames() {
		config := fakePreset(t, name)
		r := newRig(t, config)
		equal(t, r.say(r.start(Spec{}), "env UNRELATED"), "")
		_, err := r.tryStart(Spec{Workspace: filepath.Dir(r.home)})
		refused(t, err, refusal.NoSandbox, "contains amux's home", "sandbox: false")

		// This program needs a file that the sandbox hides.
		program, needed := filepath.Join(os.Getenv("PATH"), presets[name].command[0]), filepath.Join(t.TempDir(), "needed")
		equal(t, os.Rename(program, needed), nil)
		equal(t, os.WriteFile(program, []byte("#!/bin/sh\n. "+needed+"\n"), 0o700), nil)
		_, err = r.tryStart(Spec{})
		refused(t, err, refusal.AgentFailed, "Permission denied", "sandbox: false")
		equal(t, strings.Count(err.Error(), "sandbox: false"), 1)

		config.Sandbox = new(false)
		r = newRig(t, config)
		equal(t, r.say(r.start(Spec{}), "env UNRELATED"), "not-for-agents")
	}
}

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
