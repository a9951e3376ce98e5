package feishu

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"amux/bridge/feishu/openapi"
	"amux/bridge/internal/bot"
	"amux/runtime/turn"
	"amux/skills"
)

// A Config is one entry under bots in config.yaml.
type Config struct {
	Name             string                `yaml:"name,omitempty"`
	AppID            string                `yaml:"app_id,omitempty"`
	AppSecret        string                `yaml:"app_secret,omitempty"`
	AppSecretEnv     string                `yaml:"app_secret_env,omitempty"`
	BaseURL          string                `yaml:"base_url,omitempty"`
	Owners           []string              `yaml:"owners,omitempty"` // if empty: the app's owner
	Allow            Audience              `yaml:"allow,omitempty"`
	MemberPermission skills.Permission     `yaml:"member_permission,omitempty"`
	MemberExperts    *turn.ExpertSet       `yaml:"member_experts,omitempty"`
	Profile          skills.Ref            `yaml:"profile,omitempty"`
	Workspace        string                `yaml:"workspace,omitempty"`
	Worker           string                `yaml:"worker,omitempty"`
	Chats            map[string]ChatConfig `yaml:"chats,omitempty"`
	Conversations    Mode                  `yaml:"conversations,omitempty"`
}

type (
	// A ChatConfig is what differs for one chat.
	ChatConfig = bot.ChatConfig
	// An Audience is who may chat besides the owners. The zero Audience is nobody.
	Audience = bot.Audience
	// A Mode says how a chat divides into Sessions. The zero Mode is Auto.
	Mode = bot.Mode
)

// The modes.
const (
	Auto      = bot.Auto      // Thread in groups, Singleton in private
	Thread    = bot.Thread    // each top-level message begins a Session
	Singleton = bot.Singleton // the whole chat is one
)

func (c Config) name() bot.Name { return bot.Name{Platform: "feishu", ID: c.AppID, Label: c.Label()} }

// Settings returns the keys that mean the same on every platform.
func (c Config) Settings() bot.Settings {
	return bot.Settings{
		Allow: c.Allow, MemberPermission: c.MemberPermission, MemberExperts: c.MemberExperts, Profile: c.Profile,
		Workspace: c.Workspace, Worker: c.Worker, Chats: c.Chats, Conversations: c.Conversations,
	}
}

// Label is the bot's name in logs and commits: its app's id, unless it has another.
func (c Config) Label() string { return cmp.Or(c.Name, c.AppID) }

// App returns the bot's credentials, or says which variable lacks the secret.
func (c Config) App() (openapi.App, error) {
	app := openapi.App{
		ID:      c.AppID,
		Secret:  strings.TrimSpace(cmp.Or(c.AppSecret, os.Getenv(c.AppSecretEnv))),
		BaseURL: strings.TrimRight(cmp.Or(c.BaseURL, openapi.FeishuURL), "/"),
	}
	if app.Secret == "" {
		return app, fmt.Errorf("the bot %s has no secret, because %s is not set; set it to the app's App Secret", c.Label(), c.AppSecretEnv)
	}
	return app, nil
}

// Validate reports the entry's first fault. It quotes nothing that could be a misplaced secret.
func (c Config) Validate() error {
	switch {
	case !bot.IsWord(c.AppID):
		return errors.New("app_id is missing or malformed; copy the App ID, which begins with cli_, from the developer console")
	case !bot.IsWord(c.Label()):
		return errors.New("name may hold only letters, digits, dots, hyphens and underscores")
	case c.AppSecret == "" && c.AppSecretEnv == "":
		return errors.New("it has no secret; put the App Secret in a variable, and name that in app_secret_env")
	case c.AppSecret != "" && c.AppSecretEnv != "":
		return errors.New("it has both app_secret and app_secret_env; keep one")
	case c.AppSecretEnv != "" && !bot.IsVariable(c.AppSecretEnv):
		return errors.New("app_secret_env is not the name of a variable; put the secret in one, such as FEISHU_SECRET, and name that")
	case c.BaseURL != "" && !bot.IsHTTP(c.BaseURL):
		return fmt.Errorf("base_url is not an http or https address; use %s, or %s for Lark", openapi.FeishuURL, openapi.LarkURL)
	case !allBegin(c.Owners, "ou_"):
		return errors.New("owners has an entry that is no open_id; those begin with ou_, and differ from one app to another")
	case !allBegin(c.Allow.People, "ou_"):
		return errors.New("allow has an entry that is no open_id; those begin with ou_, and differ from one app to another")
	case !allBegin(slices.Collect(maps.Keys(c.Chats)), "oc_"):
		return errors.New("chats has a key that is no chat id; those begin with oc_, and are shown in a group's settings")
	}
	return nil
}

func allBegin(ids []string, prefix string) bool {
	return !slices.ContainsFunc(ids, func(id string) bool { return !strings.HasPrefix(id, prefix) })
}
