package skills

import (
	"bytes"
	"encoding/json"
	"errors"
	"image/png"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"
)

func TestEveryKeyTakesEffect(t *testing.T) {
	pack := mustLoad(t, sound(texts{
		manifestFile: "format: 1\ndefaults: {agent: a, models: [m], permission: workspace}\n",
		dbaProfile: described + "instructions: [./style.md, prompt.md]\nskills: [locks, locks]\nagent: ''\nmodels: []\npermission: read-only\n" +
			"delegates: [local/scribe]\nlabels: [hr]\nsettings: {rows: {type: number, enum: [1, 2.5], default: 1, required: true, description: Rows.}}\n",
		"profiles/dba/style.md":        "",
		"profiles/scribe/profile.yaml": described,
		"profiles/scribe/prompt.md":    "",
	}).fs())
	one := Value{NumberSetting, 1.0}
	want := []Profile{{
		Name: "dba", Description: "Reviews SQL.", Instructions: []string{"style.md", "prompt.md"}, Skills: []Name{"locks"},
		Delegates: []Ref{{Local, "scribe"}}, Labels: []Name{"hr"},
		Settings: map[string]Setting{"rows": {NumberSetting, []Value{one, {NumberSetting, 2.5}}, &one, true, "Rows."}},
	}, {
		Name: "scribe", Description: "Reviews SQL.", Instructions: []string{"prompt.md"}, Agent: "a", Models: []string{"m"}, Permission: Workspace,
	}}
	if got := pack.Profiles(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	if got := pack.Users("locks"); !slices.Equal(got, []Name{"dba"}) {
		t.Errorf("users = %v", got)
	}
}

func TestPromptJoinsInOrder(t *testing.T) {
	fsys := texts{"profiles/dba/a": "\uFEFFone\r\n", "profiles/dba/b": "\uFEFFtwo", "profiles/dba/c": "three"}.fs()
	got, err := Profile{Name: "dba", Instructions: []string{"a", "b", "c"}}.Prompt(fsys)
	if want := "\uFEFFone\r\n\ntwo\n\nthree"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestPromptHoldsNoSavedTest(t *testing.T) {
	fsys := texts{"profiles/dba/Evals/key.md": "key", "profiles/dba/evals.md": "one\n", "profiles/dba/notes/evals/b": "two"}.fs()
	got, err := Profile{Name: "dba", Instructions: []string{"Evals/key.md", "evals.md", "notes/evals/b"}}.Prompt(fsys)
	if want := "one\n\ntwo"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestASkillWithScriptsSaysSo(t *testing.T) {
	for path, c := range map[string]struct{ executable, want bool }{
		"Scripts/a.txt": {false, true}, "run": {true, true}, "notes/scripts.md": {false, false},
	} {
		files := EmptyPack()
		files[locksSkill] = File{Data: []byte(skillText("locks", ""))}
		files["skills/locks/"+path] = File{Executable: c.executable}
		if skill, _ := mustLoad(t, files.FS()).Skill("locks"); skill.Scripts != c.want {
			t.Errorf("%s: Scripts = %v", path, skill.Scripts)
		}
	}
}

func TestAnUnusableIndexIsRefused(t *testing.T) {
	for stored, says := range map[string]string{
		`{"version": 99}`:                  "version 99",
		`{"version": 2, "skills": [null]}`: "damaged",
		`{"version": 2, "profiles": [{"profile": {"skills": ["a"]}}]}`: "damaged",
	} {
		if err := json.Unmarshal([]byte(stored), new(Pack)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %q", stored, err, says)
		}
	}
}

func TestSettingsReadWhatAnOwnerTypes(t *testing.T) {
	for _, c := range []struct {
		setting     Setting
		typed, want string // as JSON; empty if refused
	}{
		{Setting{Type: NumberSetting}, " 2.50", "2.5"},
		{Setting{Type: NumberSetting}, "NaN", ""},
		{Setting{Type: NumberSetting}, "1,5", ""},
		{Setting{Type: BooleanSetting}, "TRUE", "true"},
		{Setting{Type: BooleanSetting}, "1", ""},
		{Setting{Type: StringSetting}, "3", `"3"`},
		{Setting{Type: StringSetting, Enum: []Value{{StringSetting, "a"}}}, "A", ""},
	} {
		var got []byte
		if value, err := c.setting.Parse(c.typed); err == nil {
			got, _ = json.Marshal(value)
		}
		if string(got) != c.want {
			t.Errorf("%q as a %s: got %q, want %q", c.typed, c.setting.Type, got, c.want)
		}
	}
	if err := (Setting{Type: NumberSetting}).Check(Value{StringSetting, "3"}); err == nil {
		t.Error("a string passes for a number")
	}
}

func TestRefs(t *testing.T) {
	for text, valid := range map[string]bool{
		"local/dba-2": true, "builtin/评审": true, "local-eval-1f-dev/a": true, "local/" + strings.Repeat("é", 64): true,
		"local/" + strings.Repeat("a", 65): false, "local/": false, "dba": false, "local/Dba": false, "local/a_b": false,
		"local/..": false, "local/a/b": false, "other/a": false,
	} {
		if ref, err := ParseRef(text); (err == nil) != valid || valid && ref.String() != text {
			t.Errorf("%q: got %v, %v", text, ref, err)
		}
	}
}

func TestWhereAChangeMayPutAFile(t *testing.T) {
	for _, path := range []string{"pack.yaml", "skills/a/.gitignore", "skills/a/.github/x", "profiles/锁/加锁 顺序.md"} {
		if err := CheckPath(path); err != nil {
			t.Error(err)
		}
	}
	for says, paths := range map[string][]string{
		"cannot go here":   {"README.md", "skills/a", "Skills/a/b"},
		"not a valid name": {"skills/A/b"},
		"not clean":        {"", "/pack.yaml", "./pack.yaml", "skills/a/../b/c", "skills/a//b", "skills/a/"},
		"not UTF-8":        {"skills/a/\xff"},
		"control":          {"skills/a/b\n", "skills/a/\u2028"},
		"how git treats":   {"skills/a/.GIT/x", "skills/a/.git. ", "skills/a/GIT~1/x", "skills/a/.g\u200cit/x", "skills/a/.gitattributes:x", "skills/a/gitmod~1"},
	} {
		for _, path := range paths {
			if err := CheckPath(path); err == nil || !strings.Contains(err.Error(), says) {
				t.Errorf("%q: got %v, want %q", path, err, says)
			}
		}
	}
}

func TestHiddenControls(t *testing.T) {
	got := HiddenControls("שלום\u200f 👩\u200d💻 \u202e\u2066\u202e\U000E0041")
	if want := []rune{0x202E, 0x2066, 0xE0041}; !slices.Equal(got, want) {
		t.Errorf("got %U, want %U", got, want)
	}
}

func TestFilesSurviveMemoryAndDisk(t *testing.T) {
	files := Files{locksSkill: {Data: []byte("a\r\n")}, "skills/locks/scripts/run": {Data: []byte{0}, Executable: true}}
	if err := fstest.TestFS(files.FS(), locksSkill, "skills/locks/scripts/run"); err != nil {
		t.Error(err)
	}
	dir := t.TempDir()
	if err := files.Write(dir); err != nil {
		t.Fatal(err)
	}
	if got, err := ReadUnits(os.DirFS(dir), files.Units()...); err != nil || !reflect.DeepEqual(got, files) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := ReadUnits(os.DirFS(dir), SkillUnit("none")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing Unit: %v", err)
	}
	if err := (Files{"../out": {}}).Write(dir + "/in"); err == nil {
		t.Error("wrote outside the folder")
	}
}

func TestNameFrom(t *testing.T) {
	for text, want := range map[string]Name{
		"My_Notes": "my-notes", "a--b-": "a--b-", "A--b-": "a-b", "Ｃ＃ Expert!": "c-expert", "Cafe\u0301": "café", "代码 审查": "代码-审查", "__": "",
		strings.Repeat("A", 63) + " b": Name(strings.Repeat("a", 63)),
	} {
		if got, ok := NameFrom(text); got != want || ok != (want != "") {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		name, ok := NameFrom(rapid.String().Draw(t, "text"))
		if _, err := ParseName(string(name)); ok && err != nil {
			t.Fatal(err)
		}
	})
}

func TestAProfileAsksForScriptsSecretsAndServers(t *testing.T) {
	p, _ := mustLoad(t, sound(withKeys("scripts: network\nsecrets: [WIKI_TOKEN, WIKI_TOKEN]\nmcp_servers: [lost-server]\n")).fs()).Profile("dba")
	if p.Scripts != NetworkScripts || !slices.Equal(p.Secrets, []string{"WIKI_TOKEN"}) || !slices.Equal(p.MCPServers, []string{"lost-server"}) {
		t.Errorf("got %+v", p)
	}
	for keys, says := range map[string]string{
		"scripts: true":        "use offline, network or none",
		"scripts: [offline]":   "needs a single value",
		"secrets: WIKI_TOKEN":  "must be a list",
		"secrets: [TOKEN=abc]": "keep the value out of the name",
		"mcp_servers: [a b]":   "cannot name a server",
	} {
		wantFinding(t, sound(withKeys(keys)).fs(), dbaProfile+":2", says)
	}
}

// A Snapshot's digest covers this JSON, and stored Sessions hold digests.
func TestAProfileThatAsksForNothingKeepsItsJSON(t *testing.T) {
	got, err := json.Marshal(Profile{Name: "dba", Description: "SQL.", Instructions: []string{promptFile}})
	if want := `{"name":"dba","description":"SQL.","instructions":["prompt.md"],"permission":"read-only"}`; string(got) != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestLinksThroughAPlaceholder(t *testing.T) {
	for link, dead := range map[string]bool{
		"{baseDir}/refs/a.md": false, "${CLAUDE_SKILL_DIR}/refs/a.md#top": false, "$CLAUDE_SKILL_DIR/refs": false,
		"{baseDir}/../maps/refs/a.md": false, "${CLAUDE_PLUGIN_ROOT}/skills/maps/refs/a.md": false,
		"{baseDir}/refs/b.md": true, "${CLAUDE_PLUGIN_ROOT}/refs/a.md": true, "{baseDir}refs/a.md": true,
	} {
		_, report := Load(Files{
			"pack.yaml":             {Data: []byte("format: 1\n")},
			"skills/maps/SKILL.md":  {Data: []byte("---\nname: maps\ndescription: Maps.\n---\n[a](" + link + ")\n")},
			"skills/maps/refs/a.md": {},
		}.FS())
		if got := slices.ContainsFunc(report.Warnings, func(w Warning) bool { return w.Code == DeadLink }); got != dead || !report.OK() {
			t.Errorf("%s: %+v", link, report)
		}
	}
}

func TestEmbeddedFilesKeepTheContract(t *testing.T) {
	withTemplate := EmptyPack()
	maps.Copy(withTemplate, Template("new"))
	for name, files := range map[string]Files{"builtin": BuiltinPack(), "empty": EmptyPack(), "template": withTemplate} {
		pack, report := Load(files.FS())
		if len(report.Findings)+len(report.Warnings) > 0 {
			t.Errorf("%s: %+v", name, report)
		}
		for _, profile := range pack.Profiles() {
			prompt := files[ProfileUnit(profile.Name).file(promptFile)].Data
			if profile.Permission != ReadOnly || !bytes.HasSuffix(prompt, []byte("\n")) {
				t.Errorf("%s: %s must be read-only, with a prompt.md that ends in a newline", name, profile.Name)
			}
		}
		for _, skill := range pack.Skills() {
			if skill.Scripts {
				t.Errorf("%s: %s has scripts, so evaluating a fork would need a test plan", name, skill.Name)
			}
		}
	}
	if got, want := builtinExperts(), []Name{"assistant", "expert-author", "grader", "improver", "judge", "reviewer"}; !slices.Equal(got, want) {
		t.Errorf("builtin experts = %v, want %v", got, want)
	}
}

func TestAmuxSkillKeepsTheContract(t *testing.T) {
	skill, files := AmuxSkill()
	c := newChecker(files.FS())
	c.readSkill(skill.Name)
	if report := c.finish(); len(report.Findings)+len(report.Warnings) > 0 || skill.Description == "" {
		t.Errorf("%+v: %+v", skill, report)
	}
}

func TestReviewerAssetIsAnImage(t *testing.T) {
	data := BuiltinPack()["skills/code-review/assets/severity.png"].Data
	if _, err := png.Decode(bytes.NewReader(data)); err != nil || IsText(data) {
		t.Errorf("decode: %v; IsText: %v", err, IsText(data))
	}
}
