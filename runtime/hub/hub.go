// Package hub is the only way into the runtime. Bridges submit messages to it,
// and tool servers ask it who is calling.
package hub

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/runtime/agent"
	"amux/runtime/authoring"
	"amux/runtime/internal/launch"
	"amux/runtime/state"
	"amux/runtime/task"
	"amux/runtime/turn"
)

const (
	// idleAgent is how long an agent's process outlives its last turn.
	idleAgent = 15 * time.Minute
	// idleConversation is how long a conversation is kept in memory after that.
	idleConversation = time.Hour
)

// Options are what a Hub is made of.
type Options struct {
	Home     string
	Library  *gitops.Library
	Store    *state.Store
	Editor   *authoring.Editor
	Launcher agent.Launcher
	// Forget removes what an agent kept for a Session that has ended.
	Forget func(session string) error
	// ToolsURL is where agents find amux's tools. If it is empty, they chat without.
	ToolsURL  string
	MaxAgents int
	MaxTasks  int
	Log       zerolog.Logger
}

// A Hub runs the Sessions of one process.
type Hub struct {
	options Options
	starter *launch.Starter
	agents  *pool
	tasks   *task.Runner

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu            sync.Mutex
	conversations map[string]*conversation
}

// New returns a running Hub. The caller must Close it.
func New(options Options) (*Hub, error) {
	h := &Hub{
		options:       options,
		starter:       &launch.Starter{Launcher: options.Launcher, Editor: options.Editor, ToolsURL: options.ToolsURL, Log: options.Log},
		agents:        newPool(options.MaxAgents),
		conversations: map[string]*conversation{},
	}
	if err := os.MkdirAll(h.lockFolder(), 0o700); err != nil {
		return nil, err
	}
	h.tasks = task.NewRunner(task.Options{
		Library: options.Library, Store: options.Store, Editor: options.Editor, Starter: h.starter, Limit: options.MaxTasks, Log: options.Log,
	})
	h.life, h.end = context.WithCancel(context.Background())
	h.running.Go(h.reap)
	return h, nil
}

func (h *Hub) lockFolder() string { return filepath.Join(h.options.Home, "locks") }

// Close interrupts every turn and ends every agent. Sessions stay stored.
func (h *Hub) Close() error {
	h.mu.Lock()
	h.end()
	h.mu.Unlock()
	h.tasks.Close()
	h.running.Wait()
	h.agents.stopIdle(time.Now())
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.conversations {
		h.release(c.session)
	}
	return nil
}

// Authenticate returns the caller behind a tool call's credential.
func (h *Hub) Authenticate(token string) (turn.Caller, error) { return h.starter.Authenticate(token) }

// Tasks runs the Tasks of the Hub's callers.
func (h *Hub) Tasks() *task.Runner { return h.tasks }

// StopIdlest ends the agent of whichever of these Sessions has been idle longest,
// to make room where they run. It reports false if none of them is idle.
func (h *Hub) StopIdlest(sessions []string) bool {
	return h.agents.stopIdlest(func(id turn.SessionID) bool { return slices.Contains(sessions, string(id)) })
}

// reap frees expired candidates, and stops idle agents and conversations, which come back on demand.
func (h *Hub) reap() {
	ticker := time.NewTicker(time.Minute)
	defer ticker.Stop()
	for {
		select {
		case <-h.life.Done():
			return
		case now := <-ticker.C:
			h.options.Editor.Reap(now)
			h.agents.stopIdle(now.Add(-idleAgent))
			h.dropIdle(now.Add(-idleConversation))
		}
	}
}

func (h *Hub) dropIdle(since time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for key, c := range h.conversations {
		idle := len(c.queue) == 0 && !c.kept && c.used.Before(since) && !h.tasks.Busy(c.session.ID)
		// A shown preview's patch is only in memory, and its Publish button may still be pressed.
		if idle && !h.options.Editor.Shown(c.session.ID).Delivered() {
			h.release(c.session)
			delete(h.conversations, key)
		}
	}
}
