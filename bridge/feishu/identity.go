package feishu

import (
	"context"
	"time"

	"amux/bridge/bot"
	"amux/bridge/feishu/openapi"
)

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
