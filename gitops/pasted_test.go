package gitops

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestParseSource(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	for _, name := range []string{"here/c#", "repo/.git"} {
		if err := os.MkdirAll(name, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	const kit, padded = "https://github.com/acme/kit", " www.github.com/acme/kit "
	for typed, want := range map[string]string{ // the address, and then the page
		kit + "/tree/fix/maps/skills/my%20maps/":  kit + " fix/maps/skills/my maps",
		kit + "/blob/main/agents/a.md?plain=1#L3": kit + " main/agents/a.md",
		kit + "?tab=readme-ov-file#install":       kit,
		kit + "/commit/0a1b2c3#diff-9":            kit + " 0a1b2c3",
		kit + "/commits/main/":                    kit + " main",
		"~/repo#main":                             "file://" + dir + "/repo#main",
		kit + "#readme":                           kit,
		kit + ".git#fix/maps":                     kit + ".git#fix/maps",
		padded:                                    kit,
		"acme/kit#v1.2":                           kit + "#v1.2",
		"https://me:s3cret@github.com/acme/kit?token=s3cret":       kit,
		"https://raw.githubusercontent.com/acme/kit/main/a.md":     kit + " main/a.md",
		"https://example.com/a/b/kit/-/tree/main/x?ref_type=heads": "https://example.com/a/b/kit main/x",
		"https://example.com/a/kit/src/branch/main/x":              "https://example.com/a/kit main/x",
		"https://bitbucket.org/a/kit/src/main/x":                   "https://bitbucket.org/a/kit main/x",
		"https://example.com/srv/git/tree/kit.git":                 "https://example.com/srv/git/tree/kit.git",
		"git@example.com:a/kit.git#refs/tags/v1":                   "git@example.com:a/kit.git#v1",
		"repo#main":                                                "file://" + dir + "/repo#main",
		"here/c#":                                                  dir + "/here/c#",
		"here/mistyped":                                            dir + "/here/mistyped",
		"./acme/kit":                                               dir + "/acme/kit",
		"agents/a.md":                                              dir + "/agents/a.md",
		"local/dba":                                                dir + "/local/dba",

		"here#main": "", kit + "#--upload-pack=x": "", kit + "#a..b": "", kit + "/archive/refs/heads/main.zip": "", "ext::true#main": "",
		kit + "/pull/3/files": "", "https://example.com/a/kit/-/merge_requests/3": "",
	} {
		a, err := ParseSource(typed)
		if got := strings.TrimSpace(a.String() + " " + a.page); got != want || (err != nil) != (want == "") || strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("%q gives %q, %v", typed, got, err)
		}
		if again, _ := ParseSource(a.String()); again.String() != a.String() {
			t.Errorf("%q is read back as %q", a, again)
		}
	}
}

func TestSplitPage(t *testing.T) {
	for page, want := range map[string]string{
		"fix/maps/skills": "fix/maps skills", "fix/other": "fix other", "fix/mapsx": "fix mapsx", "refs/heads/fix/maps": "fix/maps ", "0a1b2c3/x/y": "0a1b2c3 x/y",
	} {
		if ref, inside := splitPage(page, []string{"fix/maps", "fix", "main"}); ref+" "+inside != want {
			t.Errorf("%s is %q in %q", page, inside, ref)
		}
	}
}
