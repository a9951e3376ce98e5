//go:build agents

// This test runs the real installers. make test-agents installs them.

package main

import (
	"bytes"
	"io/fs"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"amux/skills"
)

// A machine is somebody's home folder, in which shell lines run.
type machine struct{ home string }

func (m machine) write(t *testing.T, path, text string) {
	t.Helper()
	if err := (skills.Files{path: {Data: []byte(text)}}).Write(m.home); err != nil {
		t.Fatal(err)
	}
}

func (m machine) run(t *testing.T, line string) string {
	t.Helper()
	shell := exec.CommandContext(t.Context(), "sh", "-c", line)
	shell.Dir, shell.Env = m.home, []string{
		"HOME=" + m.home, "PATH=" + os.Getenv("PATH"), "USER=tester", "NO_COLOR=1", "DO_NOT_TRACK=1", "DISABLE_TELEMETRY=1",
		"DISABLE_AUTOUPDATER=1", "DISABLE_ERROR_REPORTING=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"HTTPS_PROXY=http://127.0.0.1:1", "NO_PROXY=127.0.0.1",
	}
	out, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return string(out)
}

func (m machine) holds(t *testing.T, folder, text string) (found bool) {
	t.Helper()
	files := os.DirFS(m.home)
	err := fs.WalkDir(files, folder, func(name string, _ fs.DirEntry, err error) error {
		data, _ := fs.ReadFile(files, name) // a folder has none
		found = found || bytes.Contains(data, []byte(text))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestInstalledAgentsGetEachPublication(t *testing.T) {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	owner := machine{t.TempDir()}
	owner.run(t, "git init -q --bare -b main experts.git && git -C experts.git config http.receivepack true")
	server := httptest.NewServer(&cgi.Handler{Path: git, Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + owner.home, "GIT_HTTP_EXPORT_ALL=1"}})
	defer server.Close()

	owner.write(t, "kit/agents/dba.md", "---\nname: dba\ndescription: Minds locks.\nskills: [locks]\n---\nOld prompt.\n")
	owner.write(t, "kit/skills/locks/SKILL.md", "---\nname: locks\ndescription: Use when: asked\n---\nOld rule.\n")
	owner.write(t, "kit/skills/locks/evals/notes.md", "Answer key.\n")
	owner.write(t, "kit/skills/评审/SKILL.md", "\ufeff---\ndescription: Reviews.\n---\nFirst in Chinese.\n")
	owner.write(t, "kit/skills/写作/SKILL.md", "---\nname: 写作\ndescription: Writes.\n---\nSecond in Chinese.\n")
	printed := owner.run(t, "amux import kit --yes && amux setup --remote "+server.URL+"/experts.git")

	teammates := []struct {
		machine

		install, flags, update, folder string
		experts                        bool
	}{
		{machine{t.TempDir()}, "claude plugin marketplace add", "",
			"claude plugin marketplace update team && claude plugin update team@team", ".claude/plugins/cache", true},
		{machine{t.TempDir()}, "codex plugin marketplace add", "", "codex plugin marketplace upgrade", ".codex/plugins/cache", false},
		{machine{t.TempDir()}, "skills add", " -y -a codex", "skills update -y", ".agents/skills", false},
	}
	for _, mate := range teammates {
		mate.write(t, ".codex/config.toml", "check_for_update_on_startup = false\n[analytics]\nenabled = false\n"+
			"[features]\napps = false\nremote_plugin = false\n")
		line := regexp.MustCompile(mate.install + ".*").FindString(printed)
		if line == "" {
			t.Fatalf("setup printed no %q:\n%s", mate.install, printed)
		}
		mate.run(t, line+mate.flags)
		for text, want := range map[string]bool{
			"Old rule.": true, "First in Chinese.": true, "Second in Chinese.": true, "Answer key.": false,
		} {
			if mate.holds(t, mate.folder, text) != want {
				t.Errorf("after %s, that %s holds %q is not %t", line, mate.folder, text, want)
			}
		}
	}

	owner.write(t, "new.patch", "--- a/profiles/dba/prompt.md\n+++ b/profiles/dba/prompt.md\n@@ -1 +1 @@\n-Old prompt.\n+New prompt.\n"+
		"--- a/skills/locks/SKILL.md\n+++ b/skills/locks/SKILL.md\n@@ -4,2 +4,2 @@\n ---\n-Old rule.\n+New rule.\n")
	said := owner.run(t, "printf '/apply local/dba "+filepath.Join(owner.home, "new.patch")+"\\n/publish\\n' | amux chat && amux push")
	if !strings.Contains(said, "Published") {
		t.Fatal(said)
	}
	for _, mate := range teammates {
		mate.run(t, mate.update)
		if !mate.holds(t, mate.folder, "New rule.") || mate.experts && !mate.holds(t, mate.folder, "New prompt.") {
			t.Errorf("after %s, %s lacks the new text", mate.update, mate.folder)
		}
	}
}
