// Package feishu runs amux as a bot in Feishu or Lark.
//
// An event is recorded and then acknowledged (receive.go), put back in the order
// in which it was written (sorter.go), and given to its conversation
// (dispatch.go). An exchange then shows whatever its turn has to say.
package feishu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"amux/bridge"
	"amux/bridge/feishu/openapi"
	"amux/runtime/state"
)

const (
	// drainTime is how long turns have to finish once the bot is told to stop.
	drainTime = 20 * time.Second
	// notifyTime is how long after that the bot may still tell senders that their turns were interrupted.
	notifyTime = 5 * time.Second
	// claimTime is how long Claim waits for the lock, which a Checkup holds for an instant.
	claimTime = 500 * time.Millisecond
)

// A Bot is one Feishu app, which this process has locked for itself.
type Bot struct {
	config Config
	api    *openapi.Client
	claim  *flock.Flock
	log    zerolog.Logger

	// Set by Run.
	router  *bridge.Router
	store   *state.Store
	inbox   *state.Inbox
	turns   context.Context // cancelled when the remaining turns must stop
	posts   context.Context // cancelled when nothing more may be sent
	running sync.WaitGroup

	identity     atomic.Pointer[identity]
	sorter       sorter
	queues       conversationQueues
	pruning      rate.Sometimes
	rateLimits   sync.Map // chat id -> *rate.Limiter
	active       sync.Map // request id -> *exchange, until it is finished
	previewCards sync.Map // conversationID -> the previewCard of its latest preview
}

// Claim locks a bot for this process, without connecting. Feishu would split its events
// at random between two processes, so a second claim in this home is refused.
func Claim(home string, config Config, log zerolog.Logger) (*Bot, error) {
	app, err := config.App()
	if err != nil {
		return nil, err
	}
	claim := flock.New(claimFile(home, config))
	if err := os.MkdirAll(filepath.Dir(claim.Path()), 0o700); err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(context.Background(), claimTime)
	defer cancel()
	if _, err := claim.TryLockContext(waiting, claimTime/20); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another amux serve is already running the bot %s; stop that one first", config.Label())
	} else if err != nil {
		return nil, err
	}
	log = log.With().Str("bot", config.Label()).Logger()
	return &Bot{
		config: config, api: openapi.New(app, log), claim: claim, log: log,
		sorter: newSorter(), pruning: rate.Sometimes{Interval: time.Hour},
	}, nil
}

func claimFile(home string, config Config) string {
	return filepath.Join(home, "locks", "bot-"+config.AppID)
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
	b.router, b.store, b.inbox, b.turns, b.posts = router, store, store.Inbox(b.config.AppID), turns, posts

	if err := b.start(ctx); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return fmt.Errorf("the bot %s cannot start: %w", b.config.Label(), err)
	}
	b.running.Go(func() { b.retryIdentify(ctx) })
	b.running.Go(func() { b.sorter.release(b.dispatch) })
	b.running.Go(func() { router.Notify(ctx, messenger{b}) })
	b.api.Listen(ctx, b.receive)

	b.log.Info().Msg("draining")
	b.sorter.close()
	defer time.AfterFunc(drainTime, func() { interrupt(errShutdown) }).Stop()
	defer time.AfterFunc(drainTime+notifyTime, stopPosting).Stop()
	b.running.Wait()
	return nil
}

func (b *Bot) start(ctx context.Context) error {
	if err := b.authenticate(ctx); err != nil {
		return err
	}
	b.identify(ctx)
	// A process that has just died may still be counted, so this is no reason to stop.
	if others, _ := b.api.Connections(ctx); others > 0 {
		b.log.Warn().Int("connections", others).Msg("another program is connected as this app, and will take part of its messages; stop it")
	}
	if err := b.removeStaleMarkers(ctx); err != nil {
		return err
	}
	return b.resume(ctx)
}
