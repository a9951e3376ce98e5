package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mdp/qrterminal/v3"

	"amux/bridge/feishu"
	"amux/bridge/feishu/openapi"
	"amux/cmd/amux/internal/config"
	"amux/cmd/amux/internal/console"
)

var brandURLs = map[string]string{"feishu": openapi.FeishuURL, "lark": openapi.LarkURL}

type botFlags struct {
	qr                          bool
	appID, secretVariable       string
	brand, baseURL, accountsURL string
	name                        string
	owners                      []string

	slack                              bool
	botTokenVariable, appTokenVariable string
}

// chosen reports whether the flags select a bot. Flags such as --brand only describe one.
func (f botFlags) chosen() bool {
	return f.qr || f.appID != "" || f.secretVariable != "" || f.choseSlack()
}

func (f botFlags) given() bool {
	return f.chosen() || len(f.owners) > 0 || cmp.Or(f.brand, f.baseURL, f.accountsURL, f.name) != ""
}

// validate checks the flags up front, so that an app is never created and then found impossible to save.
func (f botFlags) validate() error {
	if f.choseSlack() {
		return f.validateSlack()
	}
	if f.brand != "" && brandURLs[strings.ToLower(f.brand)] == "" {
		return errors.New("--brand takes feishu or lark")
	}
	return config.Bot{
		Name: f.name, AppID: cmp.Or(f.appID, "cli_new"), AppSecretEnv: cmp.Or(f.secretVariable, "SECRET"), BaseURL: f.baseURL,
		Owners: f.owners,
	}.Validate()
}

// A botStep connects a bot in Feishu or Slack.
type botStep struct {
	*editor

	flags     botFlags
	connected string // the label of the bot that it has saved
}

func (s *botStep) offer(ctx context.Context) error {
	const scan, paste, skip, inSlack = 0, 1, 2, 3
	chosen, err := s.ask.Choose(ctx, "Connect a Feishu or Lark bot?", skip,
		"Scan a QR code to create one", "Paste the App ID and App Secret of one", "Not now", "Connect a Slack bot instead")
	if err != nil || chosen == skip {
		return err
	}
	f := s.flags
	f.qr, f.slack = chosen == scan, chosen == inSlack
	return s.connect(ctx, f)
}

// connect asks for what the flags leave out, checks the bot, and saves its entry.
func (s *botStep) connect(ctx context.Context, f botFlags) error {
	if f.choseSlack() {
		return s.connectSlack(ctx, f)
	}
	if slices.ContainsFunc(s.Config.Bots, func(bot config.Bot) bool { return bot.Kind == config.Slack && bot.Label() == f.name }) {
		return fmt.Errorf("a Slack bot is called %s already; give this one another --bot-name", f.name)
	}
	entry := config.Bot{Name: f.name, AppID: f.appID, Owners: f.owners}
	known := s.botIndex(entry)
	entry.BaseURL = cmp.Or(strings.TrimRight(f.baseURL, "/"), brandURLs[strings.ToLower(f.brand)])
	if entry.BaseURL == "" && known >= 0 {
		entry.BaseURL = cmp.Or(s.Config.Bots[known].BaseURL, openapi.FeishuURL)
	} else if entry.BaseURL == "" {
		chosen, err := s.ask.Choose(ctx, "Which do you use?", 0, "Feishu (飞书)", "Lark")
		if err != nil {
			return err
		}
		entry.BaseURL = []string{openapi.FeishuURL, openapi.LarkURL}[chosen]
	}
	if f.qr {
		return s.createBot(ctx, entry, f.accountsURL)
	}
	return s.addExistingBot(ctx, entry, secret{variable: f.secretVariable})
}

// addExistingBot saves an app that exists, if Feishu takes its credentials.
func (s *botStep) addExistingBot(ctx context.Context, entry config.Bot, key secret) (err error) {
	if err := s.ask.Fill(ctx, &entry.AppID, "App ID (cli_...)", "", "--app-id"); err != nil {
		return err
	}
	for key == (secret{}) {
		if key, err = s.askSecret(ctx, "App Secret (not shown), or $VARIABLE", "--app-secret-env"); err != nil {
			return err
		}
	}
	entry.AppSecret, entry.AppSecretEnv = key.typed, key.variable
	if err := cmp.Or(entry.Validate(), s.requireSet(key, "App Secret")); err != nil {
		return err
	}
	if err := s.confirmReplaceBot(ctx, entry); err != nil {
		return err
	}
	if s.noCheck {
		return s.saveBot(entry)
	}
	checkup, err := s.examine(ctx, entry)
	if refused, ok := errors.AsType[*openapi.Error](err); ok && refused.Status != 0 && !s.ask.Interactive() {
		return fmt.Errorf("%w (in setup, --brand sets base_url)", err)
	} else if err != nil {
		return err
	}
	if err := s.saveBot(entry); err != nil {
		return err
	}
	s.reportBot(ctx, checkup)
	return nil
}

// createBot saves a new app before it checks it: Feishu hands the secret over once.
func (s *botStep) createBot(ctx context.Context, entry config.Bot, accountsURL string) error {
	if err := s.confirmReplaceBot(ctx, entry); err != nil {
		return err
	}
	agreed := s.botIndex(entry)
	app, err := feishu.Registration(entry.BaseURL, accountsURL).Run(ctx, showLink)
	if openapi.Unexplained(err) {
		return fmt.Errorf("%w; check the network and try again, or create the app in the developer console and give its App ID", err)
	} else if err != nil {
		return err
	}
	console.Say("The app is %s.", app.ID)
	entry.AppID, entry.AppSecret, entry.BaseURL = app.ID, app.Secret, app.BaseURL
	if s.botIndex(entry) != agreed { // the page also lets one pick an app that exists
		if err := s.confirmReplaceBot(ctx, entry); err != nil {
			return err
		}
	}
	if len(entry.Owners) == 0 && len(s.configuredBot(entry).Owners) == 0 && strings.HasPrefix(app.Scanner, "ou_") {
		entry.Owners = []string{app.Scanner}
	}
	if err := s.saveBot(entry); err != nil || s.noCheck {
		return err
	}
	checkup, err := s.examine(ctx, entry)
	if err != nil {
		return fmt.Errorf("the bot is saved, but cannot connect yet: %w", err)
	}
	s.reportBot(ctx, checkup)
	return nil
}

// showLink prints the QR code last, because it fills the window.
func showLink(link string, lasts time.Duration) {
	console.Say("Open this link within %.0f minutes to create the bot. "+
		"Keep it to yourself: whoever uses it owns the bot.\n%s", lasts.Minutes(), link)
	if console.IsTerminal(os.Stdout) {
		qrterminal.GenerateWithConfig(link, qrterminal.Config{Level: qrterminal.L, Writer: os.Stdout, HalfBlocks: true, QuietZone: 2})
		console.Say("Or scan it with Feishu or Lark. If it is cut off, make the window larger.")
	}
}

func (s *botStep) examine(ctx context.Context, entry config.Bot) (*feishu.Checkup, error) {
	console.Say("Trying %s...", entry.AppID)
	if len(entry.Owners) == 0 {
		entry.Owners = s.configuredBot(entry).Owners
	}
	return feishu.Examine(ctx, entry.Feishu(), s.Log)
}

// reportBot shows what is left to do in the developer console. These problems do not fail setup.
func (s *botStep) reportBot(ctx context.Context, checkup botCheckup) {
	r := newReport(ctx).about("bot")
	if checkup.Run(ctx, s.Path, r); *r.failures > 0 {
		console.Say("The bot will not work well until that is mended.")
	}
}

// botIndex returns the index of the configured bot that entry would replace, or -1.
func (s *botStep) botIndex(entry config.Bot) int {
	sameApp := func(bot config.Bot) bool { return bot.Kind != config.Slack && bot.AppID == entry.AppID }
	sameName := func(bot config.Bot) bool { return bot.Kind != config.Slack && bot.Label() == entry.Label() }
	if i := slices.IndexFunc(s.Config.Bots, sameApp); i >= 0 {
		return i
	}
	return slices.IndexFunc(s.Config.Bots, sameName)
}

// configuredBot returns what is configured for the same app, if anything is.
func (s *botStep) configuredBot(entry config.Bot) config.Bot {
	if i := s.botIndex(entry); i >= 0 && s.Config.Bots[i].AppID == entry.AppID {
		return s.Config.Bots[i]
	}
	return config.Bot{}
}

func (s *botStep) confirmReplaceBot(ctx context.Context, entry config.Bot) error {
	i := s.botIndex(entry)
	if i < 0 {
		return nil
	}
	old := s.Config.Bots[i]
	if old.AppID == entry.AppID && old.AppSecret == entry.AppSecret && old.AppSecretEnv == entry.AppSecretEnv &&
		cmp.Or(old.BaseURL, openapi.FeishuURL) == entry.BaseURL && cmp.Or(entry.Name, old.Name) == old.Name &&
		(len(entry.Owners) == 0 || slices.Equal(old.Owners, entry.Owners)) {
		return nil
	}
	return s.confirmReplace(ctx, "the bot "+old.Label())
}

// saveBot adds the entry, or updates the existing one. Keys that setup does not manage are kept.
func (s *botStep) saveBot(entry config.Bot) error {
	if i := s.botIndex(entry); i < 0 {
		s.edits = append(s.edits, config.Edit{Path: []string{"bots", config.NewItem}, Value: entry})
	} else {
		at := strconv.Itoa(i)
		entry.Name = cmp.Or(entry.Name, s.Config.Bots[i].Name)
		stage(s.editor, entry.Name, "bots", at, "name")
		stage(s.editor, entry.AppID, "bots", at, "app_id")
		stage(s.editor, entry.AppSecret, "bots", at, "app_secret")
		stage(s.editor, entry.AppSecretEnv, "bots", at, "app_secret_env")
		stage(s.editor, entry.BaseURL, "bots", at, "base_url")
		if len(entry.Owners) > 0 || s.Config.Bots[i].AppID != entry.AppID { // an open_id means nothing to another app
			stage(s.editor, entry.Owners, "bots", at, "owners")
		}
	}
	s.noteSecret(secret{entry.AppSecretEnv, entry.AppSecret}, "App Secret", "the bot's app_secret")
	s.connected = entry.Label()
	return s.save()
}
