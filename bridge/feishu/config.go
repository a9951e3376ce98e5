package feishu

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"amux/bridge/bot"
	"amux/bridge/feishu/openapi"
)

// A Config is an entry of kind feishu under bots in config.yaml.
type Config struct {
	Name  string
	AppID string
	// AppSecret is the secret itself, and AppSecretEnv names a variable that holds it. One of them is set.
	AppSecret, AppSecretEnv string
	BaseURL                 string
	Owners                  []string // if empty: the app's owner
	Settings                bot.Settings
}

func (c Config) name() bot.Name { return bot.Name{Platform: "feishu", ID: c.AppID, Label: c.Label()} }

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
		return app, fmt.Errorf("the bot %s has no secret, because %s is not set; set it to the app's App Secret",
			c.Label(), c.AppSecretEnv)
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
	case !allBegin(c.Settings.Allow.People, "ou_"):
		return errors.New("allow has an entry that is no open_id; those begin with ou_, and differ from one app to another")
	case !allBegin(slices.Collect(maps.Keys(c.Settings.Chats)), "oc_"):
		return errors.New("chats has a key that is no chat id; those begin with oc_, and are shown in a group's settings")
	}
	return nil
}

func allBegin(ids []string, prefix string) bool {
	return !slices.ContainsFunc(ids, func(id string) bool { return !strings.HasPrefix(id, prefix) })
}
