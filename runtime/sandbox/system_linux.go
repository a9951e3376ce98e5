package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"sync"
	"syscall"

	"amux/runtime/sandbox/internal/supervisor"
)

var (
	// /etc/resolv.conf is often a link into /run.
	systemFolders = []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/resolv.conf", "/proc", "/sys", "/nix/store", "/var/cache/fontconfig",
	}
	// The terminal is not among them.
	devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}
)

// A system is what the kernel offers: a version of Landlock, or 0 for none.
type system struct{ abi int }

var thisSystem = sync.OnceValue(func() system { return system{supervisor.ABI()} })

var checkBroker = sync.OnceValue(supervisor.CheckBroker)

func (s system) check() error {
	if s.abi == 0 {
		return errors.New("this machine has no sandbox, which needs Linux 5.13 or later on amd64 or arm64, " +
			"with Landlock enabled; run amux on such a kernel")
	}
	return checkBroker()
}

func (s system) describe() string {
	text := fmt.Sprintf("Landlock ABI %d and seccomp confine files, sockets, the terminal and amux's environment", s.abi)
	switch {
	case s.abi < 2:
		return text + "; not signals, nor the emptying of a readable file; and no file can be moved between folders"
	case s.abi < supervisor.TruncateABI:
		return text + "; not signals, nor the emptying of a readable file"
	case s.abi < supervisor.SignalABI:
		return text + "; not signals"
	}
	return text + ", and signals too"
}

func (s system) breaks() error {
	if s.abi != 1 {
		return nil
	}
	return errors.New(`before Linux 5.19 the sandbox lets no file move between folders, so uv and uvx fail with ` +
		`"Invalid cross-device link"; use a newer kernel (on Ubuntu 22.04, install linux-generic-hwe-22.04), ` +
		"or install Python servers and libraries beforehand")
}

func (s system) command(ctx context.Context, p policy, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/proc/self/exe") // still this program after an upgrade has replaced its file
	cmd.Args = supervisor.Rules{
		ABI: s.abi, Read: p.read, Write: p.write, Network: p.network, SharedMemory: p.sharedMemory,
		Guarded: p.guarded, UserHooks: p.userHooks, HideSecrets: p.hideSecrets, Broker: s.check() == nil,
	}.Args(args)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}
