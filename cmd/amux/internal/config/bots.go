package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"amux/bridge/bot"
	"amux/bridge/feishu"
	"amux/bridge/slack"
	"amux/skills"
)

// A Kind is the platform that a bot runs on. The zero Kind is Feishu.
type Kind string

// The kinds.
const (
	Feishu Kind = "feishu"
	Slack  Kind = "slack"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *Kind) UnmarshalText(text []byte) error {
	if *k = Kind(text); *k != Feishu && *k != Slack {
		return fmt.Errorf("%q is not a kind of bot; use %s, which is also for Lark, or %s", text, Feishu, Slack)
	}
	return nil
}

// A Bot is one entry under bots. It has the keys of both platforms, and Validate refuses those of the other Kind.
type Bot struct {
	// Kind is `feishu` (the default, also for Lark) or `slack`.
	Kind Kind `yaml:"kind,omitempty"`
	// Name is the bot's name in logs and commits, by default its App ID or `slack`. A renamed Slack bot begins new
	// Sessions.
	Name string `yaml:"name,omitempty"`
	// AppID is a Feishu app's App ID.
	AppID string `yaml:"app_id,omitempty"`
	// AppSecret is its App Secret.
	AppSecret string `yaml:"app_secret,omitempty"`
	// AppSecretEnv is the variable that holds the App Secret instead.
	AppSecretEnv string `yaml:"app_secret_env,omitempty"`
	// BaseURL is the platform's address. Lark's is `https://open.larksuite.com`.
	BaseURL string `yaml:"base_url,omitempty"`
	// Owners are the ids of those who may change experts. Slack needs them; in Feishu the default is the app's owner.
	Owners       []string `yaml:"owners,omitempty"`
	bot.Settings `yaml:",inline"`
	// BotTokenEnv is the variable that holds Slack's bot token.
	BotTokenEnv string `yaml:"bot_token_env,omitempty"`
	// AppTokenEnv is the variable that holds Slack's app-level token.
	AppTokenEnv string `yaml:"app_token_env,omitempty"`
}

// Feishu returns the config of a bot of that kind.
func (b Bot) Feishu() feishu.Config {
	return feishu.Config{
		Name: b.Name, BaseURL: b.BaseURL, Owners: b.Owners, Settings: b.Settings,
		AppID: b.AppID, AppSecret: b.AppSecret, AppSecretEnv: b.AppSecretEnv,
	}
}

// Slack returns the config of a bot of that kind.
func (b Bot) Slack() slack.Config {
	return slack.Config{
		Name: b.Name, BaseURL: b.BaseURL, Owners: b.Owners, Settings: b.Settings,
		BotTokenEnv: b.BotTokenEnv, AppTokenEnv: b.AppTokenEnv,
	}
}

// Label is the bot's name in logs and commits.
func (b Bot) Label() string {
	if b.Kind == Slack {
		return b.Slack().Label()
	}
	return b.Feishu().Label()
}

// Validate reports the entry's first fault.
func (b Bot) Validate() error {
	switch {
	case b.Kind == Slack && b.AppID+b.AppSecret+b.AppSecretEnv != "":
		return errors.New("a Slack bot has bot_token_env and app_token_env; remove app_id, app_secret and app_secret_env")
	case b.Kind == Slack:
		return b.Slack().Validate()
	case b.BotTokenEnv+b.AppTokenEnv != "":
		return errors.New("bot_token_env and app_token_env are for Slack; add kind: slack, or remove them")
	default:
		return b.Feishu().Validate()
	}
}

// Bots are the entries under bots.
type Bots []Bot

// validate checks the entries, which were read from file.
func (bots Bots) validate(file string) error {
	var errs []error
	for i, bot := range bots {
		err := bot.Validate()
		twin := slices.IndexFunc(bots, func(other Bot) bool {
			return other.AppID == bot.AppID && other.AppTokenEnv == bot.AppTokenEnv || other.Label() == bot.Label()
		})
		if err == nil && twin < i {
			key := "app_id"
			if bot.Kind == Slack {
				key = "app_token_env"
			}
			err = fmt.Errorf("it has the name or the %s of bots[%d]; give each bot its own", key, twin)
		}
		if err == nil && bot.AppSecret != "" {
			err = checkPrivate(file, "app_secret", "app_secret_env")
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("bots[%d]: %w", i, err))
		}
	}
	return errors.Join(errs...)
}

// SecretVariables names the variables that hold the bots' secrets.
func (bots Bots) SecretVariables() (names []string) {
	for _, bot := range bots {
		names = append(names, bot.AppSecretEnv, bot.BotTokenEnv, bot.AppTokenEnv)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// A Link names the expert that a bot, or one of its chats, starts Sessions with.
type Link struct {
	Bot    string
	Chat   string // empty for every chat that names no other expert
	Expert skills.Ref
	Worker string
}

// Links lists every expert that the bots and their chats name.
func (bots Bots) Links() (links []Link) {
	for _, bot := range bots {
		links = append(links, Link{Bot: bot.Label(), Expert: bot.Profile, Worker: bot.Worker})
		for _, chat := range slices.Sorted(maps.Keys(bot.Chats)) {
			links = append(links, Link{Bot: bot.Label(), Chat: chat, Expert: bot.Chats[chat].Profile, Worker: bot.Worker})
		}
	}
	return slices.DeleteFunc(links, func(link Link) bool { return link.Expert.IsZero() })
}
