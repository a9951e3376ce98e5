// Package setup gets a home working: [Run] connects a model and a bot, and [Doctor] says what is left to mend.
package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"amux/cmd/amux/internal/config"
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

// A wizard is one run of amux setup. It asks only for what its flags leave out.
type wizard struct {
	*home.Home
	Options

	ask       *console.Asker
	edits     []config.Edit // not saved yet
	notes     []string      // printed after the edits are saved
	connected string        // the label of the bot that this run has saved
}

// Run connects a model and a bot. It tries each before it writes it to config.yaml.
func Run(ctx context.Context, h *home.Home, options Options) error {
	s := &wizard{Home: h, Options: options, ask: console.NewAsker()}
	if err := errors.Join(s.model.validate(), s.bot.validate()); err != nil {
		return console.UsageError{Err: err}
	}
	if err := s.checkMembers(ctx); err != nil {
		return console.UsageError{Err: err}
	}
	var err error
	switch {
	case s.model.given() || s.bot.chosen() || s.remote != "" || s.members.given() && !s.asksForBot():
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
	case s.remote != "":
		return s.deliver(ctx)
	case len(s.Config.Bots) > 0:
		console.Say("\nNext: run `amux serve`, and send the bot a message. `amux doctor` checks everything.")
	default:
		console.Say("\nNext: run `amux chat`. `amux doctor` checks everything.")
	}
	return nil
}

// runWithFlags sets up the parts that the flags name. If one fails, nothing is saved.
func (s *wizard) runWithFlags(ctx context.Context) error {
	if s.model.given() {
		if err := s.connectModel(ctx, s.model); err != nil {
			return err
		}
	}
	if s.bot.chosen() || s.bot.given() && !s.members.given() {
		if err := s.connectBot(ctx, s.bot); err != nil {
			return err
		}
	}
	if err := s.applyMemberFlags(ctx); err != nil {
		return err
	}
	if s.remote != "" {
		if err := s.connectRemote(ctx); err != nil {
			return err
		}
	}
	return s.save()
}

// runInteractively saves each part as soon as it works, and asks again after a failure.
func (s *wizard) runInteractively(ctx context.Context) error {
	for _, part := range []func(context.Context) error{s.offerModel, s.offerBot, s.offerMembers} {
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

// stage queues an edit for the next save. An empty value removes the key.
func stage[T string | []string](s *wizard, value T, path ...string) {
	edit := config.Edit{Path: path}
	if len(value) > 0 {
		edit.Value = value
	}
	s.edits = append(s.edits, edit)
}

func (s *wizard) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

func (s *wizard) save() (err error) {
	if len(s.edits) == 0 {
		return nil
	}
	if err := config.Save(s.Path, s.edits...); err != nil {
		return err
	}
	console.Say("Saved %s, which only you can read.", config.Path(s.Path))
	for _, note := range s.notes {
		console.Say("%s", note)
	}
	s.edits, s.notes = nil, nil
	s.Config, err = config.Load(s.Path)
	return err
}

// confirmReplace returns an error unless the user agrees to replace what, or passed --force.
func (s *wizard) confirmReplace(ctx context.Context, what string) error {
	if s.force {
		return nil
	}
	if agreed, err := s.ask.Confirm(ctx, "Replace "+what+"?"); agreed || err != nil {
		return err
	} else if s.ask.Interactive() {
		return fmt.Errorf("config.yaml keeps %s", what)
	}
	return fmt.Errorf("config.yaml already has %s, so it was left as it is; add --force to replace that", what)
}

// A secret is either the name of a variable, or a typed value that must be saved in config.yaml.
type secret struct{ variable, typed string }

// askSecret reads a secret, or $NAME for the variable that holds it.
func (s *wizard) askSecret(ctx context.Context, question, flag string) (secret, error) {
	answer, err := s.ask.Hidden(ctx, question, flag)
	if name, ok := strings.CutPrefix(answer, "$"); ok {
		return secret{variable: strings.Trim(name, "{}")}, err
	}
	return secret{typed: answer}, err
}

// variableName matches text that is safe to print. Anything else may be a secret, passed by mistake for a variable's name.
var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

// requireSet refuses a secret that cannot be tried, because its variable is empty.
func (s *wizard) requireSet(key secret, what string) error {
	switch {
	case s.noCheck || key.typed != "" || key.variable == "" || isSet(key.variable):
		return nil
	case variableName.MatchString(key.variable):
		return fmt.Errorf("%s is not set; set it to the %s, and run amux setup again", key.variable, what)
	}
	return fmt.Errorf("the variable for the %s is not set; put the %[1]s in one, and give that variable's name", what)
}

func isSet(variable string) bool { return strings.TrimSpace(os.Getenv(variable)) != "" }

// noteSecret says where amux will find a secret.
func (s *wizard) noteSecret(key secret, what, place string) {
	switch {
	case s.Config.FromVariable(place, key.typed):
		s.note("The %s still comes from the variable that %s names: keep that set wherever amux runs.", what, place)
	case key.typed != "":
		s.note("The %s is in that file, as %s.", what, place)
	case key.variable != "":
		s.note("The %s is not in that file: keep %s set wherever amux runs.", what, key.variable)
	}
}
