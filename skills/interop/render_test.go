package interop

import (
	"io/fs"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"amux/skills"
)

func rendered(t *testing.T, from fs.FS, selection Selection, to Target) tree {
	t.Helper()
	files := tree{}
	if err := Render(from, selection, to, func(path string, file skills.File) error {
		files[path] = string(file.Data)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return files
}

func TestASkillInAPluginIsStrictYAMLAndRunsNothing(t *testing.T) {
	const body = "Body\r\n---\nhooks: stay here\n"
	for _, header := range []string{
		"---\ndescription: Use when: asked\nhooks:\n  Stop: run\nlicense: MIT\n---\n",
		"\ufeff---\r\nname: other\r\ndescription: 'Use when: asked'\r\nallowed-tools: Bash\r\nlicense: MIT\r\n---\r\n",
		"---\nname: 2024\ndescription: 'Use when: asked'\nlicense: MIT\n----\n",
		"---\nname: '2024'\ndescription: 'Use when: asked'\n\"hooks\": {Stop: run}\nlicense: MIT\n---\n",
		"---\nname: '2024'\ndescription: 'Use when: asked'\nx: &x {hooks: run}\n<<: *x\nlicense: MIT\n---\n",
		"---\nname: '2024'\ndescription: 'Use when: asked'\nx: &k hooks\n*k : run\nlicense: MIT\n---\n",
		"---\nname: '2024'\ndescription: 'Use when: asked'\nhooks: &h MIT\nlicense: *h\ny: [*h]\n---\n",
		"---\n{name: '2024', description: 'Use when: asked', hooks: run, license: MIT}\n---\n",
		"---\nname: '2024'\ndescription: 'Use when: asked'\nhooks: a\nhooks: b\nlicense: MIT\n---\n",
	} {
		pack := skills.Files{
			"skills/2024/SKILL.md":                   {Data: []byte(header + body)},
			"skills/2024/inner/SKILL.md":             {Data: []byte("---\ndescription: Inner.\nhooks: run\n---\n")},
			"skills/2024/.claude-plugin/plugin.json": {Data: []byte("{}")},
			"skills/2024/Evals/evals.json":           {Data: []byte("{}")},
		}
		files := rendered(t, pack.FS(), Selection{Skills: []skills.Name{"2024"}}, Target{Plugin: "team"})
		text, opened := strings.CutPrefix(files["skills/2024/SKILL.md"], "---\n")
		text, closed := strings.CutSuffix(text, "---\n"+body)
		var keys map[string]any
		if err := yaml.Unmarshal([]byte(text), &keys); err != nil || !opened || !closed ||
			keys["name"] != "2024" || keys["description"] != "Use when: asked" || keys["license"] != "MIT" ||
			keys["hooks"] != nil || keys["allowed-tools"] != nil ||
			len(files) != 2 || strings.Contains(files["skills/2024/inner/SKILL.md"], "hooks") {
			t.Errorf("%q gives %q (%v)", header, files, err)
		}
	}
}

func TestNamesInAPluginArePlainAndStayApart(t *testing.T) {
	if got := asciiName("评审"); !strings.HasPrefix(got, "ping-shen-u") {
		t.Errorf("评审 is %s", got)
	}
	name := rapid.StringMatching(`[a1é评审平-]{1,64}`)
	rapid.Check(t, func(t *rapid.T) {
		one := name.Draw(t, "one")
		got := asciiName(skills.Name(one))
		if !plainName.MatchString(got) || len(got) > maxASCIIName {
			t.Fatalf("%s is %s", one, got)
		}
		for _, other := range []string{name.Draw(t, "other"), got, strings.ReplaceAll(one, "评", "平")} {
			if other != one && asciiName(skills.Name(other)) == got {
				t.Fatalf("%s and %s are both %s", one, other, got)
			}
		}
	})
}
