package agent

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"amux/skills"
	"amux/skills/bom"
)

var qwen = preset{
	command:        []string{"qwen", "--acp", "--approval-mode", "default"},
	install:        "npm install -g @qwen-code/qwen-code",
	login:          "qwen, and /auth in it",
	loginVariables: []string{"OPENAI_*", "DASHSCOPE_*"},
	places:         []string{"QWEN_HOME"},
	env: variables{
		"QWEN_CODE_LEGACY_MCP_BLOCKING": "1", // or the first turn has no MCP tools
		"QWEN_CODE_DISABLE_CRON":        "1",
		"QWEN_CODE_DISABLE_PRECONNECT":  "1",
		"QWEN_SYSTEM_MD":                "0", // it would replace the expert's instructions
		"QWEN_DISABLE_AUTO_TITLE":       "1",
		"QWEN_USAGE_STATISTICS_ENABLED": "0",
	},
	tools: toolsByPermission{
		skills.ReadOnly:  {"read_file", "glob", "grep_search"},
		skills.Workspace: {"edit", "write_file"},
		skills.Full:      {"run_shell_command", "web_fetch"},
	},
	adapt: adaptQwen,
}

// qwenUnwanted are the tools that no expert gets. Qwen Code has no list of allowed ones.
var qwenUnwanted = []string{
	"agent", "artifact", "ask_user_question", "create_sub_session", "cron_create", "cron_delete", "cron_list", "display_image",
	"enter_plan_mode", "enter_worktree", "exec", "exit_plan_mode", "exit_worktree", "get_goal", "image_gen", "list_agents",
	"loop_wakeup", "lsp", "monitor", "notebook_edit", "propose_goal", "read_mcp_resource", "record_artifact", "record_source",
	"report_findings", "request_shutdown", "save_memory", "send_message", "skill", "task_create", "task_list", "task_stop",
	"task_update", "team_create", "team_delete", "team_plan_approval", "update_goal", "web_search", "workflow", "zoom_image",
}

func adaptQwen(l *presetLaunch) error {
	settings := object{
		"tools": object{
			"disabled": slices.Concat(qwenUnwanted, l.withheld), "toolSearch": object{"enabled": false},
			"discoveryCommand": "", "sandbox": false, "truncateToolOutputThreshold": 64000,
			"shell": object{"enableInteractiveShell": !l.config.Sandboxed()}, // that needs a terminal
		},
		"mcp": object{"allowed": []string{toolServer}, "serverCommand": ""},
		"context": object{
			"includeDirectories": append([]string{l.dirs.profile}, l.dirs.files.readable...),
			"fileName":           filepath.Base(l.dirs.launch), // a name that no file has
		},
		"skills":          object{"disabledLevels": []string{"bundled", "extension", "project", "user"}},
		"memory":          object{"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false, "enableTeamMemory": false},
		"agents":          object{"crossSessionMessaging": false},
		"general":         object{"enableAutoUpdate": false},
		"telemetry":       object{"enabled": false},
		"ui":              object{"enableFollowupSuggestions": false},
		"disableAllHooks": true,
		"security":        object{"folderTrust": object{"enabled": true}},
	}
	if l.ownLogin() {
		if err := borrowQwenLogin(l); err != nil {
			return err
		}
	} else {
		names, err := l.config.requireModels(l.spec)
		if err != nil {
			return err
		}
		var models []any
		for _, name := range names {
			models = append(models, map[string]any{"id": name, "baseUrl": l.config.BaseURL, "envKey": keyVariable})
		}
		settings["modelProviders"], settings["model"] = object{"openai": models}, object{"name": names[0]}
		l.setup.PictureModels = declareQwenPictures(object{"openai": models})
		settings["security"].(object)["auth"] = object{"selectedType": "openai"}
		l.env[keyVariable], l.env[baseURLVariable], l.env["OPENAI_MODEL"] = l.key(), l.config.BaseURL, names[0]
	}

	if l.config.Sandboxed() && l.spec.Permission == skills.Full {
		// With no terminal it stops reading as soon as its shell has exited, and can miss all that a quick command printed.
		// So that shell lingers, and the ones that it starts do not.
		l.env["BASH_ENV"] = l.file("linger.sh", "unset BASH_ENV\ntrap 'sleep 0.3' EXIT\n")
	}
	if len(l.setup.PictureModels) > 0 {
		l.env["QWEN_DEBUG_LOG_FILE"] = "1"
		l.setup.PictureLog = &PictureLog{Folder: "qwen/debug", Says: "retrying once with media degraded to placeholders"}
	}
	l.file("qwen/trustedFolders.json", object{l.dirs.workspace: qwenTrust(l)}.String())
	l.setup.Mode = "default"
	if l.spec.Permission == skills.Workspace { // the mode auto-edit would allow any path
		settings["permissions"] = object{"allow": []string{"Edit(/**)"}, "deny": []string{"Edit(/**/.git)", "Edit(/**/.git/**)", "Edit(/.qwen/**)"}}
	}
	// A file has no limit on its length, as an argument has, and shows in no list of processes.
	l.env["QWEN_SYSTEM_IDENTITY_MD"] = l.file("instructions.md", l.systemPrompt()+"\n\n# Your tools and habits\n")
	l.env["QWEN_CODE_SYSTEM_SETTINGS_PATH"] = l.file("qwen.json", settings.String()) // outranks the workspace's
	l.env["QWEN_HOME"], l.env["QWEN_RUNTIME_DIR"] = filepath.Join(l.dirs.launch, "qwen"), filepath.Join(l.dirs.state, "qwen")
	return nil
}

// qwenTrust weighs two things that come together: only in a trusted folder does
// Qwen Code use MCP, and there it obeys settings that could widen its permission.
func qwenTrust(l *presetLaunch) string {
	_, err := os.Lstat(filepath.Join(l.dirs.workspace, ".qwen", "settings.json"))
	if harmless := err != nil || l.spec.Permission == skills.Full; harmless && l.spec.Tools != nil {
		return "TRUST_FOLDER"
	}
	return "DO_NOT_TRUST"
}

// visionModel matches the names of models that are known to take pictures.
var visionModel = regexp.MustCompile(`(?i)(^|/)(gemini-|claude-|gpt-(4o|4\.1|5)|o3$|o4|qwen3\.[5-9]-plus|qwen3\.8-|qwen3\.6-35b|glm-[\d.]+v|` +
	`glm-5\.3-flash|minimax-m3|kimi-(k2\.|k3)|doubao-seed-)|-(vl|vision|omni)\b`)

// declareQwenPictures returns the models that take pictures by their entry, or else by their name, and
// has each entry say so. It does not try the rest: if the endpoint refuses, Qwen Code asks again, in every later turn too.
func declareQwenPictures(providers object) []string {
	taking := []string{}
	for provider, list := range providers {
		models, _ := list.([]any)
		for _, model := range models {
			entry, _ := model.(map[string]any)
			id, _ := entry["id"].(string)
			generation, _ := entry["generationConfig"].(map[string]any)
			declared, known := generation["modalities"].(map[string]any)
			if !known && visionModel.MatchString(id) {
				declared = object{"image": true}
				amended := object{}
				maps.Copy(amended, generation)
				amended["modalities"], entry["generationConfig"] = declared, amended
			}
			if declared["image"] == true {
				taking = append(taking, id+"("+provider+")")
			}
		}
	}
	return taking
}

// qwenVariable finds the variables that Qwen Code's settings name.
var qwenVariable = regexp.MustCompile(`"envKey":"(\w+)"|\$\{?([A-Z_]\w*)`)

// borrowQwenLogin works on copies, because Qwen Code saves each choice of a model.
func borrowQwenLogin(l *presetLaunch) error {
	own := l.userFolder("QWEN_HOME", ".qwen")
	if key := l.config.key(); key != "" {
		l.env[keyVariable] = key
	}
	login, err := readUserSettings(filepath.Join(own, "settings.json"),
		"$version", "env", "model", "modelProviders", "providerProtocol", "security", "proxy")
	providers, _ := login["modelProviders"].(map[string]any)
	l.setup.PictureModels = declareQwenPictures(providers)
	l.file("qwen/settings.json", login.String())
	l.inheritNamed(qwenVariable, login)
	for _, provider := range []string{"anthropic", "gemini"} {
		if strings.Contains(login.String(), `"selectedType":"`+provider+`"`) {
			l.login.variables = append(l.login.variables, strings.ToUpper(provider)+"_*")
		}
	}
	l.borrowCredentials(credentialFile{
		path: filepath.Join(own, "oauth_creds.json"), folder: "qwen", name: "oauth_creds.json",
		tokens: tokenKeys{"access_token", "refresh_token", "expiry_date"},
	})

	// It also looks in ~/.env, which holds other programs' keys too. A later line wins.
	var keys strings.Builder
	general, _ := os.ReadFile(filepath.Join(l.config.variable("HOME"), ".env")) // a user need have neither file
	for line := range strings.Lines(bom.Trim(string(general))) {
		name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		if l.login.inherits(strings.TrimSpace(name)) {
			keys.WriteString(strings.TrimSpace(line) + "\n")
		}
	}
	particular, _ := os.ReadFile(filepath.Join(own, ".env"))
	l.file("qwen/.env", keys.String()+bom.Trim(string(particular)))
	return err
}
