// Package bot is all of a chat bot that is the same on every Platform.
//
// An event is recorded and then acknowledged (receive.go), put back in the order
// in which it was written (sorter.go), and given to its conversation
// (dispatch.go). An exchange then shows whatever its turn has to say, as a Card
// if the platform takes that, and otherwise as text or a file (outbox.go).
package bot

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gofrs/flock"
	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"amux/bridge"
	"amux/bridge/bot/reconnect"
	"amux/runtime/state"
)

const (
	// drainTime is how long turns have to finish once the bot is told to stop.
	drainTime = 20 * time.Second
	// notifyTime is how long after that the bot may still tell senders that their turns were interrupted.
	notifyTime = 5 * time.Second
)

// A Bot is one app, which this process has locked for itself.
type Bot struct {
	name     Name
	settings Settings
	platform Platform
	traits   Traits
	claim    *flock.Flock
	log      zerolog.Logger

	// Set by Run.
	router  *bridge.Router
	store   *state.Store
	inbox   *state.Inbox
	turns   context.Context // cancelled when the remaining turns must stop
	posts   context.Context // cancelled when nothing more may be sent
	running sync.WaitGroup

	sorter       sorter
	queues       conversationQueues
	pruning      rate.Sometimes
	rateLimits   sync.Map // chat id -> *rate.Limiter
	active       sync.Map // request id -> *exchange, until it is finished
	previewCards sync.Map // ConversationID -> the previewCard of its latest preview
}

// Claim locks a bot for this process, without connecting. A platform would split its
// events at random between two processes, so a second claim in this home is refused.
func Claim(home string, name Name, settings Settings, platform Platform, log zerolog.Logger) (*Bot, error) {
	claim, err := name.lock(home)
	if err != nil {
		return nil, err
	}
	return &Bot{
		name: name, settings: settings, platform: platform, traits: platform.Traits(), claim: claim, log: log,
		sorter: newSorter(), pruning: rate.Sometimes{Interval: time.Hour},
	}, nil
}

// Close gives up the claim.
func (b *Bot) Close() error { return b.claim.Close() }

var errShutdown = errors.New("amux is shutting down")

// Run serves the bot until ctx ends, and then lets running turns finish. It returns
// sooner only if the credentials are wrong, or the store cannot be read at the start.
func (b *Bot) Run(ctx context.Context, router *bridge.Router, store *state.Store) error {
	turns, interrupt := context.WithCancelCause(context.WithoutCancel(ctx))
	defer interrupt(nil)
	posts, stopPosting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopPosting()
	b.router, b.store, b.inbox, b.turns, b.posts = router, store, store.Inbox(b.name.ID), turns, posts

	err := b.start(ctx)
	if err == nil {
		err = b.serve(ctx)
		b.log.Info().Msg("draining")
		defer time.AfterFunc(drainTime, func() { interrupt(errShutdown) }).Stop()
		defer time.AfterFunc(drainTime+notifyTime, stopPosting).Stop()
		b.running.Wait()
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("the bot %s cannot start: %w", b.name.Label, err)
	}
	return nil
}

func (b *Bot) start(ctx context.Context) error {
	if err := b.authenticate(ctx); err != nil {
		return err
	}
	if err := b.removeStaleMarkers(ctx); err != nil {
		return err
	}
	return b.resume(ctx)
}

// authenticate retries until the platform can be reached, unless the credentials are wrong.
func (b *Bot) authenticate(ctx context.Context) error {
	_, err := backoff.Retry(ctx, func() (nothing struct{}, err error) {
		if err = b.platform.Authenticate(ctx); b.platform.Classify(err) == BadCredentials {
			err = backoff.Permanent(err)
		}
		return nothing, err
	}, backoff.WithBackOff(reconnect.Backoff()), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, _ time.Duration) {
		b.log.Warn().Err(err).Msg("could not check the credentials, and will try again")
	}))
	return err
}

// serve takes events until ctx ends. Their turns may still be running when it returns.
func (b *Bot) serve(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer b.sorter.close()
	b.running.Go(func() { b.sorter.release(b.dispatch) })
	b.running.Go(func() { b.router.Notify(ctx, messenger{b}) })
	return b.platform.Listen(ctx, b.receive)
}
