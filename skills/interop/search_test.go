package interop

import (
	"fmt"
	"strings"
	"testing"

	"amux/skills"
)

func TestLinks(t *testing.T) {
	checkFound(t, map[string]importCase{
		"files and folders inside the source are copied": {
			source: tree{
				"a/SKILL.md": described("a"), "a/setup.md": to + "../hop.md", "hop.md": to + "shared/setup.md", "a/all": to + "../shared",
				"a/absolute": to + "/home/me/Kit/shared/setup.md", "a/back": to + "../../Kit/shared/setup.md", "shared/setup.md": described("setup"),
			},
			files: "skills/a/SKILL.md skills/a/absolute skills/a/all/setup.md skills/a/back skills/a/setup.md",
			holds: tree{"skills/a/setup.md": "name: setup", "skills/a/absolute": "name: setup"},
		},
		"what no link brings in": {
			source: tree{
				"a/SKILL.md": described("a"), "a/up": to + "..", "a/self": to + "self", "a/gone": to + "nothing", "a/out": to + "../../Kit2/x",
				"a/git": to + "../.git/config", ".git/config": "", "a/vars": to + "../.env", ".env": "", "a/b": to + "../b", "b/a": to + "../a",
			},
			files: "skills/a/SKILL.md",
			skipped: tree{
				"a/up": "circle", "a/self": "circle", "a/b/a": "circle", "a/gone": "nowhere", "a/out": "/home/me/Kit2/x, outside",
				"a/git": "never imported", "a/vars": "never imported",
			},
		},
		"an installer's links name the real folder": {
			source: tree{".claude/skills/a": to + "../../.agents/skills/a", ".agents/skills/a/SKILL.md": described("a")}, at: ".claude",
			skipped: tree{".claude/skills/a": "/home/me/Kit/.agents/skills/a"},
		},
		"a Skill that is also linked counts once": {
			source: tree{
				".claude/skills/a": to + "../../.agents/skills/a", ".agents/skills/a/SKILL.md": described("a"), ".agents/skills/a/more": "",
				"a/SKILL.md": to + "../.agents/skills/a/SKILL.md", "SKILL.md": to + ".agents/skills/a/SKILL.md",
				".claude/skills/b": to + "../../node_modules/p/b", "node_modules/p/b/SKILL.md": described("b"),
			},
			files: "skills/a/SKILL.md skills/a/more skills/b/SKILL.md",
		},
		"the path is a link": {
			source: tree{"l": to + "real/a", "real/a/SKILL.md": described("a")}, at: "l", files: "skills/a/SKILL.md",
		},
		"a linked SKILL.md, and linked subagents": {
			source: tree{
				"a/SKILL.md": to + "../texts/a.md", "texts/a.md": described("a"),
				"agents/b.md": to + "../texts/b.md", "texts/b.md": "---\ndescription: d\n---\n",
				"x/agents": to + "../people", "people/c.md": "---\ndescription: d\n---\n",
			},
			files: "profiles/b/prompt.md profiles/c/prompt.md skills/a/SKILL.md",
		},
	})
}

func TestNames(t *testing.T) {
	checkFound(t, map[string]importCase{
		"folders that name no Skill": {
			source: tree{
				"x/skill/SKILL.md": described("maps"), "y/src/SKILL.md": described("tides"), "stars-main/SKILL.md": described("stars"),
				"winds/1.2.0/SKILL.md": "---\ndescription: d\n---\n", "own/SKILL.md": described("other"),
			},
			files: "skills/maps/SKILL.md skills/own/SKILL.md skills/stars/SKILL.md skills/tides/SKILL.md skills/winds/SKILL.md",
		},
		"two Skills that share only their folder's name": {
			source: tree{"a/setup/SKILL.md": described("a-setup"), "b/setup/SKILL.md": described("b-setup"), "c/setup/SKILL.md": described("a-setup")},
			files:  "skills/b-setup/SKILL.md skills/setup/SKILL.md", skipped: tree{"c/setup": "goes to a/setup"},
		},
		"only knows the front matter's name": {
			source: tree{"one/SKILL.md": described("maps"), "two/SKILL.md": described("tides"), "tides/SKILL.md": described("tides")},
			only:   []skills.Name{"maps", "tides"}, files: "skills/one/SKILL.md skills/tides/SKILL.md",
		},
		"only reaches below a Skill": {
			source: tree{"SKILL.md": described("kit"), "skills/maps/SKILL.md": described("maps"), "agents/scout.md": described("scout")},
			only:   []skills.Name{"maps", "scout"}, files: "profiles/scout/prompt.md skills/maps/SKILL.md",
		},
	})
}

func TestTheLiveCopyWins(t *testing.T) {
	const cache = "plugins/cache/shop/geo/"
	version := func(v string) string { return described("maps", "version: "+v) }
	cached := func(versions ...string) tree {
		source := tree{}
		for _, v := range versions {
			source[cache+v+"/skills/maps/SKILL.md"] = version(v)
		}
		return source
	}
	cases := map[string]importCase{
		"the highest version": {
			source: cached("1.9.0", "1.10.0"), holds: tree{"skills/maps/SKILL.md": "1.10.0"}, files: "skills/maps/SKILL.md",
			skipped: tree{cache + "1.9.0/skills/maps": "1.10.0"},
		},
		"the highest version at the end of a name": {
			source: tree{"maps-1.9.0/SKILL.md": version("1.9.0"), "maps-1.10.0/SKILL.md": version("1.10.0"), "a-v1.md": described("a"), "a-v2.md": described("a")},
			holds:  tree{"skills/maps/SKILL.md": "1.10.0"}, files: "profiles/a/prompt.md skills/maps/SKILL.md",
			skipped: tree{"maps-1.9.0": "1.10.0", "a-v1.md": "a-v2.md"},
		},
		"not a copy that lies beside it": {
			source: tree{
				"agents/a copy.md": described("a"), "agents/a.bak.md": described("a"), "agents/a.md": described("a") + "Live.",
				"agents/b-old.md": described("b"), "agents/team/b.md": described("b") + "Live.",
			},
			holds: tree{"profiles/a/prompt.md": "Live.", "profiles/b/prompt.md": "Live."}, files: "profiles/a/prompt.md profiles/b/prompt.md",
			skipped: tree{"agents/a copy.md": "agents/a.md", "agents/a.bak.md": "agents/a.md", "agents/b-old.md": "team/b.md"},
		},
		"not an archive, a backup or an example": {
			source: tree{
				".archive/maps/SKILL.md": version("0"), "skills.bak/maps/SKILL.md": version("0"), "examples/maps/SKILL.md": version("0"),
				"z/skills/maps/SKILL.md": version("live"),
			},
			holds: tree{"skills/maps/SKILL.md": "live"}, files: "skills/maps/SKILL.md",
			skipped: tree{".archive/maps": "z/skills", "skills.bak/maps": "z/skills", "examples/maps": "z/skills"},
		},
	}
	for layout, install := range map[string]string{
		"a list": `[{"installPath": "/Users/me/.claude/` + cache + `1.0.0"}]`, "one entry": `{"installPath": "C:\\me\\.claude\\plugins\\cache\\shop\\geo\\1.0.0"}`,
	} {
		source := cached("1.0.0", "2.0.0")
		source["plugins/marketplaces/shop/skills/maps/SKILL.md"] = version("next")
		source["plugins/"+pluginsFile] = `{"plugins": {"geo@shop": ` + install + `}}`
		cases["the installed version, in "+layout] = importCase{
			source: source, holds: tree{"skills/maps/SKILL.md": "1.0.0"}, files: "skills/maps/SKILL.md",
			skipped: tree{cache + "2.0.0/skills/maps": "not installed", "plugins/marketplaces/shop/skills/maps": "1.0.0"},
		}
	}
	checkFound(t, cases)
}

func TestSubagentsAndDocuments(t *testing.T) {
	const codex = "\ufeffname = \"pr_scout\"\r\ndescription = \"Looks around.\"\r\ndeveloper_instructions = \"\"\"\nRead first.\n\"\"\"\n"
	checkFound(t, map[string]importCase{
		"documents": {
			source: tree{
				"web/DESIGN.md": described("a"), "note.md": described("b", "type: feedback"), ".github/ISSUE_TEMPLATE/bug.md": described("c"),
				"commands/ship.md": described("d", "model: m1"), "docs/guide.md": described("e"), "x.prompt.md": described("f", "tools: Read"),
				"agents/p/commands/g.md": "---\ndescription: d\n---\n", "site/page.md": described("h", "layout: post"),
			},
			skipped: tree{
				"web/DESIGN.md": "a document", "note.md": "memory", ".github/ISSUE_TEMPLATE/bug.md": "ISSUE_TEMPLATE", "commands/ship.md": "commands/",
				"docs/guide.md": "--only", "x.prompt.md": "prompt", "agents/p/commands/g.md": "commands/", "site/page.md": "a document",
			},
		},
		"collections with no agents folder": {
			source: tree{
				"design/design.md": described("a"), "docs/writer.md": described("b", "color: red"), "memory/keeper.md": described("c", "tools: Read"),
				"prompts/d.md": described("d") + "You are a critic.\n", "e.md": described("e"), "A.md": described("a", "date: today"),
			},
			files:   "profiles/a/prompt.md profiles/b/prompt.md profiles/c/prompt.md profiles/d/prompt.md profiles/e/prompt.md",
			skipped: tree{"A.md": "goes to design/design.md"},
		},
		"what lies beside an agents folder": {
			source: tree{
				"agents/docs/a.md": described("a"), "team/b.md": described("b"), "prompts/finder.md": described("c") + "You are an auditor.\n",
				"commands/ship.md": described("d", "tools: Bash"), "skills/flat.md": described("e"), "src/SKILL.src.md": described("f"), "BRAND.md": described("g"),
				"docs/agents/intro.md": "---\ntitle: Intro\ndescription: d\n---\n", "run.md": described("h", "allowed-tools: Bash"),
			},
			files: "profiles/a/prompt.md profiles/b/prompt.md",
			skipped: tree{
				"prompts/finder.md": "prompts/", "commands/ship.md": "commands/", "skills/flat.md": "NAME/SKILL.md", "src/SKILL.src.md": "NAME/SKILL.md",
				"BRAND.md": "a document", "docs/agents/intro.md": "a document", "run.md": "a command",
			},
		},
		"a collection for Codex": {
			source: tree{
				"categories/core/scout.toml": codex, "categories/core/torn.toml": "developer_instructions = ", "Cargo.toml": "[package]\n", "odd.toml": "=",
				".codex/config.toml": `developer_instructions = "Be brief."`,
			},
			files: "profiles/pr-scout/prompt.md", skipped: tree{"categories/core/torn.toml": "valid TOML"},
		},
		"damaged files outside an agents folder": {
			source: tree{
				"utf16.md": "\xff\xfe" + strings.Join(strings.Split(described("a"), ""), "\x00") + "\x00", "late.md": "\n" + described("b"),
				"ansi.md": "---\nname: c\ndescription: The team\x92s scout.\n---\n", "bare.md": "---\nname: d\ntools: Read\n---\n",
				"e/SKILL.md.txt": described("e"), "rule.md": "---\nA page that opens with a rule.\n",
			},
			skipped: tree{"utf16.md": "UTF-16", "late.md": "blank space", "ansi.md": "not UTF-8", "bare.md": "no description", "e/SKILL.md.txt": "rename"},
		},
		"a document that is asked for": {source: tree{"docs/a.md": described("a")}, only: []skills.Name{"a"}, files: "profiles/a/prompt.md"},
		"other tools' agents": {
			source: tree{
				".opencode/agent/audit.md": "---\ndescription: d\ntools:\n  bash: false\n---\n", "kit/tidy.md": "---\ndescription: d\nmode: subagent\n---\n",
				".github/agents/plan.agent.md": "---\ndescription: d\n---\n", ".github/chatmodes/teach.chatmode.md": "---\ndescription: d\n---\n",
				".codex/agents/scout.toml": codex, ".codex/agents/torn.toml": "name = ", "agents/pyproject.toml": "[project]\n",
				".kiro/agents/k.json": "{}", "opencode.json": `{"agent": {}}`, "dist/maps.skill": "",
			},
			files: "profiles/audit/prompt.md profiles/plan/prompt.md profiles/pr-scout/prompt.md profiles/teach/prompt.md profiles/tidy/prompt.md",
			holds: tree{"profiles/pr-scout/prompt.md": "Read first.\n", "profiles/pr-scout/profile.yaml": "description: Looks around.\n"},
			skipped: tree{
				".codex/agents/torn.toml": "valid TOML", ".kiro/agents/k.json": "format", "opencode.json": "defines agents", "dist/maps.skill": "archive",
			},
		},
		"an emoji stays readable": {
			source: tree{"a.md": "---\nname: a\ndescription: 🔍 Looks.\n---\n"}, files: "profiles/a/prompt.md", holds: tree{"profiles/a/profile.yaml": "🔍"},
		},
	})
}

func TestDebrisIsLeftOut(t *testing.T) {
	checkFound(t, map[string]importCase{"of a Python Skill on a Mac": {
		source: tree{
			"a/SKILL.md": described("a"), "a/py311/pyvenv.cfg": "", "a/py311/big.so": strings.Repeat("x", 8<<20+1), "a/s/__pycache__/m.pyc": "",
			"a/.env": "", "a/.env.local": "", "a/.env.example": "", "a/env/notes.md": "", "a/.DS_Store": "",
			"venv/pyvenv.cfg": "", "venv/lib/theirs/SKILL.md": described("theirs"),
		},
		files:   "skills/a/.env.example skills/a/SKILL.md skills/a/env/notes.md",
		skipped: tree{"a/py311": "packages", "a/s/__pycache__": "cache", "a/.env": "secrets", "a/.env.local": "secrets", "a/.DS_Store": "cache"},
	}})
}

func TestWhatASkillIsWarnedOf(t *testing.T) {
	plan := tree{
		"SKILL.md": described("kit"), "skills/maps/SKILL.md": described("maps"),
		"logo.png": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
	}.add(t, ".", nil)
	if got := fmt.Sprint(plan.Warnings); codes(plan) != "renamed nested_skills" || !strings.Contains(got, "skills/maps") {
		t.Error(got)
	}
	if _, taken := plan.Files["skills/kit/logo.png"]; taken || !strings.Contains(fmt.Sprint(plan.Skipped), "logo.png "+onlyAPointer) {
		t.Errorf("the pointer is taken (%v), or not among %v", taken, plan.Skipped)
	}
}

func TestSubagentsInsideASkillAreNamed(t *testing.T) {
	source := tree{"SKILL.md": described("kit"), ".claude/agents/scout.md": described("scout"), "agents/grader.md": "# A plain prompt\n"}
	if got := fmt.Sprint(source.add(t, ".", nil).Warnings); !strings.Contains(got, "files: .claude/agents/scout.md; ") {
		t.Error(got)
	}
	if got := source.add(t, ".", nil, "scout").Experts; len(got) != 1 {
		t.Error(got)
	}
}

// An earlier amux named these after their folder and their file, and an origin holds those names.
func TestAnOriginKeepsTheNamesThatItHas(t *testing.T) {
	into := library(t, tree{
		"profiles/plan-agent/profile.yaml": "description: Old.\nskills: [skill]\n", "profiles/plan-agent/prompt.md": "",
		"skills/skill/SKILL.md": described("old"),
	})
	found := tree{"maps/skill/SKILL.md": described("maps"), "agents/plan.agent.md": "---\ndescription: New.\nskills: [skill]\n---\n"}.read(t, ".")
	expert, _ := into.Pack.Profile("plan-agent")
	for _, part := range []Part{{Skills: []skills.Name{"skill"}}, {Subagent: "plan-agent", Skills: []skills.Name{"skill"}}} {
		plan, err := found.Refresh(into, expert, part)
		if err != nil || fmt.Sprint(plan.Files.Units()) != "[profiles/plan-agent skills/skill]" || fmt.Sprint(plan.Experts[0].Part) != fmt.Sprint(part) {
			t.Errorf("%v gives %v and %v, %v", part, plan.Files.Units(), plan.Experts, err)
		}
	}
}
