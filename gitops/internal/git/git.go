// Package git is the one place that starts git. It passes bytes through
// exactly, and builds git's environment from nothing, because a user's
// settings must not change a tree id or a diff.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-cmd/cmd"
)

// The oldest git with core.fsync and cat-file --batch-command.
const minMajor, minMinor = 2, 36

// grace is how long git has to end by itself before it is killed.
const grace = 2 * time.Second

// settings override the repository's own config, which someone else may have written.
var settings = [][2]string{
	{"core.hooksPath", os.DevNull},
	{"core.fsmonitor", "false"},
	{"core.fsyncMethod", "fsync"}, // on macOS the default does not reach the disk
	{"log.showSignature", "false"},
	{"log.follow", "false"},
	{"i18n.logOutputEncoding", "UTF-8"},
	{"trailer.separators", ":"},
}

var environment = append([]string{
	"LC_ALL=C",
	"GIT_CONFIG_NOSYSTEM=1",
	"GIT_CONFIG_GLOBAL=" + os.DevNull,
	"GIT_ATTR_NOSYSTEM=1",
	"GIT_NO_REPLACE_OBJECTS=1",
	"GIT_LITERAL_PATHSPECS=1",
	"GIT_TERMINAL_PROMPT=0",
	"GIT_NO_LAZY_FETCH=1",
	"GIT_DEFAULT_REF_FORMAT=files",
	"GIT_AUTHOR_NAME=amux", "GIT_AUTHOR_EMAIL=amux@localhost",
	"GIT_COMMITTER_NAME=amux", "GIT_COMMITTER_EMAIL=amux@localhost",
}, settingVariables()...)

func settingVariables() []string {
	variables := []string{fmt.Sprint("GIT_CONFIG_COUNT=", len(settings))}
	for i, setting := range settings {
		variables = append(variables, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting[0]),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting[1]))
	}
	return variables
}

// A Git is the git program together with the place where it runs. It is a
// value: the methods that move it return a copy.
type Git struct {
	program string
	dir     string
	env     []string
	held    []*os.File
	adjust  func(*exec.Cmd) // if set, is applied last, just before git starts
}

// Find returns the git on PATH, if it is recent enough.
func Find(ctx context.Context) (Git, error) {
	program, err := exec.LookPath("git")
	if err != nil {
		return Git{}, fmt.Errorf("git is not on PATH; install git %d.%d or later", minMajor, minMinor)
	}
	// PATH is the one thing inherited, since git may be a script that needs it.
	g := Git{program: program, dir: "/", env: environment}.With("PATH", os.Getenv("PATH"))
	version, err := g.Line(ctx, nil, "version")
	if err != nil {
		return Git{}, fmt.Errorf("%s does not run (%w); install git %d.%d or later", program, err, minMajor, minMinor)
	}
	var major, minor int
	if _, err := fmt.Sscanf(version, "git version %d.%d", &major, &minor); err != nil ||
		cmp.Or(major-minMajor, minor-minMinor) < 0 {
		return Git{}, fmt.Errorf("%s is %q, which is too old; install git %d.%d or later "+
			"(on Ubuntu 22.04, from ppa:git-core/ppa)", program, version, minMajor, minMinor)
	}
	return g, nil
}

// With returns g with one more environment variable.
func (g Git) With(name, value string) Git {
	g.env = append(slices.Clip(g.env), name+"="+value)
	return g
}

// Bare returns g running in the bare repository dir.
func (g Git) Bare(dir string) Git { return g.In(dir).With("GIT_DIR", dir) }

// In returns g running in the folder dir.
func (g Git) In(dir string) Git {
	g.dir = dir
	return g
}

// Replacing returns g reading objects as the refs under base replace them, in the way of git replace.
func (g Git) Replacing(base string) Git {
	g.env = slices.DeleteFunc(slices.Clone(g.env), func(variable string) bool { return variable == "GIT_NO_REPLACE_OBJECTS=1" })
	return g.With("GIT_REPLACE_REF_BASE", base)
}

// Holding returns g with an open file that git inherits, so that a flock on it
// lasts as long as git does, even if this process dies first.
func (g Git) Holding(lock *os.File) Git {
	g.held = []*os.File{lock}
	return g
}

// Run returns git's output byte for byte. stdin may be nil.
func (g Git) Run(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
	var stdout bytes.Buffer
	if err := g.run(ctx, stdin, &stdout, args); err != nil {
		return nil, err
	}
	return stdout.Bytes(), nil
}

// Line is Run for a command that prints one line.
func (g Git) Line(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	out, err := g.Run(ctx, stdin, args...)
	return strings.TrimSpace(string(out)), err
}

func (g Git) run(ctx context.Context, stdin io.Reader, stdout io.Writer, args []string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// go-cmd's own buffers split lines and lose bytes, so attach plain writers.
	var stderr bytes.Buffer
	command := cmd.NewCmdOptions(cmd.Options{BeforeExec: []func(*exec.Cmd){func(c *exec.Cmd) {
		c.Stdout, c.Stderr, c.ExtraFiles = stdout, &stderr, g.held
		if g.adjust != nil {
			g.adjust(c)
		}
	}}}, g.program, args...)
	command.Dir, command.Env = g.dir, g.env

	select {
	case status := <-command.StartWithStdin(stdin):
		if status.Complete && status.Exit == 0 && status.Error == nil {
			return nil
		}
		return &Error{Command: args[0], Exit: status.Exit, stderr: strings.TrimSpace(stderr.String()), cause: status.Error}
	case <-ctx.Done():
		stop(command)
		return context.Cause(ctx)
	}
}

// stop ends git's process group. SIGTERM comes first, which lets git remove its lock files.
func stop(command *cmd.Cmd) {
	_ = command.Stop() // fails only if git has not started, or has ended
	for {
		select {
		case <-command.Done():
			return
		case <-time.After(grace):
			if pid := command.Status().PID; pid > 0 {
				_, _ = syscall.Kill(-pid, syscall.SIGKILL), syscall.Kill(pid,
					syscall.SIGKILL) // an attended clone has no process group of its own
			}
		}
	}
}

// An Error is a git command that failed.
type Error struct {
	Command string
	Exit    int

	stderr string
	cause  error
}

func (e *Error) Error() string {
	switch {
	case e.stderr != "":
		return fmt.Sprintf("git %s: %.1000s", e.Command, e.stderr)
	case e.cause != nil:
		return fmt.Sprintf("git %s: %v", e.Command, e.cause)
	}
	return fmt.Sprintf("git %s: exit status %d", e.Command, e.Exit)
}

// Is recognises a full disk, which git reports only in the text of its error.
func (e *Error) Is(target error) bool {
	said := func(words string) bool { return strings.Contains(e.stderr, words) }
	return errors.Is(target, syscall.ENOSPC) &&
		(said("No space left on device") || said("Out of diskspace") || said("quota exceeded"))
}

var quoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Quote writes s the way git reads a path that may hold any character.
func Quote(s string) string { return `"` + quoter.Replace(s) + `"` }

// Stream writes git's output to out as it comes. Git ends when out returns an error.
func (g Git) Stream(ctx context.Context, out io.Writer, args ...string) error {
	return g.run(ctx, nil, out, args)
}

// Filter feeds git stdin, and writes its output to out as it comes.
func (g Git) Filter(ctx context.Context, stdin io.Reader, out io.Writer, args ...string) error {
	return g.run(ctx, stdin, out, args)
}
