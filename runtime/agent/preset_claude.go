package agent

import (
	"path/filepath"

	"github.com/coder/acp-go-sdk"

	"amux/skills"
)

var claude = preset{
	command:        []string{"claude-agent-acp"},
	install:        "npm install -g @agentclientprotocol/claude-agent-acp",
	login:          "claude-agent-acp --cli auth login",
	loginVariables: []string{"ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*"},
	places:         []string{"CLAUDE_CONFIG_DIR", claudeStorageVariable},
	env: variables{
		"ENABLE_TOOL_SEARCH":                       "false",
		"CLAUDE_CODE_MAX_RETRIES":                  "4", // or a wrong key is tried for minutes
		"MCP_TOOL_TIMEOUT":                         "900000",
		"CLAUDE_CODE_DISABLE_FILE_MENTIONS":        "1", // @path in a message would read any file
		"CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS":     "1", // they come with a git status, which runs the workspace's filters
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS":     "1",
		"CLAUDE_CODE_DISABLE_CRON":                 "1",
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY":          "1",
		"CLAUDE_CODE_DISABLE_BUNDLED_SKILLS":       "1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
		"DISABLE_AUTOUPDATER":                      "1",
		"DISABLE_ERROR_REPORTING":                  "1",
		"DISABLE_TELEMETRY":                        "1",
	},
	tools: toolsByPermission{
		skills.ReadOnly:  {"Read", "Glob", "Grep"},
		skills.Workspace: {"Edit", "Write"},
		skills.Full:      {"Bash", "WebFetch", "WebSearch"},
	},
	adapt: adaptClaude,
}

// claudeLogins are the variables that would outrank base_url, or send it another credential.
var claudeLogins = []string{"ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"}

func adaptClaude(l *presetLaunch) (err error) {
	login := object{}
	if l.ownLogin() && l.config.APIKeyEnv == "" {
		if login, err = borrowClaudeLogin(l); err != nil {
			return err
		}
	} else {
		l.env["ANTHROPIC_API_KEY"], l.env["ANTHROPIC_BASE_URL"] = l.key(), l.config.BaseURL
		l.env["CLAUDE_CONFIG_DIR"] = filepath.Join(l.dirs.state, "claude")
		for _, name := range claudeLogins {
			l.env[name] = ""
		}
	}
	if model := l.spec.Model; model != "" && !l.ownLogin() { // else it knows only Anthropic's models
		l.env["ANTHROPIC_MODEL"], l.env["ANTHROPIC_CUSTOM_MODEL_OPTION"], l.env["ANTHROPIC_DEFAULT_HAIKU_MODEL"] = model, model, model
		l.setup.Models = l.config.Models
	}

	l.setup.Mode = "default"
	if l.spec.Permission >= skills.Workspace {
		l.setup.Mode = "acceptEdits"
	}
	// It puts the description of its servers on a command line, headers and all.
	if l.setup.Servers, err = l.spec.Tools.overRelay(l.dirs); err != nil {
		return err
	}
	l.setup.Meta, err = acp.NewMeta(object{
		"systemPrompt": object{"append": l.systemPrompt(), "snapshot": false}, // a snapshot would outlive a refresh
		"claudeCode": object{"options": object{
			"tools":                           l.tools,
			"allowedTools":                    []string{"mcp__" + toolServer},
			"additionalDirectories":           []string{l.dirs.profile},
			"settingSources":                  []string{},
			"strictMcpConfig":                 true,
			"promptSuggestions":               false,
			"allowDangerouslySkipPermissions": false,
			"persistSession":                  !l.spec.Task,
			"extraArgs":                       object{"settings": l.file("claude.json", login.String())},
		}},
	})
	return err
}
