package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"amux/gitops/refusal"
	"amux/runtime/sandbox"
	"amux/skills"
	"amux/skills/shorten"
)

// maxListedScripts bounds the scripts that an error names.
const maxListedScripts = 40

// folderVariables are where scripts written for other agents look for their Skill's folder.
var folderVariables = []string{"SKILL_DIR", "CLAUDE_SKILL_DIR", "HERMES_SKILL_DIR"}

// A Script is what a model asks to run.
type Script struct {
	Skill   string   `json:"skill"`
	Script  string   `json:"script"`           // relative to the Skill
	Module  string   `json:"module,omitempty"` // in its place, as for python -m
	Args    []string `json:"args"`
	Stdin   string   `json:"stdin"`
	Timeout float64  `json:"timeout_s"`
}

// A ScriptCall is a Script, and what the hub has decided of its caller.
type ScriptCall struct {
	Script
	Rights      skills.Rights `json:"rights"`       // what its ScriptRunner is made with
	OwnerAccess bool          `json:"owner_access"` // the script also gets the secrets that are not for members
}

// A ScriptResult is how a script ended.
type ScriptResult struct {
	sandbox.Result
	// MissingSecrets are those that the expert asks for and the script did not get.
	MissingSecrets []string `json:"missing_secrets,omitempty"`
	// Note is what amux knows of why it failed, or of how it ran.
	Note string `json:"note,omitempty"`
	// Files are those that it left in its output folder. MoreFiles counts any that are not listed.
	Files     []OutputFile `json:"files,omitempty"`
	MoreFiles int          `json:"more_files,omitempty"`
}

// A ScriptRunner runs the scripts of one launch. It is safe for concurrent use.
type ScriptRunner struct {
	Sandbox sandbox.Sandbox
	Defined sandbox.Secrets // this machine's secrets

	Files   skills.Files // the snapshot's
	Access  skills.ScriptAccess
	Secrets []string // that the expert asks for

	Workspace   string
	Read, Write []string      // what its scripts may use besides their own files
	Guard       sandbox.Guard // besides which no script changes a .git, and only an owner's reads the secrets there
	AgentCopy   string        // where the agent has the Files; a model may give paths in there
	Output      string        // AMUX_OUTPUT, which is among Write
	Scratch     string        // where each run has a folder, which no agent's sandbox may reach
}

// Run runs one script. A script that fails has a ScriptResult; the error is for one that never began.
func (r *ScriptRunner) Run(ctx context.Context, call ScriptCall) (ScriptResult, error) {
	name, err := r.find(call.Script)
	if err != nil {
		return ScriptResult{}, err
	}
	interpreter, err := interpreterFor(name, r.Files[name].Data)
	if err != nil {
		return ScriptResult{}, err
	}
	dir, err := os.MkdirTemp(r.Scratch, "script-")
	if err != nil {
		return ScriptResult{}, fmt.Errorf("make the script's folder: %w", err)
	}
	defer os.RemoveAll(dir) // what this leaves goes with Scratch

	// Each run has its own copy and home, so that nothing which another process wrote runs with the secrets.
	unit, network := skills.SkillUnit(skills.Name(call.Skill)), r.Access == skills.NetworkScripts
	profile, private := filepath.Join(dir, "profile"), filepath.Join(dir, "private")
	env, err := sandbox.Environment(private, network)
	if err := errors.Join(err, r.filesFor(unit).Write(profile)); err != nil {
		return ScriptResult{}, fmt.Errorf("copy the Skill's files: %w", err)
	}
	folder := filepath.Join(profile, string(unit))
	for _, variable := range folderVariables {
		env = append(env, variable+"="+folder)
	}
	env, before := append(env, OutputVariable+"="+r.Output), scanOutput(r.Output)
	granted, missing := r.Defined.Grant(r.Secrets, call.OwnerAccess)
	run := &scriptRun{
		name: name, profile: profile, folder: folder, private: private, cache: r.cacheFor(call),
		interpreter: interpreter, start: []string{filepath.Join(profile, name)}, secrets: granted,
	}
	for _, arg := range call.Args {
		run.args = append(run.args, ExpandOutput(skills.ReplaceSkillFolder(arg, folder), r.Output))
	}
	guard := r.Guard
	guard.ProtectGit, guard.HideSecrets = true, guard.HideSecrets || !call.OwnerAccess
	run.job = sandbox.Job{
		Command: sandbox.Command{
			Dir: r.Workspace, Network: network, Guard: guard,
			// Python would otherwise lose what it had printed when it timed out.
			Env:  slices.Concat(env, []string{"AMUX_PROFILE_DIR=" + profile, "PYTHONUNBUFFERED=1"}),
			Read: append([]string{profile}, r.Read...), Write: append([]string{private}, r.Write...),
		},
		Stdin: call.Stdin, Timeout: call.Timeout, Masker: sandbox.NewMasker(r.Defined.Values()),
	}
	if call.Module != "" {
		if err := run.asModule(call.Module); err != nil {
			return ScriptResult{}, fmt.Errorf("start the module: %w", err)
		}
	}
	result, err := r.execute(ctx, run)
	files, more := outputSince(r.Output, before)
	return ScriptResult{
		Result: result, MissingSecrets: missing, Note: strings.Join(run.notes, " "), Files: files, MoreFiles: more,
	}, err
}

// find returns the script's path among the Files.
func (r *ScriptRunner) find(script Script) (string, error) {
	if r.Access == skills.NoScripts {
		return "", ErrNoScripts
	}
	skill, err := skills.ParseName(script.Skill)
	unit := string(skills.SkillUnit(skill))
	if _, ok := r.Files[unit+"/SKILL.md"]; err != nil || !ok {
		return "", refusal.New(refusal.NotFound, "this expert has no Skill %.80q; give the name of one of its Skills", script.Skill)
	}
	if slices.ContainsFunc(script.Args, func(arg string) bool { return strings.ContainsRune(arg, 0) }) {
		return "", refusal.New(refusal.InvalidRequest, "an argument cannot hold a NUL; pass such data in stdin")
	}
	if script.Module != "" && script.Script != "" {
		return "", refusal.New(refusal.InvalidRequest, "give either script or module, not both")
	} else if script.Module != "" {
		return r.findModule(unit, script.Module)
	}
	relative, _ := skills.CutSkillFolder(script.Script)
	relative = path.Clean(strings.TrimPrefix(relative, filepath.Join(r.AgentCopy, unit)+"/"))
	if _, ok := r.Files[unit+"/"+relative]; !ok {
		return "", refusal.New(refusal.NotFound,
			"the Skill %s has no file %.200q; give a path relative to the Skill, and the arguments in args. Its scripts: %s",
			skill, script.Script, r.scriptsIn(unit+"/"))
	}
	return unit + "/" + relative, nil
}

// ErrNoScripts refuses a script of an expert that has no scripts key.
var ErrNoScripts = refusal.New(refusal.NotAuthorized,
	`this expert may not run scripts; an owner can add "scripts: offline" or "scripts: network" to its profile.yaml`)

func (r *ScriptRunner) scriptsIn(folder string) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		if relative, ok := strings.CutPrefix(name, folder); ok && isScript(name, r.Files[name].Data) {
			names = append(names, relative)
		}
	}
	return cmp.Or(shorten.List(names, maxListedScripts), "none")
}

// filesFor returns what a Skill's scripts may need: that Skill, the expert's other Skills that
// it names, and the files in no Skill. Scripts start each other, so all of them are executable.
func (r *ScriptRunner) filesFor(skill skills.Unit) skills.Files {
	var own [][]byte
	for name, file := range r.Files {
		if strings.HasPrefix(name, string(skill)+"/") {
			own = append(own, file.Data)
		}
	}
	needed := map[skills.Unit]bool{}
	for _, unit := range r.Files.Units() {
		name := []byte(path.Base(string(unit)))
		needed[unit] = unit == skill || slices.ContainsFunc(own, func(data []byte) bool { return bytes.Contains(data, name) })
	}
	files := skills.Files{}
	for name, file := range r.Files {
		if unit, inSkill := skills.UnitOf(name); !inSkill || needed[unit] {
			files[name] = skills.File{Data: file.Data, Executable: file.Executable || isScript(name, file.Data)}
		}
	}
	return files
}
