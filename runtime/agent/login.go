package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"amux/gitops/refusal"
	"amux/skills/bom"
)

// A borrowedLogin is what a preset in the sandbox is given, so that it reaches a model as its user does.
type borrowedLogin struct {
	variables   []string        // it inherits these; a * ends a prefix
	read        []string        // files that it may read
	credentials *credentialFile // nil if its user has none
	// places are variables of its entry that it does not get: they tell amux where to borrow from.
	places []string
}

func (b borrowedLogin) inherits(name string) bool {
	return slices.ContainsFunc(b.variables, func(variable string) bool {
		prefix, open := strings.CutSuffix(variable, "*")
		return name == variable || open && strings.HasPrefix(name, prefix)
	})
}

// inheritNamed passes on the variables that the groups of pattern find in the user's settings.
func (l *presetLaunch) inheritNamed(pattern *regexp.Regexp, settings object) {
	for _, match := range pattern.FindAllStringSubmatch(settings.String(), -1) {
		l.login.variables = append(l.login.variables, variableWord.FindAllString(strings.Join(match[1:], " "), -1)...)
	}
}

var variableWord = regexp.MustCompile(`\w+`)

// borrowCredentials has file lent if it exists and the sandbox hides it. It returns the folder of the copy, or "".
func (l *presetLaunch) borrowCredentials(file credentialFile) string {
	if _, err := os.Stat(file.path); err != nil || !l.config.Sandboxed() {
		return ""
	}
	l.login.credentials = &file
	return filepath.Join(l.dirs.launch, file.folder)
}

// userFolder is the folder that a variable names, or else one in the user's home.
func (l *presetLaunch) userFolder(variable, inHome string) string {
	return cmp.Or(l.config.variable(variable), filepath.Join(l.config.variable("HOME"), inHome))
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
	text := bom.Trim(string(data))
	if !json.Valid([]byte(text)) { // the patterns are slow, and a file that an agent writes itself can be large
		text = jsonTrailingComma.ReplaceAllString(jsonComment.ReplaceAllString(text, "$1"), "$1$2")
	}
	var all object
	if err := json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(text), "{}")), &all); err != nil {
		return nil, refusal.New(refusal.AgentFailed, "the agent's own settings in %s are not a JSON object (%v); correct that file",
			path, err)
	}
	borrowed := object{}
	for _, key := range keys {
		if value, ok := all[key]; ok {
			borrowed[key] = value
		}
	}
	return borrowed, nil
}
