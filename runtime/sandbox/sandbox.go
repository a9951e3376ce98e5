// Package sandbox is the one place that confines a process. On Linux it uses
// Landlock, no capabilities and a seccomp filter, and on macOS sandbox-exec.
// docs/dev/guarantees.md says what that stops, and what it does not.
//
// A confined process gets amux's secrets only by grant: Secrets says which, and a Masker
// keeps their values out of what it prints.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"amux/gitops/guarded"
	"amux/gitops/refusal"
)

// stopGrace is how long a command that was told to stop may keep its output open.
const stopGrace = 2 * time.Second

// A Sandbox confines the commands of one amux home. It is plain data.
type Sandbox struct {
	Home   string // amux's home; no grant may contain it
	Config Config
}

// A Command is a program to run, and what it may use besides the system's
// folders, the tools on its PATH and the folders of the Config.
type Command struct {
	Args []string // the program, as a path or a name on Env's PATH, and its arguments
	Dir  string   // where it runs; this grants nothing
	Env  []string // its whole environment; see Environment

	Read    []string // files and folders that it may read and execute
	Write   []string // those that it may also change
	Network bool     // it may use TCP and UDP, and read amux's certificates; it never has Unix sockets
	Guard   Guard
}

// A Guard protects the .git and .env files in folders that a Command may otherwise use.
// The zero Guard protects nothing.
type Guard struct {
	Folders     []string // a workspace, and the one that it is a copy of
	ProtectGit  bool     // no .git in them can be made, changed, moved or removed
	HideSecrets bool     // the same goes for their .env files, and neither those nor a .git can be read
}

// A policy is all that one command may use. Its paths exist, and hold no links.
type policy struct {
	read, write  []string
	network      bool
	sharedMemory bool // it may use Linux's /dev/shm

	guarded     []string // the folders of a Guard that protects something
	userHooks   []string // as guarded.UserHooks returns them
	hideSecrets bool
}

// Command prepares c to run confined, in a process group of its own. It is killed
// when ctx ends. On Linux, all that it has started is killed too: then, when it
// exits, when it gets SIGTERM, and when amux dies.
//
// The error is a no_sandbox refusal if c cannot be confined and the Config
// requires that, and wraps exec.ErrNotFound if its program is not on PATH.
func (s Sandbox) Command(ctx context.Context, c Command) (*exec.Cmd, error) {
	return s.command(ctx, c, thisSystem())
}

func (s Sandbox) command(ctx context.Context, c Command, on system) (*exec.Cmd, error) {
	program, err := lookPath(c.Args[0], c.Env)
	if err != nil {
		return nil, err
	}
	p, err := s.policy(c)
	if err := errors.Join(on.check(), err); err != nil && s.Config.IsRequired() {
		return nil, refuse(err)
	}
	cmd := on.command(ctx, p, append([]string{program}, c.Args[1:]...))
	cmd.Dir, cmd.Env, cmd.WaitDelay = c.Dir, append([]string{}, c.Env...), stopGrace // a nil Env would be amux's own
	return cmd, nil
}

func refuse(cause error) error {
	return refusal.New(refusal.NoSandbox, "%v, or set sandbox.required to false in config.yaml to do without that protection", cause)
}

// policy returns a usable policy even beside an error, which says that it exposes amux's home.
func (s Sandbox) policy(c Command) (p policy, err error) {
	write := slices.Concat(expand(s.Config.Write), c.Write)
	changeable := slices.Clone(write)
	if slices.Contains(c.Read, c.Dir) { // a workspace, which another command may write
		changeable = append(changeable, c.Dir)
	}
	changeable = append(changeable, resolve(changeable...)...)
	p.read = resolveGrants(slices.Concat(systemFolders, expand(s.Config.Read), c.Read), changeable)
	p.write = resolveGrants(slices.Concat(devices, write), changeable)
	home := ancestorsOf(s.Home)
	for _, path := range slices.Concat(p.read, p.write) {
		if home.include(path) {
			err = fmt.Errorf("%s contains amux's home, which a sandbox must keep out; use another folder", path)
		}
	}
	if slices.ContainsFunc(resolve(s.Home), func(home string) bool { return withinAny(home, systemSettings()) }) {
		err = errors.New("amux's home is in /etc, which every sandbox may read; move it")
	}
	p.read = slices.Concat(p.read, systemSettings(), s.programFolders(c, changeable))
	if c.Network {
		user := ancestorsOf(os.Getenv("HOME"))
		exposes := func(path string) bool { return home.include(path) || user.include(path) }
		for _, paths := range certificates() {
			p.read = append(p.read, slices.DeleteFunc(resolveGrants(paths, changeable), exposes)...)
		}
	}
	p.network, p.sharedMemory = c.Network, !home.include("/dev/shm")
	if c.Guard.ProtectGit || c.Guard.HideSecrets {
		p.guarded, p.userHooks, p.hideSecrets = resolve(c.Guard.Folders...), guarded.UserHooks(), c.Guard.HideSecrets
	}
	return p, err
}

// resolveGrants is resolve without the paths that lead out of a changeable
// folder. An earlier command may have put that link there.
func resolveGrants(paths, changeable []string) (granted []string) {
	for _, path := range paths {
		target := resolve(path)
		leadsOut := func(dir string) bool {
			return path != dir && withinAny(path, []string{dir}) && !withinAny(target[0], resolve(dir))
		}
		if target != nil && !slices.ContainsFunc(changeable, leadsOut) {
			granted = append(granted, target...)
		}
	}
	return granted
}

// Enforces says in one line what the sandbox stops on this machine. The error
// says why no command can be confined, whether or not the Config requires that.
func (s Sandbox) Enforces() (string, error) {
	on := thisSystem()
	_, err := s.policy(Command{})
	return on.describe(), errors.Join(on.check(), err)
}

// Breaks says which common programs this machine's sandbox stops from working, and what to do. It is nil for none.
func Breaks() error { return thisSystem().breaks() }

// CanGrant reports whether this machine can confine a command that may read dir.
func (s Sandbox) CanGrant(dir string) bool {
	return thisSystem().check() == nil && !ancestorsOf(s.Home).include(dir)
}

// Missing returns the paths of the Config that do not exist, and so grant nothing.
func (s Sandbox) Missing() []string {
	return slices.DeleteFunc(expand(slices.Concat(s.Config.Read, s.Config.Write)), func(path string) bool { return resolve(path) != nil })
}

// resolve follows the links in paths, and leaves out those that do not exist.
func resolve(paths ...string) (resolved []string) {
	for _, path := range paths {
		if path, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) {
			resolved = append(resolved, path)
		}
	}
	return resolved
}

// ancestors are a folder and all those above it. They are compared by identity,
// since a mount or a file system that ignores case gives a folder several names.
type ancestors []os.FileInfo

func ancestorsOf(dir string) (all ancestors) {
	dir, _ = filepath.Abs(dir) // fails only with no working folder, when a relative dir names nothing
	for _, path := range append(resolve(dir), dir) {
		for below := ""; path != below; below, path = path, filepath.Dir(path) {
			if info, err := os.Stat(path); err == nil {
				all = append(all, info)
			}
		}
	}
	return all
}

func (a ancestors) include(path string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(a, func(other os.FileInfo) bool { return os.SameFile(info, other) })
}

// A Config is the sandbox key of config.yaml. A path is absolute, or begins with ~/.
type Config struct {
	// Read are the folders that it may read, besides the defaults.
	Read []string `yaml:"read,omitempty"`
	// Write are the folders that it may read and write.
	Write []string `yaml:"write,omitempty"`
	// Required says whether amux refuses a command that it cannot confine, true by default.
	Required *bool `yaml:"required,omitempty"`
}

// Validate reports the paths that are not absolute.
func (c Config) Validate() error {
	var errs []error
	check := func(key string, paths []string) {
		for _, path := range expand(paths) {
			if !filepath.IsAbs(path) {
				errs = append(errs, fmt.Errorf("sandbox.%s: %q is not an absolute path; begin it with / or ~/", key, path))
			}
		}
	}
	check("read", c.Read)
	check("write", c.Write)
	return errors.Join(errs...)
}

// IsRequired reports whether a command that cannot be confined is refused.
func (c Config) IsRequired() bool { return c.Required == nil || *c.Required }

// expand replaces ~/ with the user's home.
func expand(paths []string) (expanded []string) {
	for _, path := range paths {
		if rest, ok := strings.CutPrefix(path, "~/"); ok && os.Getenv("HOME") != "" {
			path = filepath.Join(os.Getenv("HOME"), rest)
		}
		expanded = append(expanded, path)
	}
	return expanded
}
