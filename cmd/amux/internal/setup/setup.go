// Package setup gets a home working: [Run] connects a model and a bot, and [Doctor] says what is left to mend.
package setup

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
)

// Options are the flags of amux setup.
type Options struct {
	model   modelFlags
	bot     botFlags
	members memberFlags

	remote string

	force, noCheck bool
}

// AddFlags declares the flags on a command.
func (o *Options) AddFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.model.provider, "provider", "",
		"the `NAME` of the model's provider: "+providerNames()+", which is for any --base-url")
	flags.StringVar(&o.model.baseURL, "base-url", "",
		"the model's `URL`, without /chat/completions or /v1/messages (default: the provider's)")
	flags.StringVar(&o.model.name, "model", "",
		"the model's `NAME` (default: the endpoint's only model, or the provider's usual one)")
	flags.StringVar(&o.model.keyVariable, "api-key-env", "",
		"the `VARIABLE` that holds the model's key (default: the provider's usual one)")
	flags.StringVar(&o.model.api, "api", "",
		"the `API` to call: chat, responses or anthropic "+
			"(default: responses at api.openai.com, anthropic at api.anthropic.com, chat elsewhere)")
	flags.BoolVar(&o.bot.qr, "qr", false, "create the bot by scanning a QR code")
	flags.StringVar(&o.bot.appID, "app-id", "", "the App `ID` of a bot that exists")
	flags.StringVar(&o.bot.secretVariable, "app-secret-env", "", "the `VARIABLE` that holds its App Secret")
	flags.StringVar(&o.bot.brand, "brand", "", "the bot's `BRAND`: feishu (the default) or lark")
	flags.BoolVar(&o.bot.slack, "slack", false,
		"connect a Slack bot; without its tokens, print the manifest that makes the app")
	flags.StringVar(&o.bot.botTokenVariable, "bot-token-env", "",
		"the `VARIABLE` that holds Slack's bot token (default "+botTokenVariable+")")
	flags.StringVar(&o.bot.appTokenVariable, "app-token-env", "",
		"the `VARIABLE` that holds Slack's app-level token (default "+appTokenVariable+")")
	flags.StringVar(&o.bot.baseURL, "bot-base-url", "",
		"the bot's base_url, the `URL` that its every address derives from (default: the brand's, or Slack's)")
	flags.StringVar(&o.bot.accountsURL, "accounts-url", "",
		"the `URL` that --qr registers the app at (default: the brand's accounts host, or --bot-base-url)")
	flags.StringVar(&o.bot.name, "bot-name", "", "the bot's `NAME` in logs and commits (default: its App ID, or slack)")
	flags.StringSliceVar(&o.bot.owners, "owner", nil,
		"an owner's open_id or Slack member `ID`; may be repeated (default in Feishu: whoever scans, or the app's owner)")
	flags.StringSliceVar(&o.members.allow, "allow", nil,
		"`WHO` may chat with the bot: owners (the default), everyone, or ids with commas between")
	flags.StringSliceVar(&o.members.experts, "member-experts", nil,
		"the `EXPERTS` that members may choose there: none (the default), all, or names with commas between")
	flags.StringVar(&o.remote, "remote", "",
		"push the library to the git repository at this `URL`, with a branch that teammates' coding agents install")
	flags.BoolVar(&o.force, "force", false, "replace a model, a bot or a remote that is configured, without asking")
	flags.BoolVar(&o.noCheck, "no-check", false, "write the config without trying the model, the bot or the remote")
	command.MarkFlagsMutuallyExclusive("qr", "app-id")
	command.MarkFlagsMutuallyExclusive("qr", "app-secret-env")
}

// A wizard is one run of amux setup. Each step asks only for what its own flags leave out.
type wizard struct {
	*editor

	model   modelStep
	bot     *botStep
	members *memberStep
	remote  remoteStep
}

// Run connects a model and a bot. It tries each before it writes it to config.yaml.
func Run(ctx context.Context, h *home.Home, o Options) error {
	if err := errors.Join(o.model.validate(), o.bot.validate()); err != nil {
		return console.UsageError{Err: err}
	}
	e := &editor{Home: h, ask: console.NewAsker(), force: o.force, noCheck: o.noCheck}
	bot := &botStep{editor: e, flags: o.bot}
	s := &wizard{e, modelStep{e, o.model}, bot, &memberStep{e, o.members, bot}, remoteStep{e, o.remote}}
	// The flags for members may leave it to the questions which bot they are about.
	asksForBot := s.ask.Interactive() && len(s.Config.Bots) == 0 && !o.bot.chosen() && !o.model.given()
	if err := s.members.checkFlags(ctx, asksForBot); err != nil {
		return console.UsageError{Err: err}
	}
	var err error
	switch {
	case o.model.given() || o.bot.chosen() || o.remote != "" || o.members.given() && !asksForBot:
		err = s.runWithFlags(ctx)
	case s.ask.Interactive():
		err = s.runInteractively(ctx)
	default:
		err = console.UsageError{Err: errors.New("there is no terminal to ask at; " +
			"name a model with --provider or --base-url, or a bot with --qr or --app-id")}
	}
	if ctx.Err() != nil || errors.Is(err, console.ErrStopped) {
		return console.ErrStopped
	} else if err != nil {
		return err
	}
	switch {
	case o.remote != "":
		return s.remote.deliver(ctx)
	case len(s.Config.Bots) > 0:
		console.Say("\nNext: run `amux serve`, and send the bot a message. `amux doctor` checks everything.")
	default:
		console.Say("\nNext: run `amux chat`. `amux doctor` checks everything.")
	}
	return nil
}

// runWithFlags sets up the parts that the flags name. If one fails, nothing is saved.
func (s *wizard) runWithFlags(ctx context.Context) error {
	if s.model.flags.given() {
		if err := s.model.connect(ctx); err != nil {
			return err
		}
	}
	if s.bot.flags.chosen() || s.bot.flags.given() && !s.members.flags.given() {
		if err := s.bot.connect(ctx, s.bot.flags); err != nil {
			return err
		}
	}
	if err := s.members.applyFlags(ctx); err != nil {
		return err
	}
	if s.remote.url != "" {
		if err := s.remote.connect(ctx); err != nil {
			return err
		}
	}
	return s.save()
}

// runInteractively saves each part as soon as it works, and asks again after a failure.
func (s *wizard) runInteractively(ctx context.Context) error {
	for _, part := range []func(context.Context) error{s.model.offer, s.bot.offer, s.members.offer} {
		for err := part(ctx); err != nil; err = part(ctx) {
			if ctx.Err() != nil || errors.Is(err, console.ErrStopped) {
				return err
			}
			console.Say("That did not work: %s.", err)
		}
		if err := s.save(); err != nil {
			return err
		}
	}
	return nil
}
