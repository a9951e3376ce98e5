package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"amux/gitops"
	"amux/testdata/standin/trap"
)

// A crashSite is the $HOME of a user whose amux keeps breaking.
type crashSite struct {
	t    *testing.T
	user string
}

func (s crashSite) home() string { return filepath.Join(s.user, ".amux") }

func (s crashSite) command(args ...string) *exec.Cmd {
	command := inOwnHome(s.user, "amux", args...)
	command.Env = append(command.Env, "GORACE=atexit_sleep_ms=0")
	return command
}

func (s crashSite) output(command *exec.Cmd) string {
	s.t.Helper()
	out, err := command.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

func (s crashSite) git(args ...string) string {
	s.t.Helper()
	origin := filepath.Join(s.home(), "managed-agent-packs", "local", "origin.git")
	return s.output(inOwnHome(s.user, "git", append([]string{"--git-dir", origin}, args...)...))
}

func (s crashSite) history() string { return s.git("log", "--format=%T", "main") }

func (s crashSite) chat(line string) string {
	s.t.Helper()
	command := s.command("chat")
	command.Env = append(command.Env, `VISUAL=sh -c 'echo "settings: {team: {type: string}}" >>"$2"' editor`)
	command.Stdin = strings.NewReader(line + "\n")
	return s.output(command)
}

// atEveryStep runs amux in copies of s: with each call of git failing, and then with
// a kill after each. mend restarts amux. It returns the calls that were broken.
func (s crashSite) atEveryStep(args []string, mend func(crashSite, trap.Outcome)) (calls []string) {
	for _, fault := range []trap.Fault{trap.FullDisk, trap.KillAfter} {
		for n := 1; ; n++ {
			broken := crashSite{s.t, s.t.TempDir()}
			if err := os.CopyFS(broken.user, os.DirFS(s.user)); err != nil {
				s.t.Fatal(err)
			}
			outcome := fault.Run(s.t, n, broken.command(args...))
			if outcome.Call == "" {
				break
			}
			calls = append(calls, outcome.Call)
			s.t.Run(fmt.Sprint(fault.Name, " ", n, " ", outcome.Call), func(t *testing.T) {
				broken.t = t
				mend(broken, outcome)
				broken.git("fsck", "--strict")
				for _, pattern := range []string{"scratch/*", "*/*/origin.git/*.lock", "*/*/origin.git/refs/heads/*.lock", "*/*/origin.git/amux-*"} {
					if left, _ := filepath.Glob(filepath.Join(broken.home(), pattern)); len(left) > 0 {
						t.Errorf("left behind: %q", left)
					}
				}
			})
		}
	}
	return calls
}

func TestImportSurvivesAFaultAtEveryStep(t *testing.T) {
	t.Parallel()
	args := []string{"import", writeSkills(t, 2), "--as", "helper", "--yes"}
	s, whole := crashSite{t, t.TempDir()}, crashSite{t, t.TempDir()}
	s.output(s.command("list"))
	whole.output(whole.command(args...))
	before, after := s.history(), whole.history()

	calls := s.atEveryStep(args, func(s crashSite, outcome trap.Outcome) {
		if now := s.history(); now != before && now != after || outcome.Exit >= 0 && (outcome.Exit == 0) != (now == after) {
			s.t.Fatalf("after %+v, the history is\n%s", outcome, now)
		}
		out, _ := s.command(args...).CombinedOutput() // it may refuse to do the same again
		if now := s.history(); now != after {
			s.t.Fatalf("after a retry that said %s, the history is\n%s", out, now)
		}
	})
	if !slices.Contains(calls, "update-ref") {
		t.Errorf("only these steps were broken: %s", calls)
	}
}

func TestRecoverySurvivesAFaultAtEveryStep(t *testing.T) {
	t.Parallel()
	lost, backup := crashSite{t, t.TempDir()}, filepath.Join(t.TempDir(), "backup")
	lost.chat("/edit local/dba\n/publish\n/set local/dba team storage")
	lost.output(lost.command("admin", "backup", backup))
	args, want := []string{"admin", "recover", backup}, lost.git("log", "main")

	calls := crashSite{t, t.TempDir()}.atEveryStep(args, func(s crashSite, outcome trap.Outcome) {
		if !gitops.Exists(s.home()) {
			if outcome.Exit == 0 {
				s.t.Fatalf("there is no library after %+v", outcome)
			}
			s.output(s.command(args...))
		}
		if settings := s.chat("/settings local/dba"); !strings.Contains(settings, `team = "storage"`) {
			s.t.Errorf("the settings are %s", settings)
		}
		if got := s.git("log", "main"); got != want {
			s.t.Errorf("the history is\n%s", got)
		}
	})
	if !slices.Contains(calls, "fetch") {
		t.Errorf("only these steps were broken: %s", calls)
	}
}
