// Package slack runs amux as a bot in Slack, over Socket Mode. It supplies Slack's
// events, messages and buttons, and bridge/bot does the rest.
package slack

import (
	"context"

	"github.com/rs/zerolog"
	sdk "github.com/slack-go/slack"

	"amux/bridge/bot"
)

// Claim locks a bot for this process, without connecting. Slack would split its events
// at random between two processes, so a second claim in this home is refused.
func Claim(home string, config Config, log zerolog.Logger) (*bot.Bot, error) {
	log = log.With().Str("bot", config.Label()).Logger()
	api, err := newClient(config)
	if err != nil {
		return nil, err
	}
	return bot.Claim(home, config.name(), config.Settings, &platform{api: api, owners: config.Owners, log: log}, log)
}

// A platform is a Slack app as a bot.Platform.
type platform struct {
	api    *client
	owners []string
	log    zerolog.Logger
	self   sdk.AuthTestResponse // set by Authenticate, before any event
}

// Authenticate implements bot.Events.
func (p *platform) Authenticate(ctx context.Context) (err error) {
	p.self, err = p.api.whoAmI(ctx)
	return err
}

// Identity implements bot.Events.
func (p *platform) Identity() bot.Identity { return bot.Identity{Name: p.self.User, Owners: p.owners} }

// Classify implements bot.Platform.
func (p *platform) Classify(err error) bot.Failure { return classify(err) }
