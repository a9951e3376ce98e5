package config

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestVariablesAndTheTilde(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("TOKEN", "s3: ${cret} #")
	for written, want := range map[string]string{
		"${TOKEN}": "s3: ${cret} #", "a ${TOKEN}.": "a s3: ${cret} #.", "${UNSET:-b}": "b", "~/.tool": home + "/.tool", "$${TOKEN}": "${TOKEN}",
		"pa$$word": "pa$$word", "$TOKEN": "$TOKEN", "${1}": "${1}", "a~/b": "a~/b", "~vendor/model": "~vendor/model", "~": "~",
	} {
		got, err := load(t, fmt.Sprintf("agents: {a: {command: [x], env: {KEY: %q}}}", written))
		if err != nil || got.Agents["a"].Env["KEY"] != want {
			t.Errorf("%s gives %q, %v", written, got.Agents["a"].Env, err)
		}
	}

	got, err := load(t, `
agents: {a: {command: [~/bin/x, ~/., ~/remote, "--home=${HOME}", "exec x ${LOCAL}"]}}
bots:
  - {app_id: cli_a, app_secret: "${TOKEN}", workspace: ~/project, chats: {oc_1: {workspace: "~"}}}
  - {app_id: cli_b, app_secret: ~/x, workspace: ~/project, worker: far}
  - {app_id: cli_c, app_secret: $TOKEN}
secrets: {WIKI: {value: "${UNSET}"}}`)
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{home + "/bin/x", home + "/.", "~/remote", "--home=" + home, "exec x ${LOCAL}"}; !slices.Equal(got.Agents["a"].Command, want) {
		t.Errorf("the command is %q", got.Agents["a"].Command)
	}
	here, far := got.Bots[0], got.Bots[1]
	if here.AppSecretEnv != "TOKEN" || here.AppSecret != "" || here.Workspace != home+"/project" || here.Chats["oc_1"].Workspace != home {
		t.Errorf("%+v", here)
	}
	if bare := got.Bots[2]; bare.AppSecretEnv != "TOKEN" || bare.AppSecret != "" {
		t.Errorf("%+v", bare)
	}
	if far.AppSecret != "~/x" || far.Workspace != "~/project" {
		t.Errorf("%+v", far)
	}
}

func TestAnErrorNamesTheVariableAndNotItsValue(t *testing.T) {
	t.Setenv("TOKEN", "s3cret")
	for text, want := range map[string]string{
		`bots: [{app_id: cli_a, app_secret: "${UNSET}"}]`:     "bots[0].app_secret needs the variable UNSET",
		`bots: [{app_id: cli_a, app_secret_env: "${TOKEN}"}]`: "not the name of a variable",
		`agents: {a: {preset: "${TOKEN}"}}`:                   `no preset "${TOKEN}"`,
		`cluster: {listen: "${TOKEN}"}`:                       `"${TOKEN}"`,
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestSaveLeavesASecretInItsVariable(t *testing.T) {
	t.Setenv("TOKEN", "s3cret")
	home := t.TempDir()
	if err := os.WriteFile(Path(home), []byte("agents:\n  a:\n    models: ['${TOKEN}']\n    env:\n      KEY: ${TOKEN}\nbots:\n  - {app_id: cli_a, app_secret: x, name: '${TOKEN}'}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	key := []string{"agents", "a", "env", "KEY"}
	err := Save(home, Edit{key, nil}, Edit{key, "s3cret"}, Edit{[]string{"agents", "a", "models"}, []string{"s3cret"}},
		Edit{[]string{"bots", "0", "name"}, "s3cret"}, Edit{[]string{"agents", "a", "env", "TYPED"}, "a${B}$${C}"})
	saved, _ := os.ReadFile(Path(home))
	got, _ := Load(home)
	if env := got.Agents["a"].Env; err != nil || strings.Contains(string(saved), "s3cret") || env["KEY"] != "s3cret" || env["TYPED"] != "a${B}$${C}" {
		t.Errorf("%v, %q\n%s", err, env, saved)
	}
}

func TestSalvageSendsNoUnexpandedSecret(t *testing.T) {
	t.Setenv("TOKEN", "s3cret")
	home := t.TempDir()
	if err := os.WriteFile(Path(home), []byte(`agents: {a: {env: {KEY: "${TOKEN}"}}, b: {env: {KEY: "${UNSET}"}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := Salvage(home).Agents; len(got) != 1 || got["a"].Env["KEY"] != "s3cret" {
		t.Errorf("%+v", got)
	}
}

func TestAHugeConfigIsRefused(t *testing.T) {
	withKeys := func(n int) string {
		text := []byte("agents:\n  a:\n    env:\n")
		for i := range n {
			text = fmt.Appendf(text, "      K%d: v\n", i)
		}
		return string(text)
	}
	if _, err := load(t, withKeys(maxKeys)); err != nil {
		t.Error(err)
	}
	for text, want := range map[string]string{withKeys(maxKeys + 1): "5000 keys", strings.Repeat("#", maxBytes+1): "1 MiB"} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v; want %q", err, want)
		}
	}
}
