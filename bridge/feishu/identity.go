package feishu

import (
	"context"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"amux/bridge/feishu/openapi"
	"amux/runtime/turn"
)

// An identity is who the bot and its owners are. What could not be looked up is empty.
type identity struct {
	self   openapi.Bot
	owners []string
}

// authenticate gets a token. It retries until Feishu can be reached, unless the credentials are wrong.
func (b *Bot) authenticate(ctx context.Context) error {
	_, err := backoff.Retry(ctx, func() (nothing struct{}, err error) {
		if err = b.api.Authenticate(ctx); openapi.KindOf(err) == openapi.BadCredentials {
			err = backoff.Permanent(err)
		}
		return nothing, err
	}, backoff.WithBackOff(openapi.Reconnecting()), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, _ time.Duration) {
		b.log.Warn().Err(err).Msg("could not get a token, and will try again")
	}))
	return err
}

// identify looks up what is not known yet.
func (b *Bot) identify(ctx context.Context) {
	known := identity{owners: b.config.Owners}
	if before := b.identity.Load(); before != nil {
		known = *before
	}
	if known.self.OpenID == "" {
		if self, err := b.api.Bot(ctx); err != nil {
			b.log.Error().Err(err).Msg("could not look up the bot's own id, so it hears nothing in groups")
		} else {
			known.self = self
		}
	}
	if len(known.owners) == 0 {
		if owner, err := b.api.Owner(ctx); err != nil {
			b.log.Error().Err(err).Msg("could not look up the app's owner, so nobody is an owner; fix that, or list owners in config.yaml")
		} else {
			known.owners = []string{owner}
		}
	}
	b.identity.Store(&known)
}

// retryIdentify repeats a failed lookup at growing intervals, because calls count against a monthly quota.
func (b *Bot) retryIdentify(ctx context.Context) {
	for wait := time.Minute; ; wait = min(4*wait, 24*time.Hour) {
		if known := b.identity.Load(); known.self.OpenID != "" && len(known.owners) > 0 {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
			b.identify(ctx)
		}
	}
}

// sender says who made a request. This is the one place where anyone becomes an owner.
func (b *Bot) sender(r *request) turn.Sender {
	sender := turn.Sender{Role: turn.Member, ID: b.senderID(r.from)}
	if !r.human {
		sender.Role = turn.Bot
	} else if slices.Contains(b.identity.Load().owners, r.from) {
		sender.Role = turn.Owner
	}
	return sender
}

func (b *Bot) senderID(openID string) string { return "feishu:" + b.config.Label() + ":" + openID }

// allows reports whether the sender of r may chat.
func (b *Bot) allows(r *request) bool {
	return b.sender(r).Role == turn.Owner || b.config.Allow.Everyone || slices.Contains(b.config.Allow.People, r.from)
}

// isAddressed reports whether a message is addressed to the bot.
func (b *Bot) isAddressed(r *request) bool {
	self := b.identity.Load().self.OpenID
	if self == "" {
		return r.private
	}
	return r.from != self && (r.private || slices.ContainsFunc(r.mentions, func(m mention) bool { return m.is(self) }))
}
