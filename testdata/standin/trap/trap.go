// Package trap puts a script between a process and the real git, to break one
// of its calls or to act at that very moment.
package trap

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A Fault is what befalls one call of git. It is a shell script, in which $git is the real one.
type Fault struct {
	Name   string
	script string
}

// The faults. The process that called git is the one that is killed.
var (
	FullDisk   = Fault{"full disk", `echo 'fatal: No space left on device' >&2; exit 128`}
	LostReply  = Fault{"lost reply", `"$git" "$@"; exit 128`}
	KillBefore = Fault{"kill before", `kill -9 $PPID; exit 1`}
	KillAfter  = Fault{"kill after", `"$git" "$@"; kill -9 $PPID; exit 1`}
)

// Path returns a PATH whose git runs script first, and then the real git.
func Path(t testing.TB, script string) string {
	t.Helper()
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	// A child forked meanwhile would hold the file open, and Linux would then not run it.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	text := fmt.Sprintf("#!/bin/sh\ngit='%s'\n%s\nexec \"$git\" \"$@\"\n", git, script)
	if err := os.WriteFile(filepath.Join(dir, "git"), []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return dir + string(os.PathListSeparator) + os.Getenv("PATH")
}

// An Outcome is what became of a process under a Fault.
type Outcome struct {
	// Call is the git command that was broken, or "" if there were fewer calls.
	Call           string
	Stdout, Stderr string
	Exit           int // -1 if it was killed
}

// Run runs cmd with the fault in its nth call of git, and waits for all that it started.
func (f Fault) Run(t testing.TB, n int, cmd *exec.Cmd) Outcome {
	t.Helper()
	calls := t.TempDir()
	// Calls overlap, so each takes its number by creating a file that must not exist.
	script := fmt.Sprintf(`n=1; set -C; until { echo "$1" >'%s'/$n; } 2>&-; do n=$((n+1)); done; if [ $n = %d ]; then %s; fi`, calls, n, f.script)
	var stdout, stderr strings.Builder
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Environ(), "PATH="+Path(t, script)), &stdout, &stderr
	Start(t, cmd)()
	call, _ := os.ReadFile(filepath.Join(calls, fmt.Sprint(n)))
	return Outcome{strings.TrimSpace(string(call)), stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Start starts cmd. wait returns once it and all its descendants have ended, and
// fails the test if one lingers.
func Start(t testing.TB, cmd *exec.Cmd) (wait func()) {
	t.Helper()
	ended, alive, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer alive.Close()
	cmd.ExtraFiles = []*os.File{nil, alive} // amux hands git its lock in the first place
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return func() {
		defer ended.Close()
		_ = cmd.Wait() // the caller reads ProcessState
		_ = ended.SetReadDeadline(time.Now().Add(time.Minute))
		if _, err := io.Copy(io.Discard, ended); err != nil {
			t.Errorf("a process that %s started has outlived it: %v", cmd.Path, err)
		}
	}
}
