package git

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// connect runs a command that talks to a remote, and returns its output. These are the only
// commands that have the user's environment and settings, since those hold their credentials.
// With no checkout, no hook and no remote helper, nothing from the remote runs.
func (g Git) connect(ctx context.Context, remote Remote, args ...string) (string, error) {
	repository := slices.DeleteFunc(slices.Clone(g.env), func(variable string) bool { return !strings.HasPrefix(variable, "GIT_DIR=") })
	g.env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(repositoryVariables, name)
	}), repository...)
	g = g.With("LC_ALL", "C").With("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh").With("GIT_NO_LAZY_FETCH", "1")
	g = g.configured(append(remote.loginSettings(), "core.hooksPath", os.DevNull)...)
	if password, ok := remote.Login.Password(); ok {
		g = g.With("AMUX_GIT_USERNAME", remote.Login.Username()).With("AMUX_GIT_PASSWORD", password)
	}
	if !remote.Attended {
		g = g.With("GIT_TERMINAL_PROMPT", "0")
	}
	if remote.Progress == nil {
		remote.Progress = func(int, int) {}
	}
	watchdog, err := startWatchdog()
	if err != nil {
		return "", err
	}
	defer watchdog.dismiss()
	g.adjust = func(c *exec.Cmd) {
		watchdog.watch(c)
		// Only the foreground process group may read the terminal. An unattended command gets a new
		// session, which has no terminal, so it cannot hang at a prompt.
		c.SysProcAttr = &syscall.SysProcAttr{Setsid: !remote.Attended}
		c.Stderr = &progressFilter{messages: c.Stderr, progress: remote.Progress}
		c.WaitDelay = grace // ssh may leave a shared connection behind, holding stderr
	}
	var stdout strings.Builder
	err = g.Stream(ctx, &stdout, args...)
	failed, ok := errors.AsType[*Error](err)
	if ok && errors.Is(failed.cause, exec.ErrWaitDelay) {
		err = nil
	} else if ok {
		failed.stderr = userinfo.ReplaceAllString(failed.stderr, "://")
	}
	return stdout.String(), err
}
