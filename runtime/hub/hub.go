// Package hub is the only way into the runtime. Bridges submit messages to it,
// and tool servers ask it who is calling.
package hub

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/runtime/agent"
	"amux/runtime/authoring"
	"amux/runtime/improver"
	"amux/runtime/internal/access"
	"amux/runtime/internal/launch"
	"amux/runtime/state"
	"amux/runtime/task"
	"amux/runtime/toolproxy"
	"amux/runtime/turn"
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
	// Shelve is Forget, but spares the workspaces that hold files, and returns them.
	Shelve func(ctx context.Context, session string) ([]turn.KeptWorkspace, error)
	// ToolsURL is where agents find amux's tools. If it is empty, they chat without.
	ToolsURL string
	// Servers reaches the experts' MCP servers. If it is nil, there are none.
	Servers *toolproxy.Proxy
	// Pool holds the Sessions' agents. If it is nil, the Hub makes one for MaxAgents.
	Pool      *Pool
	MaxAgents int
	MaxTasks  int
	// Retention is how long an unused Session is kept. Zero is for ever.
	Retention time.Duration
	Refresh   Refresh
	Log       zerolog.Logger
}

// A Hub runs the Sessions of one process.
type Hub struct {
	options  Options
	starter  *launch.Starter
	agents   *Pool
	tasks    *task.Runner
	improver *improver.Service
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
		options: options,
		starter: &launch.Starter{
			Launcher: options.Launcher, Library: options.Library, Sessions: options.Editor.Core().Sessions,
			Settings: options.Editor.SettingStore(),
			Usage:    new(options.Store.Usage()), Servers: options.Servers, ToolsURL: options.ToolsURL, Log: options.Log,
		},
		sessions:      sessionStore{options},
		agents:        cmp.Or(options.Pool, NewPool(options.MaxAgents)),
		conversations: map[string]*conversation{},
	}
	if err := os.MkdirAll(lockFolder(options.Home), 0o700); err != nil {
		return nil, err
	}
	h.tasks = task.NewRunner(task.Options{
		Library: options.Library, Store: options.Store, Editor: options.Editor, Starter: h.starter, Limit: options.MaxTasks, Log: options.Log,
	})
	h.improver = improver.New(options.Editor.Core(), h.tasks.Evaluator())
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

// Authenticate returns the caller behind a tool call's credential.
func (h *Hub) Authenticate(token string) (turn.Caller, error) { return h.starter.Authenticate(token) }

// ServerTools returns the tools of the MCP servers that the calling agent's expert has.
func (h *Hub) ServerTools(caller turn.Caller) []toolproxy.Tool {
	if caller.Agent == nil {
		return nil
	}
	return h.options.Servers.Tools(caller.Agent.MCPServers)
}

// Tasks runs the Tasks of the Hub's callers.
func (h *Hub) Tasks() *task.Runner { return h.tasks }

// Improver improves experts on their saved tests, within the Hub's limit on Tasks.
func (h *Hub) Improver() *improver.Service { return h.improver }

// LogRefusal logs err if it refuses the caller's authority. request names a command or
// a tool. The Hub does this for each turn; a tool server does it for each call.
func (h *Hub) LogRefusal(caller turn.Caller, request string, err error) {
	access.LogRefusal(h.options.Log, caller, request, err)
}
