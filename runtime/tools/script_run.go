package tools

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"amux/runtime/sandbox"
)

// A scriptRun is one run of a script, whose folders have been made.
type scriptRun struct {
	name                     string // among the Files
	profile, folder, private string // the copy of the Files, the Skill in it, and what holds HOME and TMPDIR
	cache                    string // where the Skill's libraries last

	interpreter, start, args []string    // its command line, in that order
	secrets                  []string    // as variables
	job                      sandbox.Job // without the command line and the secrets

	notes []string
}

// note adds a sentence to what the model is told of the run.
func (run *scriptRun) note(format string, args ...any) {
	run.notes = append(run.notes, fmt.Sprintf(format, args...))
}

// execute runs the script with its libraries, and notes why it failed where amux can tell.
func (r *ScriptRunner) execute(ctx context.Context, run *scriptRun) (sandbox.Result, error) {
	if failed, err := r.provideLibraries(ctx, run); err != nil {
		return sandbox.Result{}, err
	} else if failed != nil {
		return *failed, nil
	}
	job := run.job
	job.Args, job.Env = slices.Concat(run.interpreter, run.start, run.args), slices.Concat(job.Env, run.secrets)
	result, err := r.Sandbox.Run(ctx, job)
	said := result.Stderr
	if result.ExitCode != 0 {
		said += result.Stdout
	}
	if denial.MatchString(said) {
		run.note("%s", r.whereToWrite())
	}
	if run.wantsToBeAModule(said) {
		run.note("If the Skill runs it with python -m, give module in place of script.")
	}
	return result, err
}

// denial matches how programs report a call that the sandbox has refused.
var denial = regexp.MustCompile(
	`(?i)permission denied|operation not permitted|read-only file system|readonly database|\bE(ACCES|PERM|ROFS)\b|权限不够`)

func (r *ScriptRunner) whereToWrite() string {
	const lead = "The sandbox may have stopped it. A script cannot write in /tmp or beside itself, only in $" + OutputVariable + ", $TMPDIR"
	if slices.Contains(r.Write, r.Workspace) {
		return lead + " and the workspace, outside .git. An owner can add folders under sandbox in config.yaml."
	}
	return lead + " and $HOME. The workspace is read-only in this turn; for owners' turns, set `permission: workspace` in profile.yaml."
}

var missingModule = regexp.MustCompile(`No module named '(\w+)`)

// wantsToBeAModule reports whether a file that was run by its path failed to import a package of its own Skill.
func (run *scriptRun) wantsToBeAModule(said string) bool {
	if len(run.start) > 1 {
		return false
	}
	if match := missingModule.FindStringSubmatch(said); match != nil {
		_, err := os.Stat(filepath.Join(run.folder, match[1]))
		return err == nil
	}
	return strings.Contains(said, "relative import with no known parent package")
}
