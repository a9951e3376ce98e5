package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"amux/gitops/refusal"
	"amux/skills"
	"amux/skills/bom"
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
	// loginPrefixes begin the names of the variables in which its user may keep a login.
	loginPrefixes []string
	tools         toolsByPermission
	adapt         func(*presetLaunch) error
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
		return launchPlan{}, refusal.New(refusal.AgentFailed, "the agent %q needs the program %s, which is not on PATH; install it with: %s",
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
		l.setup.Login = "the sandbox hides a login that is kept in your home, so give the agent a key with api_key_env, or set its sandbox to false"
	}
	if l.ownLogin() && config.APIKeyEnv == "" {
		l.loginPrefixes = p.loginPrefixes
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

// userFolder is the folder that a variable names, or else one in the user's home.
func (l *presetLaunch) userFolder(variable, inHome string) string {
	return cmp.Or(l.config.variable(variable), filepath.Join(l.config.variable("HOME"), inHome))
}

func (o object) String() string {
	data, _ := json.Marshal(o) // it holds only literals and decoded JSON
	return string(data)
}

// Each matches a string too, in its first group, so that nothing is found inside of one.
var (
	jsonComment       = regexp.MustCompile(`("(?:\\.|[^"\\])*")|//.*|/\*(?s:.*?)\*/`)
	jsonTrailingComma = regexp.MustCompile(`("(?:\\.|[^"\\])*")|,(\s*[}\]])`)
)

// readUserSettings reads the keys that say how to reach a model from the user's own
// settings, which are JSON with comments. The rest could widen an expert's permission.
func readUserSettings(path string, keys ...string) (object, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return object{}, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the agent's own settings: %w", err)
	}
	text := jsonTrailingComma.ReplaceAllString(jsonComment.ReplaceAllString(bom.Trim(string(data)), "$1"), "$1$2")
	var all object
	if err := json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(text), "{}")), &all); err != nil {
		return nil, refusal.New(refusal.AgentFailed, "the agent's own settings in %s are not a JSON object (%v); correct that file", path, err)
	}
	borrowed := object{}
	for _, key := range keys {
		if value, ok := all[key]; ok {
			borrowed[key] = value
		}
	}
	return borrowed, nil
}
