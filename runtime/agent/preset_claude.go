package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/google/uuid"

	"amux/gitops/refusal"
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
var claudeLogins = []string{
	"ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
}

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
			"additionalDirectories":           append([]string{l.dirs.profile}, l.dirs.files.readable...),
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

// claudeStorageVariable names the folder of Claude Code's credentials, if that is not the one of its settings.
const claudeStorageVariable = "CLAUDE_SECURESTORAGE_CONFIG_DIR"

const keyHelperTimeout = 30 * time.Second

// claudeClouds are the variables that each cloud needs, by the variable that chooses it.
var claudeClouds = map[string][]string{
	"CLAUDE_CODE_USE_BEDROCK": {"AWS_*"},
	"CLAUDE_CODE_USE_VERTEX":  {"CLOUD_ML_REGION", "VERTEX_REGION_*"},
}

// borrowClaudeLogin returns the settings that say how the user reaches a model.
func borrowClaudeLogin(l *presetLaunch) (object, error) {
	own := l.userFolder("CLAUDE_CONFIG_DIR", ".claude")
	settings, err := readUserSettings(filepath.Join(own, "settings.json"),
		"env", "model", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport")
	if err != nil || !l.config.Sandboxed() {
		return settings, err
	}
	env, _ := settings["env"].(map[string]any)
	for cloud, variables := range claudeClouds {
		if env[cloud] != nil || l.config.variable(cloud) != "" {
			l.login.variables = append(l.login.variables, variables...)
		}
	}
	folder := l.borrowCredentials(credentialFile{
		path: filepath.Join(cmp.Or(l.config.variable(claudeStorageVariable), own), ".credentials.json"),
		keys: []string{"claudeAiOauth"}, // the rest is for the user's MCP servers
		// It locks both the folder of the file, and a name beside that.
		folder: "login", name: "claude/.credentials.json", shared: true,
		tokens: tokenKeys{"accessToken", "refreshToken", "expiresAt"},
	})
	if folder != "" {
		l.env[claudeStorageVariable] = filepath.Join(folder, "claude")
	}
	if helper, _ := settings["apiKeyHelper"].(string); helper != "" {
		key, err := runKeyHelper(l, helper)
		if err != nil {
			return nil, err
		}
		l.env["AMUX_KEY_FILE"], settings["apiKeyHelper"] = l.file("key", key), `cat "$AMUX_KEY_FILE"`
	}
	return settings, furnishClaudeHome(l, own)
}

// runKeyHelper runs the user's own command outside the sandbox, which hides the places where keys are kept.
func runKeyHelper(l *presetLaunch, helper string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), keyHelperTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", helper)
	cmd.Dir, cmd.Env, cmd.WaitDelay = l.config.variable("HOME"), os.Environ(), exitGrace // not the workspace, which an agent can change
	for name, value := range l.config.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	key, err := cmd.Output()
	if err != nil {
		return "", refusal.New(refusal.AgentFailed,
			"the agent %q is not logged in: the apiKeyHelper in Claude Code's settings failed (%v); run it to see why",
			l.spec.Placement.Agent, err)
	}
	return string(key), nil
}

// furnishClaudeHome gives the home in the sandbox the user's account, which holds the key of a
// Console login. It also brings in the Session's own transcript, if that began outside the sandbox.
func furnishClaudeHome(l *presetLaunch, own string) error {
	account, err := readUserSettings(filepath.Join(l.userFolder("CLAUDE_CONFIG_DIR", ""), ".claude.json"),
		"primaryApiKey", "oauthAccount")
	if err != nil {
		return err
	}
	state, err := os.OpenRoot(l.dirs.state)
	if err != nil {
		return err
	}
	defer state.Close()
	if err := writeIn(state, "home/.claude.json", []byte(account.String())); err != nil {
		return fmt.Errorf("lend the login: %w", err)
	}
	if uuid.Validate(l.spec.Resume) != nil {
		return nil
	}
	projects, _ := os.ReadDir(filepath.Join(own, "projects")) // without them, the Session says that it could not resume
	for _, project := range projects {
		transcript := filepath.Join("projects", project.Name(), l.spec.Resume+".jsonl")
		private := filepath.Join("home", ".claude", transcript)
		if _, err := state.Lstat(private); !errors.Is(err, os.ErrNotExist) {
			continue
		}
		if data, err := os.ReadFile(filepath.Join(own, transcript)); err == nil {
			return writeIn(state, private, data)
		}
	}
	return nil
}
