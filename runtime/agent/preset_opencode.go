package agent

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"amux/skills"
)

var opencode = preset{
	command: []string{"opencode", "acp"},
	install: "npm install -g opencode-ai",
	login:   "opencode auth login",
	loginVariables: []string{
		"OPENCODE_API_KEY", "OPENCODE_AUTH_CONTENT", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "GEMINI_API_KEY",
		"GOOGLE_GENERATIVE_AI_API_KEY", "DEEPSEEK_API_KEY", "XAI_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY", "MOONSHOT_API_KEY",
		"ZHIPU_API_KEY", "DASHSCOPE_API_KEY", "MINIMAX_API_KEY",
	},
	places: []string{"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "OPENCODE_CONFIG"},
	env: variables{
		"OPENCODE_PURE":                    "1",
		"OPENCODE_DISABLE_PROJECT_CONFIG":  "1",
		"OPENCODE_DISABLE_CLAUDE_CODE":     "1",
		"OPENCODE_DISABLE_EXTERNAL_SKILLS": "1",
		"OPENCODE_DISABLE_AUTOUPDATE":      "1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD":    "1",
		"OPENCODE_DISABLE_MODELS_FETCH":    "1",
		"OPENCODE_DISABLE_SHARE":           "1",
	},
	tools: toolsByPermission{
		skills.ReadOnly:  {"read", "glob", "grep", toolServer + "_*"},
		skills.Workspace: {"edit"},
		skills.Full:      {"bash", "webfetch", "external_directory"},
	},
	adapt: adaptOpenCode,
}

// nothingToInstall keeps OpenCode from fetching its plugin library into each new config folder.
const nothingToInstall = `{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}`

func adaptOpenCode(l *presetLaunch) error {
	// The last rule that matches wins, and "*" sorts first.
	outside := object{l.dirs.profile + "/*": "allow"}
	for _, dir := range l.dirs.files.readable {
		outside[dir+"/*"] = "allow"
	}
	rules := object{"*": "deny", "external_directory": outside}
	for _, tool := range l.tools {
		rules[tool] = "allow"
	}
	if l.spec.Permission == skills.Workspace {
		rules["edit"] = object{"*": "allow", "*/.git": "deny", "*/.git/*": "deny", ".git": "deny", ".git/*": "deny"}
	}
	settings := object{
		"instructions":  []string{l.file("instructions.md", l.systemPrompt())},
		"default_agent": "amux",
		"agent":         object{"amux": object{"mode": "primary", "permission": rules}, "title": object{"disable": true}},
		"experimental":  object{"mcp_timeout": 900000},
		"snapshot":      false, "formatter": false, "lsp": false,
	}
	if l.ownLogin() {
		if err := borrowOpenCodeLogin(l, settings); err != nil {
			return err
		}
	} else {
		names, err := l.config.requireModels(l.spec)
		if err != nil {
			return err
		}
		models := object{}
		for _, name := range names {
			models[name], models[name+twinSuffix] = openCodeInput(name, "text", "image"), openCodeInput(name, "text")
			l.setup.PictureModels = append(l.setup.PictureModels, "amux/"+name)
		}
		endpoint := object{"baseURL": l.config.BaseURL, "apiKey": "{env:AMUX_MODEL_KEY}"}
		settings["provider"] = object{"amux": object{"npm": "@ai-sdk/openai-compatible", "options": endpoint, "models": models}}
		settings["enabled_providers"], settings["model"] = []string{"amux"}, "amux/"+names[0]
		l.env["AMUX_MODEL_KEY"], l.env["OPENCODE_DISABLE_DEFAULT_PLUGINS"] = l.key(), "1" // they are for logging in
	}
	l.setup.Mode = "amux"
	l.env["OPENCODE_CONFIG_CONTENT"] = settings.String()
	l.env["OPENCODE_DB"] = filepath.Join(l.dirs.state, "opencode.db")
	l.env["OPENCODE_SERVER_PASSWORD"] = rand.Text() // it also listens on a port
	l.file("config/opencode/package-lock.json", nothingToInstall)
	l.file("config/opencode/node_modules/.keep", "")
	return moveConfigHome(l)
}

func openCodeInput(model string, kinds ...string) object {
	return object{"id": model, "modalities": object{"input": kinds, "output": []string{"text"}}}
}

// openCodeModels is what amux reads of a provider, in OpenCode's list of models or in its settings.
type openCodeModels struct {
	Models map[string]struct {
		ID         string
		Modalities struct{ Input []string }
	}
}

// openCodePictureModels returns the models that take pictures by its list, as each of its user's settings amends that.
func openCodePictureModels(list string, settings []object) []string {
	var listed map[string]openCodeModels
	data, _ := os.ReadFile(list)
	_ = json.Unmarshal(data, &listed) // a model that amux learns nothing of is sent no picture
	takes := map[string]bool{}
	learn := func(providers map[string]openCodeModels) {
		for provider, its := range providers {
			for name, model := range its.Models {
				if input := model.Modalities.Input; input != nil {
					takes[provider+"/"+name] = slices.Contains(input, "image")
				} else if model.ID != "" {
					takes[provider+"/"+name] = takes[provider+"/"+model.ID]
				}
			}
		}
	}
	learn(listed)
	for _, file := range settings {
		var own struct{ Provider map[string]openCodeModels }
		_ = json.Unmarshal([]byte(file.String()), &own) // likewise
		learn(own.Provider)
	}
	maps.DeleteFunc(takes, func(_ string, yes bool) bool { return !yes })
	return slices.AppendSeq([]string{}, maps.Keys(takes))
}

// moveConfigHome hides the user's own OpenCode folder. The programs that the
// agent's shell runs still find theirs.
func moveConfigHome(l *presetLaunch) error {
	own, private := l.userFolder("XDG_CONFIG_HOME", ".config"), filepath.Join(l.dirs.launch, "config")
	l.env["XDG_CONFIG_HOME"] = private
	entries, _ := os.ReadDir(own) // a user need not have one
	err := os.Mkdir(private, 0o700)
	for _, entry := range entries {
		if name := entry.Name(); name != "opencode" && l.spec.Permission == skills.Full && !l.config.Sandboxed() {
			err = errors.Join(err, os.Symlink(filepath.Join(own, name), filepath.Join(private, name)))
		}
	}
	return err
}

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
	known := cmp.Or(l.config.variable("OPENCODE_MODELS_PATH"),
		filepath.Join(l.userFolder("XDG_CACHE_HOME", ".cache"), "opencode", "models.json"))
	l.setup.PictureModels = openCodePictureModels(known, borrowed)
	if l.config.Sandboxed() {
		borrowOpenCodeModels(l, known)
	}

	// Its makers' free models need no login, so it would send them the workspace unasked.
	account, err := readUserSettings(credentials, "opencode")
	usual, _ := all["model"].(string)
	if chosen := strings.HasPrefix(cmp.Or(l.spec.Model, usual), "opencode/"); !chosen && len(account) == 0 &&
		l.config.variable("OPENCODE_API_KEY") == "" {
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
