package config

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"amux/skills"
)

func load(t *testing.T, text string) (Config, error) {
	t.Helper()
	home := t.TempDir()
	if err := os.WriteFile(Path(home), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(home)
}

func TestAConfigAsEditorsSaveIt(t *testing.T) {
	const clean = "agents:\n  builtin:\n    base_url: http://127.0.0.1:1/v1\n    models: [模型]\nauthoring:\n  receipt_ttl: 5m\n"
	want, err := load(t, clean)
	if err != nil || want.Authoring.ReceiptTTL != 5*time.Minute || want.MaxAgents != 8 || want.Agents["builtin"].Models[0] != "模型" {
		t.Fatalf("%+v, %v", want, err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"BOM": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": utf16,
		"blank lines": "\n\n" + clean + "\n\n", "markers": "---\n" + clean + "---\n", "no last newline": strings.TrimSpace(clean),
	} {
		if got, err := load(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
	for _, text := range []string{"", "# nothing\n", "---\n", "authoring:\nagents:\n"} {
		if got, err := load(t, text); err != nil || !reflect.DeepEqual(got, defaults()) {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
}

func TestAMistakeIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"max_agents: 2\nMax_Agents: 3\n":                `line 2: unknown key "Max_Agents"`,
		"agents: {a: {api_key: sk-secret}}":             `unknown key "agents.a.api_key"`,
		"agents: {a: {models: sk-secret}}":              "write agents.a.models as a list",
		"agents: {a: {command: [x], permission: x}}":    `agents.a.permission: "x" is not a permission`,
		"authoring: {receipt_ttl: 30}":                  "with its unit",
		"authoring: {confirmation: always}":             "use explicit or any-later-turn",
		"agents:\n\ta: {}\n":                            "indent with spaces",
		"max_agents：3\n":                                "write the file as lines of `key: value`",
		"max_agents: 0":                                 "1 or more",
		"max_agents: 1\n---\nmax_agents: 2":             "after a --- line",
		"format: 2\nnovelty: true":                      "upgrade amux",
		"default_agent: b\nagents: {a: {command: [x]}}": "use one of a",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sk-secret") {
			t.Errorf("%q: %v; want %q", text, err, want)
		}
	}
}

func TestEveryRefInTheConfigIsFoundUnderItsKey(t *testing.T) {
	ref := skills.Name("dba").Local()
	type list struct{ refs []skills.Ref }
	type section struct {
		Experts *list `yaml:"experts,omitempty"`
	}
	config := struct {
		Section section            `yaml:",inline"`
		Named   map[string]section `yaml:"named"`
	}{section{&list{[]skills.Ref{ref}}}, map[string]section{"a": {&list{[]skills.Ref{ref}}}, "b": {}}}
	var keys []string
	findRefs(reflect.ValueOf(config), "", func(key string, found skills.Ref) { keys = append(keys, key+" "+found.String()) })
	if want := []string{".experts local/dba", ".named.a.experts local/dba"}; !slices.Equal(keys, want) {
		t.Errorf("found %q, want %q", keys, want)
	}
}
