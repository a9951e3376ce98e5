// Package hub runs conversations: a queue for each, its Session, and the pool of agent processes.
// Bridges submit messages to it.
package hub

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/runtime/approval"
	"amux/runtime/state"
	"amux/runtime/task"
	"amux/runtime/turn"
)

// Options are what a Hub is made of.
type Options struct {
	Home      string
	Library   *gitops.Library
	Store     *state.Store
	Approvals *approval.Sessions
	Starter   *task.Starter
	// Tasks is closed with the Hub.
	Tasks *task.Runner
	// BeforePreview runs as a turn ends normally, while its preview is yet to be shown.
	BeforePreview func(context.Context, turn.Caller) error
	// Forget removes what an agent kept for a Session that has ended.
	Forget func(session string) error
	// Shelve removes what an agent kept for a Session, except the folders that hold people's work, which it returns.
	Shelve func(ctx context.Context, session string) ([]turn.KeptWorkspace, error)
	// Pool holds the Sessions' agents.
	Pool *Pool
	// Retention is how long an unused Session is kept. Zero is for ever.
	Retention time.Duration
	Refresh   Refresh
	// ShareConversations lets the owners read each conversation that does not say otherwise.
	ShareConversations bool
	Log                zerolog.Logger
}

// A Hub runs the Sessions of one process.
type Hub struct {
	options   Options
	retention Retention

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	// mu is never held across SQLite or git, so that one slow conversation delays no other.
	mu            sync.Mutex
	conversations map[string]*conversation
}

// New returns a running Hub. The caller must Close it.
func New(options Options) (*Hub, error) {
	h := &Hub{
		options: options,
		retention: Retention{
			Home: options.Home, Store: options.Store, Forget: options.Forget, Shelve: options.Shelve, Keep: options.Retention,
		},
		conversations: map[string]*conversation{},
	}
	if err := os.MkdirAll(lockFolder(options.Home), 0o700); err != nil {
		return nil, err
	}
	h.life, h.end = context.WithCancel(context.Background())
	h.running.Go(h.reap)
	return h, nil
}

// Close interrupts every turn and ends every agent. Sessions stay stored.
func (h *Hub) Close() error {
	h.mu.Lock()
	h.end()
	h.mu.Unlock()
	h.options.Tasks.Close()
	h.running.Wait()
	h.options.Pool.stopIdle(time.Now())
	h.recordUse(context.Background())
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.conversations {
		if c.session != nil {
			h.releaseSession(c.session)
		}
	}
	return nil
}

const (
	// idleAgent is how long an agent's process outlives its last turn.
	idleAgent = 15 * time.Minute
	// idleConversation is how long an unused conversation stays in memory.
	idleConversation = time.Hour
	// idlePreview replaces it while a preview awaits an answer, as the patch is only in memory.
	idlePreview = 24 * time.Hour
)

// reap frees what the Sessions no longer use, until the Hub closes. Agents and conversations come back on demand.
func (h *Hub) reap() {
	ticker := time.NewTicker(max(h.withinRetention(time.Minute), time.Second))
	defer ticker.Stop()
	for {
		select {
		case <-h.life.Done():
			return
		case now := <-ticker.C:
			h.options.Approvals.ExpireCandidates(now)
			h.options.Pool.stopIdle(now.Add(-h.withinRetention(idleAgent)))
			h.recordUse(h.life)
			h.dropIdle(now)
			if _, err := h.retention.RemoveUnused(h.life, now); err != nil && h.life.Err() == nil {
				h.options.Log.Warn().Err(err).Msg("could not remove the unused Sessions")
			}
		}
	}
}

// withinRetention shortens d to the time that a Session is kept.
func (h *Hub) withinRetention(d time.Duration) time.Duration {
	if h.options.Retention > 0 {
		return min(d, h.options.Retention)
	}
	return d
}

// recordUse stores when each Session was last used. Turns leave that to
// reap, so that none has to wait for the database.
func (h *Hub) recordUse(ctx context.Context) {
	used := map[turn.SessionID]time.Time{}
	h.mu.Lock()
	for _, c := range h.conversations {
		if c.session != nil && c.used.After(c.recorded) {
			used[c.session.ID], c.recorded = c.used, c.used
		}
	}
	h.mu.Unlock()
	for id, at := range used {
		if err := h.options.Store.Sessions().Touch(context.WithoutCancel(ctx), id, at); err != nil {
			h.options.Log.Warn().Err(err).Msg("could not record the use of a Session")
			return
		}
	}
}

// dropIdle frees the memory and the lock of each conversation that has been unused for long enough.
func (h *Hub) dropIdle(now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for key, c := range h.conversations {
		if len(c.queue) > 0 || c.pinned || h.options.Tasks.Busy(c.session.ID) {
			continue
		}
		limit := idleConversation
		if c.session.approval.State().Shown.Delivered() {
			limit = idlePreview
		}
		if now.Sub(c.used) >= h.withinRetention(limit) {
			h.releaseSession(c.session)
			delete(h.conversations, key)
		}
	}
}
