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
	// Shelve is Forget, but spares the workspaces that hold files, and returns them.
	Shelve func(ctx context.Context, session string) ([]turn.KeptWorkspace, error)
	// Pool holds the Sessions' agents.
	Pool *Pool
	// Retention is how long an unused Session is kept. Zero is for ever.
	Retention time.Duration
	Refresh   Refresh
	Log       zerolog.Logger
}

// A Hub runs the Sessions of one process.
type Hub struct {
	options  Options
	starter  *task.Starter
	agents   *Pool
	tasks    *task.Runner
	sessions sessionStore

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
		options:       options,
		starter:       options.Starter,
		tasks:         options.Tasks,
		sessions:      sessionStore{options},
		agents:        options.Pool,
		conversations: map[string]*conversation{},
	}
	if err := os.MkdirAll(lockFolder(options.Home), 0o700); err != nil {
		return nil, err
	}
	h.life, h.end = context.WithCancel(context.Background())
	h.running.Go(reaper{h}.run)
	return h, nil
}

// Close interrupts every turn and ends every agent. Sessions stay stored.
func (h *Hub) Close() error {
	h.mu.Lock()
	h.end()
	h.mu.Unlock()
	h.tasks.Close()
	h.running.Wait()
	h.agents.stopIdle(time.Now())
	reaper{h}.recordUse(context.Background())
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.conversations {
		if c.session != nil {
			h.sessions.release(c.session)
		}
	}
	return nil
}
