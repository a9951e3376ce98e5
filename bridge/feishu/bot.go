// Package feishu runs amux as a bot in Feishu or Lark. It supplies Feishu's events,
// messages and buttons, and bridge/bot does the rest.
package feishu

import (
	"context"
	"sync"
	"sync/atomic"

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
