// Package feishu runs amux as a bot in Feishu or Lark. It supplies Feishu's events,
// messages and buttons, and bridge/bot does the rest.
package feishu

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"amux/bridge/bot"
	"amux/bridge/feishu/openapi"
)

// Claim locks a bot for this process, without connecting. Feishu would split its events
// at random between two processes, so a second claim in this home is refused.
func Claim(home string, config Config, log zerolog.Logger) (*bot.Bot, error) {
	log = log.With().Str("bot", config.Label()).Logger()
	p, err := newPlatform(config, log)
	if err != nil {
		return nil, err
	}
	return bot.Claim(home, config.name(), config.Settings, p, log)
}

// A platform is a Feishu app as a bot.Platform.
type platform struct {
	config   Config
	api      *openapi.Client
	log      zerolog.Logger
	identity atomic.Pointer[identity]
}

func newPlatform(config Config, log zerolog.Logger) (*platform, error) {
	app, err := config.App()
	if err != nil {
		return nil, err
	}
	return &platform{config: config, api: openapi.New(app, log), log: log}, nil
}

// Listen implements bot.Events.
func (p *platform) Listen(ctx context.Context, handle bot.Handler) error {
	var lookups sync.WaitGroup
	defer lookups.Wait()
	lookups.Go(func() { p.retryIdentify(ctx) })
	p.api.Listen(ctx, func(ctx context.Context, event []byte) (string, error) {
		toast, err := handle(ctx, event)
		return toast.Text, err
	})
	return nil
}

var failures = map[openapi.Kind]bot.Failure{
	openapi.Temporary: bot.Temporary, openapi.TargetGone: bot.TargetGone, openapi.NoThread: bot.NoThread,
	openapi.ChatBlocked: bot.ChatBlocked, openapi.BadCredentials: bot.BadCredentials,
}

// Classify implements bot.Platform.
func (p *platform) Classify(err error) bot.Failure { return failures[openapi.KindOf(err)] }

// An identity is who the bot and its owners are. What could not be looked up is empty.
type identity struct {
	self   openapi.Bot
	owners []string
}

// Authenticate implements bot.Events.
func (p *platform) Authenticate(ctx context.Context) error {
	if err := p.api.Authenticate(ctx); err != nil {
		return err
	}
	p.identify(ctx)
	// A process that has just died may still be counted, so this is no reason to stop.
	if others, _ := p.api.Connections(ctx); others > 0 {
		p.log.Warn().Int("connections", others).Msg("another program is connected as this app, and will take part of its messages; stop it")
	}
	return nil
}

// Identity implements bot.Events.
func (p *platform) Identity() bot.Identity {
	known := p.identity.Load()
	return bot.Identity{Name: known.self.Name, Owners: known.owners}
}

// identify looks up what is not known yet.
func (p *platform) identify(ctx context.Context) {
	known := identity{owners: p.config.Owners}
	if before := p.identity.Load(); before != nil {
		known = *before
	}
	if known.self.OpenID == "" {
		if self, err := p.api.Bot(ctx); err != nil {
			p.log.Error().Err(err).Msg("could not look up the bot's own id, so it hears nothing in groups")
		} else {
			known.self = self
		}
	}
	if len(known.owners) == 0 {
		if owner, err := p.api.Owner(ctx); err != nil {
			p.log.Error().Err(err).Msg("could not look up the app's owner, so nobody is an owner; fix that, or list owners in config.yaml")
		} else {
			known.owners = []string{owner}
		}
	}
	p.identity.Store(&known)
}

// retryIdentify repeats a failed lookup at growing intervals, because calls count against a monthly quota.
func (p *platform) retryIdentify(ctx context.Context) {
	for wait := time.Minute; ; wait = min(4*wait, 24*time.Hour) {
		if known := p.identity.Load(); known.self.OpenID != "" && len(known.owners) > 0 {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
			p.identify(ctx)
		}
	}
}
