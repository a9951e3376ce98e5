package agent

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"amux/gitops/refusal"
	"amux/skills"
)

// A preset is a coding agent that amux knows how to confine.
//
// None loads Skills its own way. Each is told of them as a custom command is,
// and reads them as files. That shuts out the host's Skills, and keeps a
// Skill's front matter from running hooks or granting itself tools.
type preset struct {
	command []string
	install string // the command that installs it
	login   string // the command that logs it in
	env     variables
	// loginVariables are those in which its user may keep a login. A * ends a prefix.
	loginVariables []string
	// places are the variables besides HOME that say where its user's files are.
	places []string
	tools  toolsByPermission
	adapt  func(*presetLaunch) error
}

var presets = map[string]preset{"claude": claude, "opencode": opencode, "qwen": qwen}

func presetNames() []string { return slices.Sorted(maps.Keys(presets)) }

// presetOnPath returns the first preset by name whose program is installed.
func presetOnPath() (name string, found bool) {
	for _, name := range presetNames() {
		if _, err := exec.LookPath(presets[name].command[0]); err == nil {
			return name, true
		}
	}
	return "", false
}

// toolsByPermission lists the tools that each permission adds to those below it.
type toolsByPermission [skills.Full + 1][]string

// An object is a piece of an agent's own settings, as JSON.
type object map[string]any

// A presetLaunch is a launchPlan being built, and its inputs.
type presetLaunch struct {
	launchPlan
	config Config
	spec   Spec
	dirs   folders

	tools, withheld []string // the preset's tools that the permission allows, and the rest
	files           skills.Files
}

func (p preset) launchPlan(config Config, spec Spec, dirs folders) (launchPlan, error) {
	if err := config.requireKey(spec.Placement.Agent); err != nil {
		return launchPlan{}, err
	}
	if _, err := exec.LookPath(p.command[0]); err != nil {
		return launchPlan{}, refusal.New(refusal.AgentFailed,
			"the agent %q needs the program %s, which is not on PATH; install it with: %s",
			spec.Placement.Agent, p.command[0], p.install)
	}
	l := presetLaunch{
		launchPlan: launchPlan{command: p.command}, config: config, spec: spec, dirs: dirs, files: skills.Files{},
		tools: slices.Concat(p.tools[:spec.Permission+1]...), withheld: slices.Concat(p.tools[spec.Permission+1:]...),
	}
	l.setup = Setup{Cwd: dirs.workspace, Servers: spec.Tools.overHTTP(), Model: spec.Model, Preset: true, Login: "run " + p.login}
	switch {
	case config.APIKeyEnv != "":
		l.setup.Login = "set " + config.APIKeyEnv + " to a valid key and start amux again"
	case config.Sandboxed():
		l.setup.Login += ". If you are logged in by a means that the sandbox hides, such as a keychain, " +
			"name a key in api_key_env, or " + leaveSandbox
	}
	if l.ownLogin() && config.APIKeyEnv == "" {
		l.login.variables = slices.Clone(p.loginVariables)
	}
	if config.Sandboxed() {
		l.login.places = append([]string{"HOME"}, p.places...)
	}
	l.env = maps.Clone(p.env)
	// A proxy could not reach amux's tools, and must not see their credential.
	direct := strings.TrimPrefix(cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY"))+",127.0.0.1", ",")
	l.env["no_proxy"], l.env["NO_PROXY"] = direct, direct
	if spec.Permission < skills.Full {
		// Agents run git unasked, and a repository's config can make git run anything.
		l.env["GIT_DIR"] = os.DevNull
	}
	if err := p.adapt(&l); err != nil {
		return launchPlan{}, err
	}
	return l.launchPlan, l.files.Write(dirs.launch)
}

// ownLogin reports whether the agent finds its model as it does when its user runs it.
func (l *presetLaunch) ownLogin() bool { return l.config.BaseURL == "" }

// key is never empty, or the agent would send its user's own key to base_url.
func (l *presetLaunch) key() string { return cmp.Or(l.config.key(), "none") }

func (l *presetLaunch) systemPrompt() string { return systemPromptWithPaths(l.spec, l.dirs) }

// file adds a file to the launch's private folder, and returns its path.
func (l *presetLaunch) file(name, content string) string {
	l.files[name] = skills.File{Data: []byte(content)}
	return filepath.Join(l.dirs.launch, name)
}

func (o object) String() string {
	data, _ := json.Marshal(o) // it holds only literals and decoded JSON
	return string(data)
}
