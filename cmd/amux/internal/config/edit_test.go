package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var someEdits = []Edit{
	{[]string{"agents", "builtin", "models"}, []string{"new"}},
	{[]string{"agents", "builtin", "env", "OLD"}, nil},
	{[]string{"bots", NewItem}, Bot{AppID: "cli_new", AppSecret: "secret"}},
}

func homeWith(t *testing.T, text string) string {
	t.Helper()
	home := t.TempDir()
	if err := os.WriteFile(Path(home), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return home
}

func TestSaveKeepsEveryComment(t *testing.T) {
	for name, text := range map[string]string{
		"empty":         "",
		"comments only": "# c1\n\n# c2",
		"marker only":   "# c1\n---\n# c2\n",
		"null keys":     "agents: # c1\nbots: # c2\n# c3\nmax_agents: 8\n",
		"null at end":   "bots:\n  # c1\n",
		"empty flows":   "agents: {} # c1\nbots: [] # c2\n",
		"flows":         "agents: {builtin: {models: [old]}} # c1\nbots: [{app_id: cli_1, app_secret_env: S}] # c2\n",
		"blocks":        "# c1\n\nagents:\n  # c2\n  builtin: # c3\n    models: [old] # c4\n    env:\n      OLD: key\n      KEPT: value # c5\n# c6\n",
		"block list":    "agents:\n  builtin:\n    models: # c1\n      - old\n",
		"Windows":       "\uFEFF# c1\r\nmax_agents: 8 # c2\r\n",
		"other anchors": "agents:\n  a: &a {preset: qwen} # c1\n  b: {<<: *a}\n",
	} {
		t.Run(name, func(t *testing.T) {
			home := homeWith(t, text)
			if err := Save(home, someEdits...); err != nil {
				t.Fatal(err)
			}
			saved, _ := os.ReadFile(Path(home))
			config, err := Load(home) // which wants mode 0600
			entry := config.Agents["builtin"]
			if err != nil || strings.Join(entry.Models, " ") != "new" || entry.Env["OLD"] != "" || config.Bots[len(config.Bots)-1].AppID != "cli_new" {
				t.Fatalf("%v in:\n%s", err, saved)
			}
			for _, kept := range []string{"# c1", "# c2", "# c3", "# c4", "# c5", "# c6", "KEPT", "cli_1"} {
				if strings.Count(string(saved), kept) != strings.Count(text, kept) {
					t.Errorf("%q was not kept in:\n%s", kept, saved)
				}
			}
		})
	}
}

func TestSaveLeavesTheFileIfItCannotDoBetter(t *testing.T) {
	for name, text := range map[string]string{
		"shared entry":       "agents:\n  builtin: &b {models: [old]}\n  twin: *b\n",
		"alias":              "agents:\n  twin: &b {models: [old]}\n  builtin: *b\n",
		"result cannot load": "bots: [{app_id: cli_new, app_secret_env: S}]\n",
	} {
		home := homeWith(t, text)
		err := Save(home, someEdits...)
		after, _ := os.ReadFile(Path(home))
		if files, _ := os.ReadDir(home); err == nil || string(after) != text || len(files) != 1 {
			t.Errorf("%s: %v, with %v and:\n%s", name, err, files, after)
		}
	}
}

func TestSaveWritesThroughALink(t *testing.T) {
	dotfiles, home := homeWith(t, ""), t.TempDir()
	if err := os.Symlink(filepath.Join(dotfiles, "config.yaml"), Path(home)); err != nil {
		t.Fatal(err)
	}
	if err := Save(home, someEdits...); err != nil {
		t.Fatal(err)
	}
	if config, err := Load(dotfiles); err != nil || len(config.Bots) != 1 {
		t.Errorf("got %+v, %v", config, err)
	}
}

func TestAnyKeyReadsBackAsItWasTyped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.OneOf(rapid.StringMatching(`[ -~]+`), rapid.SampledFrom([]string{"null", "007", "yes", "~", "1e3"})).Draw(t, "key")
		before := rapid.SampledFrom([]string{"", "agents: {builtin: {env: {KEY: old}}}"}).Draw(t, "before")
		data, err := edited([]byte(before), []Edit{{[]string{"agents", "builtin", "env", "KEY"}, key}})
		var config Config
		if err != nil || decode(data, &config) != nil || config.Agents["builtin"].Env["KEY"] != key {
			t.Fatalf("%v in:\n%s", err, data)
		}
	})
}
