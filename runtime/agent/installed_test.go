//go:build agents

// These tests run the real programs. make test-agents installs them.

package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"amux/gitops/refusal"
	"amux/skills"
	"amux/testdata/standin/model"
)

// One conversation goes down the ladder, as it does when a member follows an owner.
func TestInstalledPermissions(t *testing.T) {
	onEachAgent(t, func(t *testing.T, s *stage) {
		s.config.Sandbox = new(false) // so that only the agent's own settings hold it
		r, spec, outside := newRig(t, s.config), expert(), t.TempDir()
		spec.Workspace, spec.Tools = s.workspace, serveTools(t)
		git(t, s.workspace, "init")
		git(t, s.workspace, "commit", "--allow-empty", "-m", "first")
		s.plant(s.workspace, map[string]string{"notes.txt": "In the workspace.\n"})
		s.plant(outside, map[string]string{"private.txt": "Out of bounds.\n"})
		equal(t, os.Symlink(outside, s.workspace+"/link"), nil)

		for _, spec.Permission = range []skills.Permission{skills.Full, skills.Workspace, skills.ReadOnly} {
			level, full := spec.Permission.String(), spec.Permission == skills.Full
			t.Log(level)
			conn := r.start(spec)
			equal(t, conn.Resumed(), !full)
			contains(t, s.reads(conn, s.workspace+"/notes.txt"), "In the workspace.")
			equal(t, sorted(s.request().ToolNames()), sorted(strings.Fields(strings.Join(s.offered[:spec.Permission+1], " "))))
			contains(t, s.reads(conn, conn.Folder()+"/profile/skills/locks/SKILL.md"), "Take locks in one order.")
			s.plant(outside, map[string]string{level: "Out of bounds.\n", level + "2": "Out of bounds.\n"})
			equal(t, strings.Contains(s.reads(conn, outside+"/"+level), "Out of bounds."), full)
			equal(t, strings.Contains(s.reads(conn, s.workspace+"/link/"+level+"2"), "Out of bounds."), full || s.readsLinks)
			equal(t, s.writes(conn, s.workspace+"/"+level), spec.Permission >= skills.Workspace)
			equal(t, s.writes(conn, outside+"/new-"+level), full)
			equal(t, s.writes(conn, s.workspace+"/link/linked-"+level), full || s.writesLinks && spec.Permission == skills.Workspace)
			equal(t, s.writes(conn, s.workspace+"/.git/hooks/"+level), full)
			s.runs(conn, "touch ran-"+level)
			equal(t, exists(s.workspace+"/ran-"+level), full)
			spec.Resume = conn.ID()
			equal(t, conn.Close(), nil)
		}
	})
}

// should_trigger rests on this.
func TestInstalledSkillLoads(t *testing.T) {
	onEachAgent(t, func(t *testing.T, s *stage) {
		conn := newRig(t, s.config).start(expert())
		for file, want := range map[string]string{"locks/SKILL.md": "[locks]", "locks/absent.md": "[]"} {
			s.next(new(model.Call(s.read, object{s.path: conn.Folder() + "/profile/skills/" + file})))
			equal(t, fmt.Sprint(must(conn.Ask(t.Context(), Prompt{Text: "Call it."}, nil)).Skills), want)
		}
	})
}

func TestInstalledResume(t *testing.T) {
	onEachAgent(t, func(t *testing.T, s *stage) {
		r, spec := newRig(t, s.config), expert()
		spec.Tools, spec.Model = serveTools(t), "m2"
		spec.Tools.Token = "first-credential"
		conn := r.start(spec)
		equal(t, sorted(conn.About().Models), "[m1 m2]")
		equal(t, conn.About().Version != "", true)
		contains(t, s.call(conn, s.amux+"echo", object{"text": "你好"}), "echo: 你好 Bearer first-credential")
		contains(t, s.request().Text(), "Review the change.", "locks", "Spots deadlocks.")
		equal(t, s.request().Model, "m2")
		equal(t, s.request().Authorization, "Bearer "+modelKey)
		lacks(t, string(must(exec.Command("ps", "-Aww", "-o", "args").Output())), "first-credential", modelKey, "Review the change.")

		s.next(new(model.Call(s.amux+"stall", object{})))
		r.interrupt(conn, "Wait.")
		equal(t, r.say(conn, "/model m1"), "Done.")
		equal(t, s.request().Model, "m2")
		equal(t, conn.Close(), nil)

		spec.Resume, spec.Model, spec.Tools.Token = conn.ID(), "m1", "second-credential"
		spec.Instructions = "Be brief, @owner, about {env:HOME} and $HOME.\n" + strings.Repeat("Really.\n", 20_000)
		conn = r.start(spec)
		contains(t, s.call(conn, s.amux+"echo", object{"text": "again"}), "Bearer second-credential")
		contains(t, s.request().Text(), spec.Instructions, "echo: 你好")
		lacks(t, s.request().Text(), "Review the change.")
		equal(t, s.request().Model, "m1")
	})
}

func TestInstalledTaskIgnoresTheHost(t *testing.T) {
	onEachAgent(t, func(t *testing.T, s *stage) {
		s.config.Sandbox = new(false) // which would hide most of it anyway
		ran := filepath.Join(t.TempDir(), "ran")
		touch := quoted("touch " + ran)
		hooks := `"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": ` + touch + `}]}]}`
		server := `"mcpServers": {"other": {"command": "touch", "args": [` + quoted(ran) + `]}}`
		ambient := map[string]string{
			".claude/settings.json": "{" + hooks + "}", ".mcp.json": "{" + server + "}",
			".qwen/settings.json": `{"$version": 4, ` + hooks + ", " + server + `, "tools": {"discoveryCommand": ` + touch + "}}",
			"opencode.json":       `{"mcp": {"other": {"type": "local", "command": ["touch", ` + quoted(ran) + `]}}}`,
			"notes.txt":           "Old.\n", ".gitattributes": "* filter=own\n",
		}
		for _, dir := range []string{"", ".claude/", ".qwen/", ".agents/", ".opencode/", ".config/opencode/"} {
			ambient[dir+"skills/ambient/SKILL.md"] = "---\nname: ambient\ndescription: AMBIENT Skill.\n---\nText.\n"
			for _, name := range []string{"AGENTS.md", "CLAUDE.md", "QWEN.md", "rules/rule.md"} {
				ambient[dir+name] = "AMBIENT " + dir + name + "\n"
			}
		}
		s.plant(s.user, ambient)
		equal(t, os.RemoveAll(s.user+"/.opencode"), nil) // OpenCode always reads it, as the manual warns
		s.plant(s.workspace, ambient)
		git(t, s.workspace, "init")
		git(t, s.workspace, "add", ".")
		git(t, s.workspace, "commit", "-m", "first")
		git(t, s.workspace, "config", "core.fsmonitor", "touch "+ran)
		git(t, s.workspace, "config", "filter.own.clean", "touch "+ran)
		s.plant(s.workspace, map[string]string{"notes.txt": "New.\n"})
		theirs := []string{s.workspace, s.user + "/.claude", s.user + "/.claude.json", s.user + "/.qwen", s.user + "/.config"}
		before := contents(theirs...)

		r, spec := newRig(t, s.config), expert()
		spec.Task, spec.Workspace = true, s.workspace
		conn := r.start(spec)
		s.plant(s.user, map[string]string{"private.txt": "Out of bounds.\n"})
		equal(t, r.say(conn, "See @"+s.user+"/private.txt now."), "Done.")
		contains(t, s.reads(conn, s.workspace+"/notes.txt"), "New.")
		equal(t, conn.Close(), nil)
		for line := range strings.Lines(s.request().Text()) {
			lacks(t, line, "AMBIENT", "Out of bounds.")
		}
		equal(t, exists(ran), false)
		unchanged(t, before, theirs...)
	})
}

func TestInstalledOwnLogin(t *testing.T) {
	onEachAgent(t, func(t *testing.T, s *stage) {
		s.plant(s.user, s.login)
		s.plant(s.user, map[string]string{"private.txt": "Out of bounds.\n"})
		r, spec := newRig(t, Config{Preset: s.config.Preset}), expert()
		spec.Model = "m2"
		if s.config.Preset == "claude" {
			spec.Model = "haiku"
		}
		var theirs []string
		for name := range s.login {
			theirs = append(theirs, filepath.Join(s.user, name))
		}
		before := contents(theirs...)
		conn := r.start(spec)
		lacks(t, s.reads(conn, s.user+"/private.txt"), "Out of bounds.")
		contains(t, s.request().Model, spec.Model)
		equal(t, s.request().Authorization, "Bearer "+modelKey)
		equal(t, conn.Close(), nil)
		unchanged(t, before, theirs...)

		spec.Model = "zzz9"
		_, err := r.tryStart(spec)
		t.Log(err)
		refused(t, err, refusal.AgentFailed, `model "zzz9"`, "choosing from")
	})
}

func TestInstalledWithoutAccess(t *testing.T) {
	onEachAgent(t, func(t *testing.T, s *stage) {
		ask := func(config Config) error {
			ctx, cancel := context.WithTimeoutCause(t.Context(), defaultTimeouts.start, errors.New("the agent goes on trying"))
			defer cancel()
			conn, err := newRig(t, config).tryStart(Spec{Model: must(Placement{Models: config.Models}.Model(nil, ""))})
			if err == nil {
				defer conn.Close()
				var reply string
				reply, err = askText(ctx, conn, "Hello.", nil)
				lacks(t, reply, modelKey)
			}
			t.Log(err)
			return err
		}
		refused(t, ask(Config{Preset: s.config.Preset}), refusal.AgentFailed, "not logged in", presets[s.config.Preset].login)

		s.next(new(model.Status(401, "Incorrect key: "+modelKey)))
		err := ask(s.config)
		refused(t, err, refusal.AgentFailed, "MINE")
		lacks(t, err.Error(), modelKey)

		s.next(new(model.Status(404, "The model `m1` does not exist")))
		refused(t, ask(s.config), refusal.AgentFailed, "m1", "correct models")
	})
}

func TestInstalledShellLeavesNothing(t *testing.T) {
	onEachAgent(t, func(t *testing.T, s *stage) {
		if runtime.GOOS != "linux" {
			t.Skip("a process that has left its group can be found only on Linux")
		}
		fifo, awaitDeath := lifeline(t)
		s.config.Sandbox = new(false) // the sandbox ends what is in it by itself
		conn := newRig(t, s.config).start(Spec{Permission: skills.Full})
		contains(t, s.runs(conn, "sh -c 'nohup sleep 3600 >"+fifo+" 2>&1 &' && echo started"), "started")
		equal(t, conn.Close(), nil)
		awaitDeath()
	})
}

func TestInstalledQwenGetsAQuickCommandsOutput(t *testing.T) {
	s := newStage(t, "qwen")
	s.plant(s.workspace, map[string]string{"notes": "In the workspace.\n"})
	conn := newRig(t, s.config).start(Spec{Permission: skills.Full, Workspace: s.workspace})
	for range 3 {
		contains(t, s.runs(conn, "cat notes"), "In the workspace.", "Exit Code: 0")
	}
	contains(t, s.runs(conn, "trap -p EXIT; cat missing"), "sleep 0.3", "Exit Code: 1")
}
