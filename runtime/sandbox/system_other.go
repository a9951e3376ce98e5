//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
)

const sandboxExec = "/usr/bin/sandbox-exec"

var (
	systemFolders = []string{
		"/usr", "/bin", "/sbin", "/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/Library/Apple", "/Library/Developer",
		"/Library/Frameworks", "/Applications/Xcode.app", "/opt/homebrew", "/private/var/db/timezone", "/private/var/select",
		"/private/var/run/resolv.conf",
	}
	// The terminal is not among them.
	devices = []string{"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/fd", "/dev/dtracehelper"}
)

// developerFolders returns the Xcode that is selected, which /usr/bin/python3 and /usr/bin/git start their programs from.
var developerFolders = sync.OnceValue(func() []string {
	selected, err := exec.Command("/usr/bin/xcode-select", "-p").Output()
	if err != nil {
		return nil // there is none
	}
	// Its programs load frameworks from beside Contents/Developer.
	return resolve(strings.TrimSuffix(strings.TrimSpace(string(selected)), "/Contents/Developer"))
})

// A system says whether there is a sandbox-exec.
type system struct{ available bool }

func thisSystem() system {
	_, err := exec.LookPath(sandboxExec)
	return system{err == nil}
}

func (s system) check() error {
	if !s.available {
		return errors.New("this machine has no sandbox, which needs Linux or macOS's " + sandboxExec + "; run amux on one of those")
	}
	return nil
}

func (system) describe() string {
	return "sandbox-exec is to confine files, sockets and signals; amux's policy for it has never been run on a Mac"
}

func (system) breaks() error { return nil }

func (s system) command(ctx context.Context, p policy, args []string) *exec.Cmd {
	if s.available {
		p.read = slices.Concat(p.read, developerFolders())
		args = append(append([]string{sandboxExec}, p.seatbelt()...), args...)
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return killGroup(cmd) }
	return cmd
}
