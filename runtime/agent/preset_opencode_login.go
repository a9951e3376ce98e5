package agent

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"strings"
)

// The ways in which OpenCode's settings name a variable, or a file, that holds a key.
var (
	openCodeVariable = regexp.MustCompile(`\{env:(\w+)\}|"env":\[(.*?)\]`)
	openCodeFile     = regexp.MustCompile(`\{file:([^}"\\]+)\}`)
)

func borrowOpenCodeLogin(l *presetLaunch, settings object) error {
	own, all := filepath.Join(l.userFolder("XDG_CONFIG_HOME", ".config"), "opencode"), object{}
	var borrowed []object
	borrow := func(path, private string) (string, error) {
		login, err := readUserSettings(path, "provider", "model", "enabled_providers", "disabled_providers")
		maps.Copy(all, login)
		borrowed = append(borrowed, login)
		l.inheritNamed(openCodeVariable, login)
		return l.file(private, grantOpenCodeFiles(l, login.String(), filepath.Dir(path))), err
	}
	for _, name := range []string{"config.json", "opencode.json", "opencode.jsonc"} {
		if _, err := borrow(filepath.Join(own, name), "config/opencode/"+name); err != nil {
			return err
		}
	}
	if path := l.config.variable("OPENCODE_CONFIG"); path != "" && l.config.Sandboxed() {
		private, err := borrow(path, "opencode.json")
		if err != nil {
			return err
		}
		l.env["OPENCODE_CONFIG"] = private
	}
	credentials := filepath.Join(l.userFolder("XDG_DATA_HOME", ".local/share"), "opencode", "auth.json")
	file := credentialFile{path: credentials, folder: "data", name: "opencode/auth.json", tokens: tokenKeys{"access", "refresh", "expires"}}
	if folder := l.borrowCredentials(file); folder != "" {
		l.env["XDG_DATA_HOME"] = folder
	}
	known := cmp.Or(l.config.variable("OPENCODE_MODELS_PATH"), filepath.Join(l.userFolder("XDG_CACHE_HOME", ".cache"), "opencode", "models.json"))
	l.setup.PictureModels = openCodePictureModels(known, borrowed)
	if l.config.Sandboxed() {
		borrowOpenCodeModels(l, known)
	}

	// Its makers' free models need no login, so it would send them the workspace unasked.
	account, err := readUserSettings(credentials, "opencode")
	usual, _ := all["model"].(string)
	if chosen := strings.HasPrefix(cmp.Or(l.spec.Model, usual), "opencode/"); !chosen && len(account) == 0 && l.config.variable("OPENCODE_API_KEY") == "" {
		disabled, _ := all["disabled_providers"].([]any)
		settings["disabled_providers"] = append(disabled, "opencode")
	}
	return err
}

// grantOpenCodeFiles lets the agent read each file that settings from dir name, and returns them with absolute paths.
func grantOpenCodeFiles(l *presetLaunch, settings, dir string) string {
	return openCodeFile.ReplaceAllStringFunc(settings, func(reference string) string {
		path := openCodeFile.FindStringSubmatch(reference)[1]
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(l.config.variable("HOME"), rest)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		l.login.read = append(l.login.read, path)
		return "{file:" + path + "}"
	})
}

// borrowOpenCodeModels passes on the list of models that it last fetched, and its user's latest choice, which is its default.
func borrowOpenCodeModels(l *presetLaunch, known string) {
	l.env["OPENCODE_MODELS_PATH"], l.login.read = known, append(l.login.read, known) // it has a list of its own if that is missing
	chosen, err := readUserSettings(filepath.Join(l.userFolder("XDG_STATE_HOME", ".local/state"), "opencode", "model.json"), "recent")
	if err == nil { // OpenCode, too, passes over one that it cannot read
		l.file("choices/opencode/model.json", chosen.String())
		l.env["XDG_STATE_HOME"] = filepath.Join(l.dirs.launch, "choices")
	}
}
