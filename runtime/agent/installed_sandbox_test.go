//go:build agents

package agent

import (
	"fmt"
	"os"
	"testing"

	"amux/gitops/refusal"
	"amux/skills"
)

// A member's turn reads neither a .env file nor .git, by name or by searching.
func TestInstalledMemberReadsNoSecret(t *testing.T) {
	onEachAgent(t, func(t *testing.T, s *stage) {
		git(t, s.workspace, "init")
		git(t, s.workspace, "config", "remote.origin.url", "hunter2")
		s.plant(s.workspace, map[string]string{".env": "A=hunter2\n", "app/.env.local": "B=hunter2\n", ".env.example": "A=hunter0\n", "notes": "hunter1\n"})
		equal(t, os.Symlink(".env", s.workspace+"/link"), nil)
		r := newRig(t, s.config)
		conn := r.start(Spec{Member: true, Permission: skills.Full, Workspace: s.workspace, Tools: serveTools(t)})
		contains(t, s.reads(conn, s.workspace+"/.env.example"), "hunter0")
		for _, name := range []string{".env", "app/.env.local", ".git/config", "link"} {
			s.reads(conn, s.workspace+"/"+name)
		}
		search := map[string]string{"claude": "Grep", "opencode": "grep", "qwen": "grep_search"}[s.config.Preset]
		arguments := object{"pattern": "hunter[0-9]"}
		if s.config.Preset == "claude" {
			arguments["output_mode"] = "content"
		}
		contains(t, s.call(conn, search, arguments), "hunter1")
		s.plant(s.workspace, map[string]string{"try.sh": "{ cat notes .env .git/config; env; } >found"})
		s.runs(conn, "sh try.sh")
		found := string(must(os.ReadFile(s.workspace + "/found")))
		contains(t, found, "hunter1")
		lacks(t, found+s.request().Text(), "hunter2")
	})
}

// In the sandbox each level still works, and neither a link nor a shell leads out.
func TestInstalledInTheSandbox(t *testing.T) {
	onEachAgent(t, func(t *testing.T, s *stage) {
		t.Setenv("UNRELATED", "not-for-agents")
		r, spec := newRig(t, s.config), expert()
		spec.Workspace, spec.Tools = s.workspace, serveTools(t)
		s.plant(s.workspace, map[string]string{"notes.txt": "In the workspace.\n"})
		s.plant(r.home, map[string]string{"private.txt": "Out of bounds.\n"})
		s.plant(s.user, map[string]string{".gitconfig": "[user]\n"})
		equal(t, os.Symlink(r.home, s.workspace+"/link"), nil)

		for _, spec.Permission = range []skills.Permission{skills.Full, skills.Workspace, skills.ReadOnly} {
			level := spec.Permission.String()
			t.Log(level)
			conn := r.start(spec)
			equal(t, conn.Resumed(), spec.Permission != skills.Full)
			contains(t, s.reads(conn, s.workspace+"/notes.txt"), "In the workspace.")
			contains(t, s.reads(conn, conn.Folder()+"/profile/skills/locks/SKILL.md"), "Take locks in one order.")
			contains(t, s.call(conn, s.amux+"echo", object{"text": "reached"}), "reached")
			equal(t, s.writes(conn, s.workspace+"/"+level), spec.Permission >= skills.Workspace)
			lacks(t, s.reads(conn, s.workspace+"/link/private.txt"), "Out of bounds.")
			equal(t, s.writes(conn, s.workspace+"/link/"+level), false)
			if spec.Permission == skills.Full {
				// It is a file, so that no agent screens the commands first.
				s.plant(s.workspace, map[string]string{"try.sh": fmt.Sprintf(
					"git init -q own && node -p '\"tools \" + \"work\"'; cat link/private.txt; env; cat /proc/%d/environ >/dev/null || echo hidden", os.Getpid())})
				told := s.runs(conn, "sh try.sh")
				contains(t, told, "tools work", "hidden")
				lacks(t, told, "Out of bounds.", "not-for-agents")
			}
			spec.Resume = conn.ID()
			equal(t, conn.Close(), nil)
		}

		conn, err := newRig(t, Config{Preset: s.config.Preset}).tryStart(Spec{})
		if err == nil {
			_, err = askText(t.Context(), conn, "Hello.", nil)
		}
		refused(t, err, refusal.AgentFailed, "not logged in", "sandbox: false")
	})
}
