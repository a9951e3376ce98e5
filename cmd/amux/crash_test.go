package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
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

// contents returns a digest of the name and the bytes of everything in s.
func (s crashSite) contents() string {
	digest, site := sha256.New(), os.DirFS(s.user)
	err := fs.WalkDir(site, ".", func(name string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !entry.IsDir() {
			data, err = fs.ReadFile(site, name)
		}
		fmt.Fprintf(digest, "%q %t %d %s", name, entry.IsDir(), len(data), data)
		return err
	})
	if err != nil {
		s.t.Fatal(err)
	}
	return string(digest.Sum(nil))
}

// atEveryStep runs amux in copies of s: with each call of git failing, and then with a kill after
// each. It fails unless mustBreak is among those calls. check judges each outcome. mend restarts amux,
// once for each state that was left, since many faults leave the very same bytes.
func (s crashSite) atEveryStep(args []string, mustBreak string, check func(crashSite, trap.Outcome), mend func(crashSite)) {
	var mended sync.Map
	for _, fault := range []trap.Fault{trap.FullDisk, trap.KillAfter} {
		s.t.Run(fault.Name, func(t *testing.T) {
			t.Parallel()
			var calls []string
			for n := 1; ; n++ {
				broken := crashSite{t, t.TempDir()}
				if err := os.CopyFS(broken.user, os.DirFS(s.user)); err != nil {
					t.Fatal(err)
				}
				outcome := fault.Run(t, n, broken.command(args...))
				if outcome.Call == "" {
					break
				}
				calls = append(calls, outcome.Call)
				t.Run(fmt.Sprint(n, " ", outcome.Call), func(t *testing.T) {
					broken.t = t
					check(broken, outcome)
					if first, done := mended.LoadOrStore(broken.contents(), t.Name()); done {
						t.Log("the same state as", first)
						return
					}
					mend(broken)
					broken.wantTidy()
				})
			}
			if !slices.Contains(calls, mustBreak) {
				t.Errorf("only these steps were broken: %s", calls)
			}
		})
	}
}

// wantTidy fails if origin.git is damaged, or if anything was left behind.
func (s crashSite) wantTidy() {
	s.git("fsck", "--strict")
	for _, pattern := range []string{"scratch/*", "*/*/origin.git/*.lock", "*/*/origin.git/refs/heads/*.lock", "*/*/origin.git/amux-*"} {
		if left, _ := filepath.Glob(filepath.Join(s.home(), pattern)); len(left) > 0 {
			s.t.Errorf("left behind: %q", left)
		}
	}
}

func TestImportSurvivesAFaultAtEveryStep(t *testing.T) {
	t.Parallel()
	args := []string{"import", writeSkills(t, 2), "--as", "helper", "--yes"}
	s, whole := crashSite{t, t.TempDir()}, crashSite{t, t.TempDir()}
	s.output(s.command("list"))
	whole.output(whole.command(args...))
	before, after := s.history(), whole.history()

	s.atEveryStep(args, "update-ref", func(s crashSite, outcome trap.Outcome) {
		if now := s.history(); now != before && now != after || outcome.Exit >= 0 && (outcome.Exit == 0) != (now == after) {
			s.t.Fatalf("after %+v, the history is\n%s", outcome, now)
		}
	}, func(s crashSite) {
		out, _ := s.command(args...).CombinedOutput() // it may refuse to do the same again
		if now := s.history(); now != after {
			s.t.Fatalf("after a retry that said %s, the history is\n%s", out, now)
		}
	})
}

func TestRecoverySurvivesAFaultAtEveryStep(t *testing.T) {
	t.Parallel()
	lost, backup := crashSite{t, t.TempDir()}, filepath.Join(t.TempDir(), "backup")
	lost.chat("/edit local/dba\n/publish\n/set local/dba team storage")
	lost.output(lost.command("admin", "backup", backup))
	args, want := []string{"admin", "recover", backup}, lost.git("log", "main")

	crashSite{t, t.TempDir()}.atEveryStep(args, "fetch", func(s crashSite, outcome trap.Outcome) {
		if !gitops.Exists(s.home()) && outcome.Exit == 0 {
			s.t.Fatalf("there is no library after %+v", outcome)
		}
	}, func(s crashSite) {
		if !gitops.Exists(s.home()) {
			s.output(s.command(args...))
		}
		if settings := s.chat("/settings local/dba"); !strings.Contains(settings, `team = "storage"`) {
			s.t.Errorf("the settings are %s", settings)
		}
		if got := s.git("log", "main"); got != want {
			s.t.Errorf("the history is\n%s", got)
		}
	})
}
