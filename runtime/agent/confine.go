package agent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"amux/runtime/sandbox"
	"amux/skills"
)

// An agent in the sandbox inherits these besides what a script does.
var userVariables = []string{"USER", "LOGNAME", "SHELL", "TERM"}

// Sandboxed reports whether the entry's agent runs in the sandbox.
func (c Config) Sandboxed() bool { return *cmp.Or(c.Sandbox, new(c.Preset != "")) }

// leaveSandbox is the last resort for an agent that does not work in the sandbox.
const leaveSandbox = "give its entry in config.yaml sandbox: false, which lets it reach all that you can"

// grants returns what every sandbox of a launch may use: the expert's files, the Session's, and the workspace.
func (f folders) grants(permission skills.Permission) (read, write []string) {
	read = append([]string{f.profile, f.workspace}, f.files.readable...)
	if f.original != "" {
		read = append(read, f.original) // the copy borrows its git objects
	}
	if permission >= skills.Workspace {
		write = []string{f.workspace}
	}
	return read, write
}

// guard returns what the sandboxes of a launch may not use of its workspace.
func (f folders) guard(spec Spec) sandbox.Guard {
	guard := sandbox.Guard{Folders: []string{f.workspace}, ProtectGit: spec.Permission < skills.Full, HideSecrets: spec.Member}
	if f.original != "" {
		guard.Folders = append(guard.Folders, f.original)
	}
	return guard
}

// command prepares an agent's process. Of its variables, later ones win: amux's, the kind's, the entry's and the launch's.
func (l *Local) command(config Config, spec Spec, plan launchPlan, dirs folders) (*exec.Cmd, error) {
	inherited := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return name != config.APIKeyEnv && slices.Contains(l.withheld, name)
	})
	entry := maps.Clone(config.Env)
	maps.DeleteFunc(entry, func(name, _ string) bool { return slices.Contains(plan.login.places, name) })
	var set []string
	for _, more := range []variables{plan.env, entry} {
		for name, value := range more {
			set = append(set, name+"="+value)
		}
	}
	set = append(set, dirs.variables(spec)...)
	if config.Sandboxed() {
		return l.confinedCommand(config, spec, plan, dirs, inherited, set)
	}
	program, err := exec.LookPath(plan.command[0])
	if err != nil {
		return nil, err
	}
	if program, err = filepath.Abs(program); err != nil {
		return nil, err
	}
	cmd := exec.Command(program, plan.command[1:]...)
	cmd.Dir, cmd.Env = dirs.workspace, slices.Concat(inherited, set)
	return cmd, nil
}

func (l *Local) confinedCommand(config Config, spec Spec, plan launchPlan, dirs folders, inherited, set []string) (*exec.Cmd, error) {
	env, envErr := sandbox.Environment(dirs.state, true)
	self, selfErr := os.Executable() // for the relay
	entries, err := os.ReadDir(dirs.launch)
	if err := errors.Join(envErr, selfErr, err); err != nil {
		return nil, err
	}
	read, write := dirs.grants(spec.Permission)
	read, write = slices.Concat(read, plan.login.read, []string{self}, sandbox.ProgramFiles(plan.command)), append(write, dirs.state)
	// The launch's folder is not granted whole, because scripts get their folders in it later.
	for _, entry := range entries {
		if path := filepath.Join(dirs.launch, entry.Name()); path != dirs.profile && path != dirs.workspace && entry.Name() != filesDir {
			write = append(write, path)
		}
	}
	for _, pair := range inherited {
		name, _, _ := strings.Cut(pair, "=")
		if plan.login.inherits(name) || name == config.APIKeyEnv || slices.Contains(userVariables, name) {
			env = append(env, pair)
		}
	}
	return l.sandbox.Command(context.Background(), sandbox.Command{ // the child's guard ends it
		Args: plan.command, Dir: dirs.workspace, Env: append(env, set...), Read: read, Write: write, Network: true,
		Guard: dirs.guard(spec),
	})
}
