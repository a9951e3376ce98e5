package slack

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"amux/bridge/bot"
)

// DefaultURL is Slack's address. Its API is under /api/.
const DefaultURL = "https://slack.com"

// A Config is an entry of kind slack under bots in config.yaml.
type Config struct {
	Name    string
	BaseURL string
	Owners  []string
	// BotTokenEnv and AppTokenEnv name the variables that hold the tokens.
	BotTokenEnv, AppTokenEnv string
	Settings                 bot.Settings
}

// Label is the bot's name in logs and commits: slack, unless it has another.
func (c Config) Label() string { return cmp.Or(c.Name, "slack") }

func (c Config) name() bot.Name {
	return bot.Name{Platform: "slack", ID: "slack-" + c.Label(), Label: c.Label()}
}

func (c Config) baseURL() string { return strings.TrimRight(cmp.Or(c.BaseURL, DefaultURL), "/") }

// Validate reports the entry's first fault. It quotes nothing that could be a misplaced token.
func (c Config) Validate() error {
	switch {
	case !bot.IsWord(c.Label()):
		return errors.New("name may hold only letters, digits, dots, hyphens and underscores")
	case !bot.IsVariable(c.BotTokenEnv):
		return errors.New("bot_token_env is missing, or not the name of a variable; put the Bot User OAuth Token in one, such as SLACK_BOT_TOKEN, and name that")
	case !bot.IsVariable(c.AppTokenEnv):
		return errors.New("app_token_env is missing, or not the name of a variable; put the app-level token in one, such as SLACK_APP_TOKEN, and name that")
	case c.BaseURL != "" && !bot.IsHTTP(c.BaseURL):
		return fmt.Errorf("base_url is not an http or https address; leave it out for %s", DefaultURL)
	case len(c.Owners) == 0:
		return errors.New("owners is missing, and Slack does not say who owns an app; list member IDs, which Copy member ID in a profile gives")
	case !allIDs(c.Owners, "UW"):
		return errors.New("owners has an entry that is no member ID; those look like U012AB3CD, and Copy member ID in a profile gives one")
	case !allIDs(c.Settings.Allow.People, "UWB"):
		return errors.New("allow has an entry that is no member ID; those look like U012AB3CD, and Copy member ID in a profile gives one")
	case !allIDs(slices.Collect(maps.Keys(c.Settings.Chats)), "CGD"):
		return errors.New("chats has a key that is no channel ID; those look like C012AB3CD, and are shown in a channel's details")
	}
	return nil
}

// allIDs reports whether each id is in capitals, and begins with one of the initials.
func allIDs(ids []string, initials string) bool {
	return !slices.ContainsFunc(ids, func(id string) bool {
		return !bot.IsWord(id) || id != strings.ToUpper(id) || strings.IndexAny(id, initials) != 0
	})
}

// A tokenKind is one of the two tokens that a bot needs.
type tokenKind struct{ name, prefix, page string }

var (
	botToken = tokenKind{"Bot User OAuth Token", "xoxb-", "OAuth & Permissions"}
	appToken = tokenKind{"app-level token", "xapp-", "Basic Information"}
)

// read returns the token in a variable, unless it is plainly of another kind. With a user's token, the bot would post as them.
func (k tokenKind) read(variable string) (string, error) {
	token := strings.TrimSpace(os.Getenv(variable))
	isOther := func(prefix string) bool { return prefix != k.prefix && strings.HasPrefix(token, prefix) }
	switch {
	case token == "":
		return "", fmt.Errorf("%s is not set; %s", variable, k.remedy())
	case slices.ContainsFunc([]string{botToken.prefix, appToken.prefix, "xoxp-"}, isOther):
		return "", fmt.Errorf("%s holds another kind of token; %s", variable, k.remedy())
	}
	return token, nil
}

func (k tokenKind) remedy() string {
	return fmt.Sprintf("set it to the %s, which begins with %s and is on the app's %s page", k.name, k.prefix, k.page)
}
