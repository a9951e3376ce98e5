package skills

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

const (
	dbaProfile = "profiles/dba/profile.yaml"
	dbaPrompt  = "profiles/dba/prompt.md"
	locksSkill = "skills/locks/SKILL.md"

	described = "description: Reviews SQL.\n"
	gone      = "\x00gone" // as the text of a file, removes it
)

// texts is a Pack, or the edits to one, by path.
type texts map[string]string

func skillText(name, body string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: Helps.\n---\n%s", name, body)
}

// sound returns a small Pack that keeps the Contract, with edits.
func sound(edits texts) texts {
	pack := texts{manifestFile: "format: 1\n", dbaProfile: described, dbaPrompt: "Be careful.\n", locksSkill: skillText("locks", "")}
	maps.Copy(pack, edits)
	maps.DeleteFunc(pack, func(_, text string) bool { return text == gone })
	return pack
}

func (t texts) fs() fs.FS {
	files := Files{}
	for path, text := range t {
		files[path] = File{Data: []byte(text)}
	}
	return files.FS()
}

func mustLoad(t testing.TB, fsys fs.FS) *Pack {
	t.Helper()
	pack, report := Load(fsys)
	if !report.OK() {
		t.Fatal(report.Findings)
	}
	return pack
}

func withKeys(keys string) texts    { return texts{dbaProfile: described + keys} }
func withSetting(keys string) texts { return withKeys("settings:\n  n: {" + keys + "}\n") }
func inSkill(name string) texts     { return texts{"skills/locks/" + name: ""} }

// numbered returns n files in the Skill, with the same text.
func numbered(n int, text string) texts {
	files := texts{}
	for i := range n {
		files[fmt.Sprint("skills/locks/", i)] = text
	}
	return files
}

func padded(text string, size int) string { return text + strings.Repeat("x", size-len(text)) }

// pathOfLength is in the Skill, with no name over the limit.
func pathOfLength(n int) string {
	return padded("skills/locks/"+strings.Repeat(strings.Repeat("d", 200)+"/", 2), n)
}

// wantFinding wants one finding, which starts with at and holds says.
func wantFinding(t *testing.T, fsys fs.FS, at, says string) {
	t.Helper()
	_, report := Load(fsys)
	if got := report.Findings; len(got) != 1 || !strings.HasPrefix(got[0].String(), at+": ") || !strings.Contains(got[0].Message, says) {
		t.Errorf("got %.500q, want one at %s that says %q", got, at, says)
	}
}

func TestFindings(t *testing.T) {
	const line2, line3 = dbaProfile + ":2", dbaProfile + ":3"
	deep := "skills/locks/" + strings.Repeat("d/", 14) + "f"
	for name, c := range map[string]struct {
		edits    texts
		at, says string
	}{
		"no pack.yaml":       {texts{manifestFile: gone}, "pack.yaml", "is missing; create it"},
		"pack.yml":           {texts{manifestFile: gone, "pack.yml": ""}, "pack.yaml", `"pack.yml" is there`},
		"empty pack.yaml":    {texts{manifestFile: ""}, "pack.yaml", `write "format: 1"`},
		"unknown format":     {texts{manifestFile: "format: one\n"}, "pack.yaml:1", "missing or unknown"},
		"newer format":       {texts{manifestFile: "novelty: 1\nformat: 2\n", dbaPrompt: gone}, "pack.yaml:2", "install a newer amux"},
		"unknown pack key":   {texts{manifestFile: "format: 1\ncolour: blue\n"}, "pack.yaml:2", "use one of format, description, defaults"},
		"unknown default":    {texts{manifestFile: "format: 1\ndefaults:\n  skills: []\n"}, "pack.yaml:3", `unknown key "skills"`},
		"defaults as a list": {texts{manifestFile: "format: 1\ndefaults: [a]\n"}, "pack.yaml:2", "must hold keys and values"},

		"no profile.yaml":       {texts{dbaProfile: gone}, dbaProfile, "is missing; create it"},
		"Notepad's suffix":      {texts{dbaProfile: gone, dbaProfile + ".txt": ""}, dbaProfile, `"profile.yaml.txt" is there`},
		"empty profile.yaml":    {texts{dbaProfile: ""}, dbaProfile, "description is missing"},
		"blank description":     {texts{dbaProfile: "description: ' '\n"}, dbaProfile + ":1", "description is missing"},
		"description as a list": {texts{dbaProfile: "description: [a]\n"}, dbaProfile + ":1", "put it in quotes"},
		"misspelt key":          {withKeys("skils: []\n"), line2, `did you mean "skills"?`},
		"key in capitals":       {withKeys("SKILLS: []\n"), line2, `did you mean "skills"?`},
		"repeated key":          {withKeys(described), line2, "already on line 1"},
		"unknown permission":    {withKeys("permission: Full\n"), line2, "use read-only, workspace or full"},
		"one for a list":        {withKeys("skills: locks\n"), line2, "must be a list"},
		"empty item":            {withKeys("skills:\n  -\n"), line3, "empty item"},
		"blank model":           {withKeys("models: ['']\n"), line2, "id is blank"},
		"bad label":             {withKeys("labels: [Secret]\n"), line2, "not a valid name"},
		"missing Skill":         {withKeys("skills:\n  - vacuum\n  - locks\n"), line3, "add skills/vacuum/SKILL.md"},
		"amux-skill listed":     {withKeys("skills: [amux-skill]\n"), line2, "by itself"},
		"missing delegate":      {withKeys("delegates: [local/nobody]\n"), line2, "create that expert first"},
		"missing builtin":       {withKeys("delegates: [builtin/nobody]\n"), line2, "the builtin ones are assistant"},
		"bare delegate":         {withKeys("delegates: [dba]\n"), line2, "write local/NAME"},
		"candidate delegate":    {withKeys("delegates: [local-eval-1-dev/dba]\n"), line2, "temporary candidate"},

		"no prompt":            {texts{dbaPrompt: gone}, dbaPrompt, "is missing"},
		"missing instructions": {withKeys("instructions: [style.md]\n"), "profiles/dba/style.md", "correct the list"},
		"no instructions":      {withKeys("instructions: []\n"), line2, "lists no file"},
		"instructions outside": {withKeys("instructions: [../x/prompt.md]\n"), line2, "not a file in the Profile's folder"},
		"prompt in Latin-1":    {texts{dbaPrompt: "a\ncaf\xe9\n"}, dbaPrompt + ":2", "save it as UTF-8"},
		"prompt in UTF-16":     {texts{dbaPrompt: "\xff\xfea\x00"}, dbaPrompt, "UTF-16"},

		"unquoted colon":   {withKeys("agent: a: b\n"), line2, "put quotes around"},
		"tab":              {withKeys("skills:\n\t- locks\n"), line3, "indented with a tab"},
		"code fence":       {texts{dbaProfile: "\uFEFF```yaml\n" + described + "```\n"}, dbaProfile + ":1", "code fence"},
		"no-break space":   {texts{dbaProfile: "agent:\u00a0a\n" + described}, dbaProfile + ":1", "no-break"},
		"full-width colon": {withKeys("agent：a\n"), line2, "full-width colon"},
		"no space":         {withKeys("skills:[locks]\n"), line2, "no space after the colon"},
		"two documents":    {withKeys("---\nagent: a\n"), line2, "second YAML document"},
		"three documents":  {withKeys("---\n---\nagent: a\n"), line3, "second YAML document"},
		"alias":            {withKeys("skills: &s [locks]\nlabels: *s\n"), line3, "write the value out"},

		"setting's name":       {withKeys("settings:\n  a b: {type: string}\n"), line3, "cannot name a setting"},
		"setting with no type": {withSetting(""), line3, "needs a type"},
		"unknown setting key":  {withSetting("type: number, min: 1"), line3, `unknown key "min"`},
		"empty enum":           {withSetting("type: string, enum: []"), line3, "allows no value"},
		"default outside enum": {withSetting("type: string, enum: [a], default: b"), line3, "use one of a"},
		"number for a string":  {withSetting("type: string, default: 3"), line3, "put it in quotes"},
		"quoted number":        {withSetting("type: number, default: '3'"), line3, "without quotes"},
		"infinite number":      {withSetting("type: number, default: .inf"), line3, "not a number"},
		"yes for true":         {withSetting("type: string, required: yes"), line3, "write true or false"},

		"no SKILL.md":           {texts{"skills/bare/notes.md": ""}, "skills/bare/SKILL.md", "is missing; create it"},
		"skill.md":              {texts{"skills/bare/skill.md": ""}, "skills/bare/SKILL.md", `"skill.md" is there`},
		"no front matter":       {texts{locksSkill: "# Locks\n"}, locksSkill + ":1", "no front matter"},
		"late front matter":     {texts{locksSkill: "\n" + skillText("locks", "")}, locksSkill + ":1", "blank space comes before"},
		"unclosed front matter": {texts{locksSkill: "---\n" + described}, locksSkill + ":1", "never closed"},
		"CR alone":              {texts{locksSkill: "---\rdescription: d\r---\r"}, locksSkill + ":1", "CR alone"},
		"Description":           {texts{locksSkill: "---\nDescription: d\n---\n"}, locksSkill + ":1", "lower case"},
		"Skill undescribed":     {texts{locksSkill: "---\nname: locks\ndescription:\n---\n"}, locksSkill + ":3", "no description"},
		"Skill in UTF-16":       {texts{locksSkill: "\xfe\xff\x00-"}, locksSkill, "UTF-16"},
		"amux-skill's name":     {texts{"skills/amux-skill/SKILL.md": skillText("amux-skill", "")}, "skills/amux-skill", "amux's own"},

		"folder's name":       {texts{"skills/My_Notes/SKILL.md": ""}, "skills/My_Notes", "rename the folder"},
		"Skills/":             {texts{locksSkill: gone, "Skills/locks/SKILL.md": ""}, "Skills", `exactly "skills"`},
		"a file named skills": {texts{locksSkill: gone, "skills": ""}, "skills", "is a file"},
		".git":                {inSkill(".git/config"), "skills/locks/.git", "how git treats files"},
		".gitattributes":      {texts{".gitattributes": ""}, ".gitattributes", "how git treats files"},
		".gitmodules":         {texts{"docs/.GitModules": ""}, "docs/.GitModules", "how git treats files"},
		"case":                {inSkill("skill.md"), "skills/locks/skill.md", "only by case"},
		"Unicode form":        {texts{"skills/locks/e\u0301/a": "", "skills/locks/é/b": ""}, "skills/locks/é", "Unicode form"},
		"backslash":           {inSkill(`a\b`), `skills/locks/a\b`, "backslash"},
		"control in a name":   {inSkill("a\u202eb"), "skills/locks/a\u202eb", "control character"},

		"long SKILL.md":     {texts{locksSkill: padded(skillText("locks", ""), maxTextSize+1)}, locksSkill, "limit of 1 MiB"},
		"long prompt":       {texts{dbaPrompt: padded("", maxTextSize+1)}, dbaPrompt, "limit of 1 MiB"},
		"long instructions": {texts{dbaProfile: described + "instructions: [prompt.md, b]\n", "profiles/dba/b": padded("", maxTextSize)}, line2, "together"},
		"large file":        {numbered(1, padded("", maxFileSize+1)), "skills/locks/0", "limit of 8 MiB"},
		"large Skill":       {numbered(4, padded("", maxFileSize)), "skills/locks", "limit of 32 MiB"},
		"many files":        {numbered(maxUnitFiles, ""), "skills/locks", "limit of 4096 files"},
		"long path":         {texts{pathOfLength(513): ""}, pathOfLength(513), "limit of 512"},
		"long name":         {inSkill(padded("", 256)), "skills/locks/" + padded("", 256), "limit of 255"},
		"deep path":         {texts{deep: ""}, deep, "16 levels"},
	} {
		t.Run(name, func(t *testing.T) { wantFinding(t, sound(c.edits).fs(), c.at, c.says) })
	}
}

// locked is a file system that cannot open one path.
type locked struct {
	fs.FS
	path string
}

func (l locked) Open(name string) (fs.File, error) {
	if name == l.path {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
	}
	return l.FS.Open(name)
}

func TestOnlyReadableRegularFiles(t *testing.T) {
	for _, path := range []string{manifestFile, dbaProfile, dbaPrompt, locksSkill} {
		wantFinding(t, locked{sound(nil).fs(), path}, path, "cannot be read (permission denied)")
		for mode, says := range map[fs.FileMode]string{fs.ModeSymlink: "symbolic link", fs.ModeIrregular: "submodule", fs.ModeNamedPipe: "special file"} {
			fsys := fstest.MapFS{}
			for name, text := range sound(nil) {
				fsys[name] = &fstest.MapFile{Data: []byte(text)}
			}
			fsys[path].Mode = mode
			wantFinding(t, fsys, path, says)
		}
	}
}

func TestAllFindingsComeAtOnceInOrder(t *testing.T) {
	_, report := Load(sound(texts{manifestFile: gone, dbaProfile: "skills: [vacuum]\npermission: root\n", dbaPrompt: gone, locksSkill: ""}).fs())
	var got []string
	for _, f := range report.Findings {
		got = append(got, fmt.Sprint(f.Path, ":", f.Line))
	}
	want := []string{"pack.yaml:0", dbaProfile + ":0", dbaProfile + ":1", dbaProfile + ":2", dbaPrompt + ":0", locksSkill + ":1"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAcceptedAndWarnings(t *testing.T) {
	header := func(fields string) texts { return texts{locksSkill: "---\n" + fields + "---\n"} }
	body := func(text string) texts {
		return texts{locksSkill: skillText("locks", text), "skills/locks/a b/c.md": ""}
	}
	for name, c := range map[string]struct {
		edits texts
		want  WarningCode // or none
	}{
		"saved on Windows":    {edits: texts{manifestFile: "\uFEFFformat: 1", dbaProfile: "\uFEFF\r\ndescription: d\r\n\r\n", locksSkill: "\uFEFF---\r\nname: locks\r\ndescription: d\r\n---"}},
		"between rules":       {edits: texts{dbaProfile: "---\n" + described + "---\n"}},
		"keys with no value":  {edits: withKeys("skills:\nagent:\nsettings:\ninstructions:\n")},
		"delegates":           {edits: withKeys("delegates: [local/dba, builtin/judge]\n")},
		"caseless names":      {edits: texts{dbaProfile: described + "skills: [锁, 2048]\n", "skills/锁/SKILL.md": skillText("锁", ""), "skills/2048/SKILL.md": skillText("2048", "")}},
		"extra keys":          {edits: header("name: locks\nversion: 2\nmetadata: {a: [1]}\nallowed-tools: [Read]\n" + described)},
		"any other files":     {edits: texts{"skills/locks/a/SKILL.md": "", "skills/locks/.gitignore": "*", "skills/locks/a.png": "\x00\xff", "LICENSE": "", "skills/README.md": "", "skills/.DS_Store": ""}},
		"at the limits":       {edits: texts{locksSkill: padded(skillText("locks", ""), maxTextSize), dbaPrompt: padded("", maxTextSize), pathOfLength(512): padded("", maxFileSize), "skills/locks/" + strings.Repeat("d/", 13) + "f": ""}},
		"as many files as go": {edits: numbered(maxUnitFiles-1, "")},
		"1,024 characters":    {edits: header("name: locks\ndescription: " + strings.Repeat("中", 1024) + "\n")},
		"live links":          {edits: body("[a](a%20b/c.md#top) [b](<./a b>) [c](../../pack.yaml) [d](https://x.example/y) [e](#top) [f](/abs)\n")},
		"links in code":       {edits: body("`[a](x.md)`\n\n```\n[b](y.md)\n```\n\n    [c](z.md)\n")},
		"tangled Markdown":    {edits: body("[a](x.md)\n\n" + strings.Repeat("[a](", 1<<17))},

		"invalid YAML":     {header("name: locks\ndescription: Use when: asked\n"), FrontMatterRecovered},
		"no name":          {header(described), NameMismatch},
		"another name":     {header("name: Locks\n" + described), NameMismatch},
		"1,025 characters": {header("name: locks\ndescription: " + padded("", 1025) + "\n"), LongDescription},
		"dead link, twice": {body("[a](x.md) [b](./x.md#top)\n"), DeadLink},
		"dead image":       {body("![a][b]\n\n[b]: x.png\n"), DeadLink},
		"link out":         {body("[a](../../../pack.yaml)\n"), DeadLink},
		"link in 1 MB":     {body(strings.Repeat("Some *text*, and `code`.\n\n", 38_000) + "[a](x.md)\n"), DeadLink},
		"GBK":              {header("name: locks\ndescription: \xcb\xf8\n"), NotUTF8},
		"loose file":       {texts{"profiles/scribe.md": ""}, IgnoredFile},
		"instructions in evals/": {
			texts{"profiles/x/profile.yaml": "description: d\ninstructions: [evals/key.md]\n", "profiles/x/evals/key.md": "Say so.\n"}, IgnoredFile,
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, report := Load(sound(c.edits).fs())
			var got WarningCode
			for _, w := range report.Warnings {
				if _, edited := c.edits[w.Path]; !edited {
					t.Errorf("%s is not about an edited file", w)
				}
				got += w.Code
			}
			if !report.OK() || got != c.want {
				t.Errorf("got %.500q, want no finding and the warning %q", report, c.want)
			}
		})
	}
}

// BenchmarkHostileFiles loads the slowest files that the limits allow.
func BenchmarkHostileFiles(b *testing.B) {
	missing := texts{}
	var listed strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&listed, "- m%d\n", i)
		missing[fmt.Sprint("profiles/dba/", i%4000)] = ""
	}
	missing[dbaProfile] = described + "instructions:\n" + listed.String()
	cases := map[string]texts{"missing instructions": missing}
	for name, mark := range map[string]string{"open links": "[a](", "quotes": ">", "emphasis": "*a_ ", "definitions": "[a]: b\n"} {
		for _, run := range []int{250, 16_000, 1_000_000} {
			paragraph := strings.Repeat(mark, run/len(mark)) + "\n\n"
			for _, times := range []int{1, 1_000_000 / run} {
				cases[fmt.Sprintf("%s/%dx%d", name, times, run)] = texts{locksSkill: skillText("locks", "[a](b)\n\n"+strings.Repeat(paragraph, times))}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		b.Run(name, func(b *testing.B) {
			fsys := sound(cases[name]).fs()
			for b.Loop() {
				Load(fsys)
			}
		})
	}
}
