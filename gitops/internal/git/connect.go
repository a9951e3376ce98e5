package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"
	"unicode/utf8"
)

// asUser returns g with the user's environment and settings, which hold their credentials and their keys.
func (g Git) asUser() Git {
	repository := slices.DeleteFunc(slices.Clone(g.env),
		func(variable string) bool { return !strings.HasPrefix(variable, "GIT_DIR=") })
	g.env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(repositoryVariables, name)
	}), repository...)
	return g.With("LC_ALL", "C").With("GIT_NO_LAZY_FETCH", "1")
}

// connect runs a command that talks to a remote, as the user, and returns its output.
// With no checkout, no hook and no remote helper, nothing from the remote runs.
func (g Git) connect(ctx context.Context, remote Remote, args ...string) (string, error) {
	g = g.asUser().With("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh")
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

// TransferLimit is how long a clone, a fetch or a push may take when nobody is at the terminal.
const TransferLimit = 5 * time.Minute

// Contact calls run with r. Unless r is Attended, run's context ends after limit.
func (r Remote) Contact(ctx context.Context, limit time.Duration, run func(context.Context, Remote) error) error {
	if !r.Attended {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, errors.New("it took over "+limit.String()))
		defer cancel()
	}
	return run(ctx, r)
}

// IsPlain reports whether text has no character that a terminal, a trailer or git's protocols
// would treat specially.
func IsPlain(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) })
}

// notInBranch matches what git-check-ref-format forbids, and a start that reads as an option or a refspec.
var notInBranch = regexp.MustCompile(`[\pZ~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[-+/]|[./]$|^(@|HEAD)?$`)

// IsBranchName reports whether name is safe to give git as the short name of a branch or a tag.
func IsBranchName(name string) bool {
	const maxBytes = 255
	return len(name) <= maxBytes && IsPlain(name) && !notInBranch.MatchString(name)
}

const shell = "/bin/sh"

// A watchdog ends a git, and the helpers that it started, if this process dies first. It is a shell that
// reads git's id from a pipe, and then acts if the pipe closes. A parent-death signal would not
// reach git's helpers, which hold the connection, and macOS has none.
type watchdog struct {
	process *exec.Cmd
	pipe    *os.File
}

func startWatchdog() (*watchdog, error) {
	in, pipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	process := exec.Command(shell, "-c", `read -r git || exit; read -r _; kill -s TERM -- "-$git" || kill -s TERM "$git"`)
	process.Stdin, process.Dir, process.Env = in, "/", []string{}
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // a signal to this process's group spares it
	if err := process.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the shell that watches git: %w", err), pipe.Close())
	}
	return &watchdog{process, pipe}, nil
}

// watch has c tell the watchdog its id before it becomes git, so that git never runs unwatched.
func (w *watchdog) watch(c *exec.Cmd) {
	c.Args = append([]string{shell, "-c", `echo $$ >&3 && exec "$@" 3>&-`, "git", c.Path}, c.Args[1:]...)
	c.Path, c.ExtraFiles = shell, []*os.File{w.pipe}
}

// dismiss ends the watchdog without its acting, which spares what git leaves running on purpose, such as a credential cache.
func (w *watchdog) dismiss() {
	_, _, _ = w.process.Process.Kill(), w.process.Wait(), w.pipe.Close() // it holds nothing that could be lost
}
