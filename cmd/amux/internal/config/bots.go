package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"amux/bridge/feishu"
	"amux/skills"
)

// Bots are the entries under bots.
type Bots []feishu.Config

// validate checks the entries, which were read from file.
func (bots Bots) validate(file string) error {
	var errs []error
	for i, bot := range bots {
		err := bot.Validate()
		twin := slices.IndexFunc(bots, func(other feishu.Config) bool { return other.AppID == bot.AppID || other.Label() == bot.Label() })
		if err == nil && twin < i {
			err = fmt.Errorf("it has the name or the app_id of bots[%d]; give each bot its own", twin)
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
		if bot.AppSecretEnv != "" {
			names = append(names, bot.AppSecretEnv)
		}
	}
	return names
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
