package tools

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"amux/skills"
)

const declaresLedgerfold = "# /// script\n# dependencies = [\n#   \"Ledger_Fold[fast]>=1\",\n#\n# ]\n# ///\n"

func TestInlineMetadataIsReadAsPeopleSaveIt(t *testing.T) {
	for _, c := range [][3]string{
		{"a.py", declaresLedgerfold, "[ledger-fold]"},
		{"A.PY", "\uFEFF" + strings.ReplaceAll(declaresLedgerfold, "\n", "\r\n"), "[ledger-fold]"},
		{"a", "#!/usr/bin/env -S uv run --script\n" + declaresLedgerfold + "# More.\n", "[ledger-fold]"},
		{"a.py", "# /// script\n# dependencies = ['b @ https://example.com/b.whl', 'c; os_name == \"nt\"']\n# ///", "[b]"},
		{"a.py", "# /// script\n# dependencies = ['unclosed']\nprint()\n# ///\n", "[]"},
		{"a.sh", declaresLedgerfold, "[]"},
	} {
		declared, err := metadataOf(c[0], []byte(c[1]))
		if got := fmt.Sprint(libraryNames(declared.Dependencies)); got != c[2] || err != nil {
			t.Errorf("%q: got %s, %v", c, got, err)
		}
	}
}

func TestNeedsNamesTheLibrariesThatAreMissing(t *testing.T) {
	const script = "scripts/a.py"
	for _, c := range []struct {
		file, text string
		uv         bool
		access     skills.ScriptAccess
		want       string
	}{
		{script, declaresLedgerfold, false, skills.NetworkScripts, "ledger-fold, which this machine lacks (install uv"},
		{script, declaresLedgerfold, true, skills.OfflineScripts, "ledger-fold, which uv must download (add `scripts: network`"},
		{script, declaresLedgerfold, true, skills.NetworkScripts, ""},
		{script, "# /// script\n# dependencies = ['Here']\n# ///\n", false, skills.OfflineScripts, ""},
		{script, "# /// script\n# dependencies = [\n# ///\n", true, skills.NetworkScripts, "not valid TOML"},
		{"requirements.txt", "\uFEFFb==1 # why\r\n-r more.txt\n# c\nhere\ngit+https://example.com/d\n", true, skills.NetworkScripts, "lists b, which"},
		{"scripts/package.json", `{"dependencies":{"docx":"9","kept":"1"}}`, true, skills.NetworkScripts, "lists docx, which"},
	} {
		bin := t.TempDir()
		for program, there := range map[string]bool{"python3": true, "uv": c.uv} {
			if there {
				if err := os.WriteFile(bin+"/"+program, nil, 0o700); err != nil {
					t.Fatal(err)
				}
			}
		}
		t.Setenv("PATH", bin)
		files := fstest.MapFS{
			"skills/kit/SKILL.md": {Data: []byte("---\ndescription: A kit.\n---\n")}, "skills/kit/b.py": {},
			"skills/kit/" + c.file: {Data: []byte(c.text)}, "skills/kit/scripts/node_modules/kept/package.json": {},
		}
		users := []skills.Profile{{Name: "chores", Scripts: c.access}}
		lacks, err := ofSkill(files, skills.Skill{Name: "kit"}, users, func() []string { return []string{"here"} })
		if got := strings.Join(lacks, "; "); err != nil || !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
