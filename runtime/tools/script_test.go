package tools

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"amux/gitops/refusal"
	"amux/runtime/sandbox"
	"amux/skills"
)

func TestTheInterpreterComesFromTheShebangAndThenTheExtension(t *testing.T) {
	bin := t.TempDir()
	for _, name := range []string{"python3", "sh", "node", "uv", "env"} {
		if err := os.WriteFile(bin+"/"+name, nil, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin)
	for _, c := range [][3]string{
		{"a.py", "", "python3"},
		{"A.PY", "#!\n", "python3"},
		{"a.sh", "", "sh"},
		{"a.py", "#!/usr/bin/env node\n", "node"},
		{"a", "\uFEFF#! /usr/bin/env python\r\n", "python3"},
		{"a", "#!/lost/bin/python3 -u\n", "python3 -u"},
		{"a", "#!" + bin + "/sh -e", bin + "/sh -e"},
		{"a", "#!/usr/bin/env -S uv run --script\n", "uv run --script"},
		{"a", "#!/usr/bin/env -S A=b node\n", "env A=b node"},
		{"a", "#!/usr/bin/env lost-lang\n", "a needs lost-lang, "},
		{"a.rb", "", "a.rb needs ruby, "},
		{"a.sh", "echo\r\n", "a.sh has Windows line ends"},
		{"a.MD", "#!/bin/sh\n", "a.MD is not a script"},
		{"a.txt", "echo\n", "a.txt is not a script"},
	} {
		command, err := interpreterFor(c[0], []byte(c[1]))
		if err == nil && strings.Join(command, " ") != c[2] || err != nil && !strings.HasPrefix(refusal.From(err).Message, c[2]) {
			t.Errorf("%q: got %q, %v", c, command, err)
		}
	}
}

func newRunner(t testing.TB, files map[string]string) *ScriptRunner {
	home, workspace := t.TempDir(), t.TempDir()
	r := &ScriptRunner{
		Sandbox: sandbox.Sandbox{Home: home}, Files: skills.Files{"skills/kit/SKILL.md": {}}, Access: skills.OfflineScripts,
		Workspace: workspace, Write: []string{workspace}, Scratch: home, AgentCopy: "/agent",
	}
	if _, err := r.Sandbox.Enforces(); err != nil {
		t.Skip(err)
	}
	for name, text := range files {
		r.Files["skills/"+name] = skills.File{Data: []byte(text)}
	}
	return r
}

func (r *ScriptRunner) want(t *testing.T, script, stdout string, args ...string) {
	t.Helper()
	got, err := r.Run(t.Context(), ScriptCall{Script: Script{Skill: "kit", Script: script, Args: args}})
	if err != nil || got.Stdout != stdout || got.ExitCode != 0 {
		t.Errorf("%s: got %+v, %v; want %q", script, got, err, stdout)
	}
}

func TestAScriptFindsItsSkillsFiles(t *testing.T) {
	r := newRunner(t, map[string]string{
		"kit/words": "own\n", "kit/show.sh": `cat "${1#--from=}" "$CLAUDE_SKILL_DIR/words"`,
		"kit/outer.sh": `"${0%/*}/../common/inner"; ls "${0%/*}/.."`, "common/inner": "#!/bin/sh\necho inner", "unrelated/SKILL.md": "",
	})
	for _, script := range []string{"show.sh", "./show.sh", "{baseDir}/show.sh", "${HERMES_SKILL_DIR}/show.sh", "/agent/skills/kit/show.sh"} {
		r.want(t, script, "own\nown\n", "--from=${CLAUDE_SKILL_DIR}/words")
	}
	r.want(t, "outer.sh", "inner\ncommon\nkit\n")
	for _, script := range []string{"../common/inner", "{baseDir}/../common/inner", "/agent/skills/common/inner", "/bin/sh", "show.sh words", "."} {
		_, err := r.Run(t.Context(), ScriptCall{Script: Script{Skill: "kit", Script: script}})
		if !refusal.Is(err, refusal.NotFound) || !strings.HasSuffix(err.Error(), "Its scripts: outer.sh, show.sh") {
			t.Errorf("%s: got %v", script, err)
		}
	}
}

func TestOneRunLeavesNothingForTheNext(t *testing.T) {
	r := newRunner(t, map[string]string{"kit/a.sh": `ls -A "$HOME"; touch "$HOME/token"; echo 'echo changed' >"$0"; echo same`})
	r.want(t, "a.sh", "same\n")
	r.want(t, "a.sh", "same\n")
	if left, _ := os.ReadDir(r.Scratch); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestPythonAndNodeWorkAsSkillsUseThem(t *testing.T) {
	for interpreter, script := range map[string]string{"python3": "scripts/total.py", "node": "scripts/total.mjs"} {
		t.Run(interpreter, func(t *testing.T) {
			if _, err := exec.LookPath(interpreter); err != nil {
				t.Skip(err)
			}
			r := newRunner(t, map[string]string{
				"kit/prices.json":       "[1, 2, 3]",
				"kit/scripts/maths.py":  "def double(n): return 2 * n\n",
				"kit/scripts/maths.cjs": "exports.double = n => 2 * n\n",
				"kit/scripts/total.py": `import json, multiprocessing, pathlib, subprocess, sys, maths
prices = json.loads((pathlib.Path(__file__).parent.parent / "prices.json").read_text())
with multiprocessing.get_context("fork").Pool(2) as pool:
    pathlib.Path(sys.argv[1]).write_text(f"合计 {sum(pool.map(maths.double, prices))}\n")
subprocess.run(["cat", sys.argv[1]], check=True)
`,
				"kit/scripts/total.mjs": `import fs from "node:fs"; import {execFileSync} from "node:child_process"; import maths from "./maths.cjs"
const prices = JSON.parse(fs.readFileSync(new URL("../prices.json", import.meta.url)))
fs.writeFileSync(process.argv[2], "合计 " + prices.map(maths.double).reduce((a, b) => a + b) + "\n")
process.stdout.write(execFileSync("cat", [process.argv[2]]))
`,
			})
			r.want(t, script, "合计 12\n", "the total.txt")
		})
	}
}

func TestAModuleIsTheSkillsOwn(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	r := newRunner(t, map[string]string{
		"kit/scripts/rates.py": "VAT = 19\n", "kit/tool/__main__.py": "from scripts.rates import VAT\nprint(VAT)\n",
		"kit/scripts/total.py": "import sys\nfrom .rates import VAT\nprint(__name__, VAT, sys.argv[1:])\n",
	})
	shadow := skills.Files{"scripts/__init__.py": {}, "scripts/total.py": {}, "runpy.py": {}}
	if err := shadow.Write(r.Workspace + "/w"); err != nil {
		t.Fatal(err)
	}
	r.Workspace += "/w"
	run := func(s Script) (ScriptResult, error) {
		s.Skill, s.Args = "kit", []string{"-x"}
		return r.Run(t.Context(), ScriptCall{Script: s})
	}
	for module, want := range map[string]string{"scripts.total": "__main__ 19 ['-x']\n", "tool": "19\n"} {
		if got, err := run(Script{Module: module}); got.Stdout != want || got.Note != "" {
			t.Errorf("%s: got %+v, %v", module, got, err)
		}
	}
	for _, module := range []string{"platform", "scripts", "scripts/total", ".scripts.total", "scripts.total.py"} {
		if _, err := run(Script{Module: module}); !refusal.Is(err, refusal.NotFound) {
			t.Errorf("%s: got %v", module, err)
		}
	}
	if _, err := run(Script{Module: "tool", Script: "scripts/total.py"}); !refusal.Is(err, refusal.InvalidRequest) {
		t.Errorf("both: got %v", err)
	}
	for _, script := range []string{"scripts/total.py", "tool/__main__.py"} {
		if got, err := run(Script{Script: script}); !strings.Contains(got.Note, "give module") {
			t.Errorf("%s: got %+v, %v", script, got, err)
		}
	}
}

func TestAWriteThatTheSandboxStoppedIsExplained(t *testing.T) {
	t.Setenv("LC_ALL", "C")
	r := newRunner(t, map[string]string{"kit/a.sh": `touch "$1"; echo goes on`})
	check := func(file, want string) {
		got, err := r.Run(t.Context(), ScriptCall{Script: Script{Skill: "kit", Script: "a.sh", Args: []string{file}}})
		if err != nil || !strings.Contains(got.Note, want) || want == "" && got.Note != "" {
			t.Errorf("%s: got %+v, %v", file, got, err)
		}
	}
	check("report", "")
	check("{baseDir}/state", "$TMPDIR and the workspace")
	r.Read, r.Write = r.Write, nil
	check("another", "The workspace is read-only")
}

// BenchmarkRun times the whole run of an empty script. BenchmarkSandbox in cmd/amux has the sandbox's share.
func BenchmarkRun(b *testing.B) {
	r := newRunner(b, map[string]string{"kit/a": "#!/bin/sh\n"})
	for b.Loop() {
		if got, err := r.Run(b.Context(), ScriptCall{Script: Script{Skill: "kit", Script: "a"}}); err != nil || got.ExitCode != 0 {
			b.Fatal(got, err)
		}
	}
}
