package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"amux/bridge/slack"
	"amux/cmd/amux/internal/config"
	"amux/cmd/amux/internal/console"
)

// The variables that setup looks for Slack's tokens in, unless it is given others.
const (
	botTokenVariable = "SLACK_BOT_TOKEN"
	appTokenVariable = "SLACK_APP_TOKEN"
)

func (f botFlags) choseSlack() bool {
	return f.slack || f.botTokenVariable != "" || f.appTokenVariable != ""
}

func (f botFlags) slackEntry() config.Bot {
	return config.Bot{
		Kind: config.Slack, Name: f.name, BaseURL: strings.TrimRight(f.baseURL, "/"), Owners: f.owners,
		BotTokenEnv: cmp.Or(f.botTokenVariable, botTokenVariable), AppTokenEnv: cmp.Or(f.appTokenVariable, appTokenVariable),
	}
}

func (f botFlags) validateSlack() error {
	if f.qr || cmp.Or(f.appID, f.secretVariable, f.brand, f.accountsURL) != "" {
		return errors.New("the flags name both a Slack bot and a Feishu one; set up one at a time")
	}
	entry := f.slackEntry()
	if len(entry.Owners) == 0 {
		entry.Owners = []string{"U0"} // they are asked for later
	}
	return entry.Validate()
}

// connectSlack says how to make the app, unless its tokens are there. It saves the bot if Slack takes them.
func (s *botStep) connectSlack(ctx context.Context, f botFlags) error {
	entry := f.slackEntry()
	known := slices.IndexFunc(s.Config.Bots, func(bot config.Bot) bool {
		return bot.Label() == entry.Label() || bot.AppTokenEnv == entry.AppTokenEnv
	})
	if known >= 0 {
		old := s.Config.Bots[known]
		if old.Kind != config.Slack {
			return fmt.Errorf("a Feishu bot is called %s already; give this one another --bot-name", old.Label())
		}
		entry.Name, entry.BaseURL = cmp.Or(entry.Name, old.Name), cmp.Or(entry.BaseURL, old.BaseURL)
		entry.BotTokenEnv, entry.AppTokenEnv = cmp.Or(f.botTokenVariable, old.BotTokenEnv), cmp.Or(f.appTokenVariable, old.AppTokenEnv)
		if len(entry.Owners) == 0 {
			entry.Owners = old.Owners
		}
	}
	if !isSet(entry.BotTokenEnv) || !isSet(entry.AppTokenEnv) {
		showManifest()
	}
	if err := cmp.Or(
		s.requireSet(secret{variable: entry.BotTokenEnv}, "Bot User OAuth Token"),
		s.requireSet(secret{variable: entry.AppTokenEnv}, "app-level token"),
	); err != nil {
		return err
	}
	if len(entry.Owners) == 0 {
		entry.Owners = []string{""}
		if err := s.ask.Fill(ctx, &entry.Owners[0], "Your member ID (Copy member ID, in your profile)", "", "--owner"); err != nil {
			return err
		}
	}
	if err := entry.Validate(); err != nil {
		return err
	}
	if known >= 0 && differ(s.Config.Bots[known], entry) {
		if err := s.confirmReplace(ctx, "the bot "+s.Config.Bots[known].Label()); err != nil {
			return err
		}
	}
	if !s.noCheck {
		console.Say("Trying the tokens...")
		checkup, err := slack.Examine(ctx, entry.Slack())
		if err != nil {
			return err
		}
		s.reportBot(ctx, checkup)
	}
	return s.saveSlack(entry, known)
}

// differ compares the keys of two Slack bots that setup manages.
func differ(a, b config.Bot) bool {
	return a.Name != b.Name || a.BaseURL != b.BaseURL || a.BotTokenEnv != b.BotTokenEnv || a.AppTokenEnv != b.AppTokenEnv ||
		!slices.Equal(a.Owners, b.Owners)
}

func showManifest() {
	manifest, link := slack.Manifest()
	console.Say(`To make the Slack app:

1. Open this link, pick your workspace, and create the app:
%s
   Or choose "From a manifest" at https://api.slack.com/apps, and paste this:
%s
2. Under Basic Information, generate an app-level token with the scope connections:write.
3. Under OAuth & Permissions, install the app, and copy its Bot User OAuth Token.
4. Put each token in a variable, such as %s and %s.
`, link, manifest, appTokenVariable, botTokenVariable)
}

// saveSlack adds the entry, or updates the one at index known. Keys that setup does not manage are kept.
func (s *botStep) saveSlack(entry config.Bot, known int) error {
	at := strconv.Itoa(known)
	if known < 0 {
		s.edits = append(s.edits, config.Edit{Path: []string{"bots", config.NewItem}, Value: entry})
	} else {
		stage(s.editor, entry.Name, "bots", at, "name")
		stage(s.editor, entry.BotTokenEnv, "bots", at, "bot_token_env")
		stage(s.editor, entry.AppTokenEnv, "bots", at, "app_token_env")
		stage(s.editor, entry.BaseURL, "bots", at, "base_url")
		stage(s.editor, entry.Owners, "bots", at, "owners")
	}
	s.note("The tokens are not in that file: keep %s and %s set wherever amux runs.", entry.BotTokenEnv, entry.AppTokenEnv)
	s.connected = entry.Label()
	return s.save()
}
