// Package bot is all of a chat bot that is the same on every Platform.
//
// An Incoming event is recorded and then acknowledged (receive.go), put back in the
// order in which it was written (sorter.go), and given to its conversation. A responder
// then shows whatever its turn has to say (show.go), as a Card if the platform takes
// that, and otherwise as text or a file (outbox.go).
package bot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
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
	active       sync.Map // Incoming.ID -> *responder, until it is finished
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
	}, backoff.WithBackOff(reconnect.Backoff()), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) {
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

// claimTime is how long lock waits, because a checkup holds the lock for an instant.
const claimTime = 500 * time.Millisecond

func (n Name) lockFile(home string) string { return filepath.Join(home, "locks", "bot-"+n.ID) }

func (n Name) lock(home string) (*flock.Flock, error) {
	lock := flock.New(n.lockFile(home))
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o700); err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(context.Background(), claimTime)
	defer cancel()
	_, err := lock.TryLockContext(waiting, claimTime/20)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("another amux serve is already running the bot %s; stop that one first", n.Label)
	}
	return lock, err
}

// served reports whether a process of this home has claimed the bot.
func (n Name) served(home string) bool {
	lock := flock.New(n.lockFile(home), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return !free && err == nil
}

var errPanic = NewUserError("amux hit a bug while it handled this. Its log has the details.",
	"amux 处理这条消息时遇到了程序错误，详情见日志。")

// recoverPanic, when deferred, keeps a panic from ending more than the work on one
// event or post. It logs the panic, and sets *err unless err is nil.
func (b *Bot) recoverPanic(err *error) {
	if cause := recover(); cause != nil {
		b.log.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("recovered from a panic")
		if err != nil {
			*err = errPanic
		}
	}
}
