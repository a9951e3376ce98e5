package interop

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"amux/skills"
)

func described(name string, more ...string) string {
	return "---\nname: " + name + "\ndescription: Does things.\n" + strings.Join(append(more, "---\nBody.\n"), "\n")
}

// The contents that stand for what is not a regular file.
const (
	to        = "-> " // begins a link's target
	link      = to + "/elsewhere"
	submodule = "(submodule)"
)

type tree map[string]string

func (t tree) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range t {
		target, isLink := strings.CutPrefix(text, to)
		fsys[name] = &fstest.MapFile{Data: []byte(target)}
		if isLink {
			fsys[name].Mode = fs.ModeSymlink
		} else if text == submodule {
			fsys[name].Mode = fs.ModeIrregular
		}
	}
	return fsys
}

func (t tree) read(tb testing.TB, at string, only ...skills.Name) *Collection {
	tb.Helper()
	found, err := Read(tb.Context(), Source{FS: t.fs(), Name: "Kit", Path: at, Dir: "/home/me/Kit"}, only, func(int, int) {})
	if err != nil {
		tb.Fatal(err)
	}
	return found
}

// library returns an empty Pack with files added, which must keep the Contract.
func library(tb testing.TB, files tree, more ...skills.Files) Library {
	tb.Helper()
	all := skills.Files{"pack.yaml": {Data: []byte("format: 1\ndefaults: {permission: full}\n")}}
	for name, text := range files {
		all[name] = skills.File{Data: []byte(text)}
	}
	for _, files := range more {
		maps.Copy(all, files)
	}
	pack, report := skills.Load(all.FS())
	if !report.OK() {
		tb.Fatal(report.Findings)
	}
	return Library{FS: all.FS(), Pack: pack, Models: []string{"m1"}}
}

func (t tree) add(tb testing.TB, at string, into tree, only ...skills.Name) Plan {
	tb.Helper()
	plan, err := t.read(tb, at, only...).Add(library(tb, into), "")
	if err != nil {
		tb.Fatal(err)
	}
	library(tb, into, plan.Files)
	return plan
}

func TestWhatIsFound(t *testing.T) {
	many := tree{"big/SKILL.md": described("big")}
	for i := range 4096 {
		many[fmt.Sprint("big/", i)] = ""
	}
	checkFound(t, map[string]importCase{
		"hidden folders, but not git's or npm's": {
			source: tree{".agents/skills/a/SKILL.md": described("a"), ".git/b/SKILL.md": described("b"), "node_modules/c/SKILL.md": described("c")},
			files:  "skills/a/SKILL.md",
		},
		"the source is a Skill, and what is inside is only files": {
			source: tree{"SKILL.md": described("x"), "in/SKILL.md": "", "agents/a.md": described("a"), ".git/HEAD": "", ".gitignore": "*"},
			files:  "skills/kit/.gitignore skills/kit/SKILL.md skills/kit/agents/a.md skills/kit/in/SKILL.md",
		},
		"subagents by place or by front matter": {
			source: tree{
				"agents/deep/One.MD": "---\ndescription: d\n---\n", "agents/README.md": "# Hi", "x/y.md": described("Two Words"),
				"commands/z.md": "---\ndescription: d\n---\n", "README.md": "# Hi", "agents/notes.txt": "",
			},
			files: "profiles/one/prompt.md profiles/two-words/prompt.md", skipped: tree{"agents/README.md": "no front matter", "commands/z.md": "a command"},
		},
		"the shallowest usable one of a name": {
			source: tree{"a/SKILL.md": "broken", "z/A/SKILL.md": described("a"), "z/a/SKILL.md": described("a"), "b/c/a/SKILL.md": described("a"), "a.md": described("a")},
			files:  "profiles/a/prompt.md skills/a/SKILL.md", skipped: tree{"a/SKILL.md": "no front matter", "z/a": "z/A", "b/c/a": "z/A"},
		},
		"names that a file system takes for one": {
			source: tree{"straße/SKILL.md": described("s"), "readme/SKILL.md": described("r"), "masse/SKILL.md": described("m"), "maße/SKILL.md": described("m")},
			into:   tree{"skills/strasse/SKILL.md": described("s"), "skills/README": ""},
			files:  "skills/masse/SKILL.md", skipped: tree{"straße": "already has", "readme": "already has", "maße": "goes to masse"},
		},
		"names that cannot be had": {
			source:  tree{"___/SKILL.md": described("x"), "amux-skill/SKILL.md": described("amux-skill")},
			skipped: tree{"___": "no name", "amux-skill/SKILL.md": "amux's own"},
		},
		"what a Skill goes without": {
			source: tree{"a/SKILL.md": described("a"), "a/l": link, "a/sub": submodule, "a/x/.gitattributes": "", "a/.gitmodules": "", "a/node_modules/m": ""},
			files:  "skills/a/SKILL.md", skipped: tree{"a/l": "link", "a/sub": "submodule", "a/x/.gitattributes": "git", "a/.gitmodules": "git", "a/node_modules": "packages"},
		},
		"links where something could be": {
			source: tree{"SKILL.md": link, "skills/a/SKILL.md": described("a"), "skills/b.v2": link, "agents/c.md": link, "logo.png": link, "d/SKILL.md": link, "d/real.md": described("d")},
			files:  "skills/a/SKILL.md", skipped: tree{"SKILL.md": "link", "skills/b.v2": "link", "agents/c.md": "link", "d/SKILL.md": "link"},
		},
		"skill.md in another case": {
			source: tree{"a/Skill.md": described("a"), "a/ref.md": described("ref"), "public/skill.md": described("shop"), "agents/skill.md": described("b")},
			files:  "profiles/b/prompt.md skills/a/SKILL.md skills/a/ref.md", skipped: tree{"public/skill.md": "rename it"},
		},
		"a skill.md hides no real Skill": {
			source: tree{"skill.md": described("kit"), "a/SKILL.md": described("a")},
			files:  "skills/a/SKILL.md", skipped: tree{"skill.md": "rename it"},
		},
		"a SKILL.md among other things": {
			source: tree{"downloads/SKILL.md": described("a"), "downloads/tax.pdf": ""}, at: "downloads/SKILL.md", files: "skills/a/SKILL.md",
		},
		"what breaks the Contract is left out whole": {
			source: tree{
				"a/SKILL.md": described("a"), "a/big": strings.Repeat("x", 8<<20+1), "b/SKILL.md": described("b"), "b/x": "", "b/X": "",
				"c/SKILL.md": described("c"), "c/Icon\r": "", "agents/d.md": described("d") + "\xff", "agents/e.md": "\xff\xfe-\x00", "ok/SKILL.md": described("ok"),
			},
			files:   "skills/ok/SKILL.md",
			skipped: tree{"a/SKILL.md": "big has", "b/SKILL.md": "only by case", "c/SKILL.md": "control character", "agents/d.md": "not UTF-8", "agents/e.md": "UTF-16"},
		},
		"too many files": {source: many, skipped: tree{"big/SKILL.md": "4096 files"}},
	})
}

// An importCase is a source, and what importing it gives.
type importCase struct {
	source, into tree
	at           string
	only         []skills.Name
	files        string // besides each profile.yaml
	holds        tree   // a part of the content of some of the files
	skipped      tree   // a part of each reason, by path
}

func checkFound(t *testing.T, cases map[string]importCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			plan := c.source.add(t, path.Clean(c.at), c.into, c.only...)
			files := slices.DeleteFunc(slices.Sorted(maps.Keys(plan.Files)), func(name string) bool { return path.Base(name) == profileFile })
			if got := strings.Join(files, " "); got != c.files {
				t.Errorf("files: %s", got)
			}
			for name, want := range c.holds {
				if got := string(plan.Files[name].Data); !strings.Contains(got, want) {
					t.Errorf("%s is %q", name, got)
				}
			}
			unexpected := func(s Skip) bool { return c.skipped[s.Path] == "" || !strings.Contains(s.Reason, c.skipped[s.Path]) }
			if len(plan.Skipped) != len(c.skipped) || slices.ContainsFunc(plan.Skipped, unexpected) {
				t.Errorf("skipped: %q", plan.Skipped)
			}
		})
	}
}

func codes(plan Plan) string {
	var codes []string
	for _, w := range plan.Warnings {
		codes = append(codes, string(w.Code))
	}
	return strings.Join(codes, " ")
}

func TestWhatASubagentKeeps(t *testing.T) {
	const reads = "export:\n  tools: [Read]\n"
	for keys, want := range map[string]struct{ profile, export, warnings string }{
		"color: red":                       {"", "", "tools_dropped"},
		"tools:":                           {"", "", "tools_dropped"},
		"tools: []":                        {"", "", ""},
		"tools: Read, Grep Glob,LS":        {"", "export:\n  tools: [Read, Grep, Glob, LS]\n", ""},
		"tools: [Read, 'Bash(git add:*)']": {"", "export:\n  tools: [Read, 'Bash(git add:*)']\n", "tools_dropped"},
		"tools: Read, Bash\ndisallowedTools: Bash":    {"", reads, "tools_dropped"},
		"tools: [read, search]\nmodel: m1":            {"models: [m1]\n", "", ""},
		"mode: subagent\nmodel: x/y":                  {"", "", "tools_dropped model_dropped"},
		"tools: Read\nmodel: inherit":                 {"", reads + "  model: inherit\n", ""},
		"tools: Read\nmodel: m1":                      {"models: [m1]\n", reads + "  model: m1\n", ""},
		"tools: Read\nmodel: opus":                    {"", reads + "  model: opus\n", "model_dropped"},
		"tools: Read\nhooks: {}\nmcpServers: [a]":     {"", reads, "key_dropped key_dropped"},
		"tools: Read\nskills: New_One, p:old, old, x": {"skills: [new-one, old]\n", reads, "skill_missing"},
		"tools: Read\nvibe: a: b":                     {"", reads, "front_matter_recovered"},
	} {
		plan := tree{"a.md": described("a", keys), "new-one/SKILL.md": described("n")}.add(t, ".", tree{"skills/old/SKILL.md": described("old")})
		got := string(plan.Files["profiles/a/profile.yaml"].Data)
		if got != "description: Does things.\n"+want.profile+"permission: read-only\n"+want.export || codes(plan) != want.warnings {
			t.Errorf("%q gives %q and warns %q", keys, got, codes(plan))
		}
	}
}

func TestRefreshKeepsWhatIsTheLibrarys(t *testing.T) {
	const arranged = "settings:\n  tone: {type: string}\nlabels: [launch]\nscripts: offline\nsecrets: [WIKI]\nmcp_servers: [docs]\n"
	old := described("old")
	into := library(t, tree{
		"profiles/a/profile.yaml": "description: Old.\nskills: [own, followed, teams]\n" + arranged, "profiles/a/prompt.md": "",
		"profiles/b/profile.yaml": "description: Other.\nskills: [followed, teams]\n", "profiles/b/prompt.md": "",
		"skills/own/SKILL.md": old, "skills/followed/SKILL.md": old, "skills/teams/SKILL.md": old,
	})
	source := tree{"a.md": described("a", "tools: Read", "skills: own followed teams new", "scripts: network", "secrets: [PAY]")}
	for _, name := range []string{"own", "followed", "teams", "new", "unlisted"} {
		source[name+"/SKILL.md"] = described(name)
	}
	expert, _ := into.Pack.Profile("a")
	plan, err := source.read(t, ".").Refresh(into, expert, Part{Subagent: "a", Skills: []skills.Name{"followed"}})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(plan.Skills, plan.Experts[0].Skills, codes(plan)); got != "[followed new own] [own followed new]skill_kept" {
		t.Errorf("it writes, follows and warns of %s", got)
	}
	if got := string(plan.Files["profiles/a/profile.yaml"].Data); !strings.HasSuffix(got, "tools: [Read]\n"+arranged) {
		t.Errorf("profile.yaml is %q", got)
	}
}

func TestExportThenImportKeepsAnExpert(t *testing.T) {
	pieces := []string{"a", "中", " ", "\t", "\n", "\r\n", "\n---\n", ": ", " #", "'", `"`, `\`, "- ", "|", "null", "1", "\x1b", "\u2028", "\u0085", "\ufeff", "😀"}
	text := rapid.Map(rapid.SliceOf(rapid.SampledFrom(pieces)), func(s []string) string { return strings.Join(s, "") })
	rapid.Check(t, func(rt *rapid.T) {
		description := strings.TrimSpace(text.Filter(func(s string) bool { return strings.TrimSpace(s) != "" }).Draw(rt, "description"))
		name, prompt := rapid.SampledFrom([]skills.Name{"a", "2048", "null", "-", "审"}).Draw(rt, "name"), text.Draw(rt, "prompt")
		first := library(t, nil, profile{Description: description}.files(name, []byte(prompt)))
		expert, _ := first.Pack.Profile(name)
		source := rendered(t, first.FS, Selection{Experts: []skills.Profile{expert}}, Target{Agents: []CodingAgent{Claude}})
		plan := source.add(t, ".", nil)
		second := library(t, nil, plan.Files)
		back, _ := second.Pack.Profile(name)
		if got, _ := back.Prompt(second.FS); got != prompt || back.Description != description || back.Permission != skills.ReadOnly || codes(plan) != "" {
			rt.Fatalf("%q comes back as %+v, %q, with warnings %q", source, back, got, codes(plan))
		}
	})
}

// wide lists each entry two thousand times, as a small repository can.
type wide struct{ fstest.MapFS }

func (w wide) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := w.MapFS.ReadDir(name)
	return slices.Repeat(entries, 2000), err
}

func TestAHugeTreeIsRefused(t *testing.T) {
	_, err := Read(t.Context(), Source{FS: wide{tree{"files/x": ""}.fs()}, Path: "."}, nil, nil)
	if err == nil || !strings.Contains(err.Error(), "limit of 1000000 files") {
		t.Error(err)
	}
}
