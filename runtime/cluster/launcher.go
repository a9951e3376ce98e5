// Package cluster runs agents on other machines. The amux process that workers dial is the
// server. It embeds a NATS broker, and its Launcher sends each launch to a worker, where Work
// hands it to the worker's own Launcher. Turns, grants and receipts never leave the server.
// docs/dev/workers.md describes the protocol and its limits.
package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"sync"

	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/cluster/internal/tunnel"
	"amux/runtime/turn"
)

// A Machine runs agents where this process is. *agent.Local is one.
type Machine interface {
	agent.Launcher
	// Forget removes what is kept of a Session that has ended.
	Forget(session string) error
	// Shelve removes what is kept of it except the folders that hold people's work, which it returns.
	Shelve(session string) ([]agent.KeptFolder, error)
}

// Options configure a Launcher.
type Options struct {
	Roster
	Local   Machine
	Version string // of amux; a worker must have the same
	// StopIdlest ends the agent of whichever of these Sessions has been idle
	// longest, and reports false if all are in a turn.
	StopIdlest func(sessions []string) bool
	Log        zerolog.Logger
}

// A Launcher starts an agent on the worker that a launch names, or on this machine if it names
// none. It is safe for concurrent use.
type Launcher struct {
	options  Options
	timeouts timeouts

	mu     sync.Mutex
	broker *broker // nil unless this process is the server
	closed bool
}

// New makes this process the server, if the config has a cluster and no other
// process holds its port. If one does, the Launcher tries again whenever it
// needs a worker. The caller must Close it.
func New(ctx context.Context, options Options) *Launcher {
	return newLauncher(ctx, options, defaultTimeouts)
}

func newLauncher(ctx context.Context, options Options, timeouts timeouts) *Launcher {
	l := &Launcher{options: options, timeouts: timeouts}
	if options.Config.Listen == "" {
		return l
	}
	if _, err := l.ensureBroker(ctx); err != nil && !options.serverIsRunning() {
		options.Log.Warn().Err(err).Msg("agents can run only on this machine")
	}
	return l
}

func (l *Launcher) ensureBroker(ctx context.Context) (_ *broker, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
		return nil, refusal.New(refusal.WorkerOffline, "amux is stopping; try again once it has restarted")
	case l.options.Config.Listen == "":
		return nil, refusal.New(refusal.NotFound, "this amux has no workers; leave the worker out to run on this machine, or %s",
			l.options.howToListen())
	case l.broker == nil:
		l.broker, err = startBroker(ctx, l.options, l.timeouts)
	}
	return l.broker, err
}

// Place implements agent.Launcher. The Placement names a worker, never Any.
func (l *Launcher) Place(ctx context.Context, want agent.Want) (agent.Placement, error) {
	if want.Worker == "" {
		return l.options.Local.Place(ctx, want)
	}
	link, err := l.find(ctx, want)
	if err != nil {
		return agent.Placement{}, err
	}
	placement := link.agents[want.Agent]
	placement.Worker = link.worker
	return placement, nil
}

// Launch implements agent.Launcher. It never retries. A refusal.WorkerLost, from Launch or
// from the Process, means that the agent may have run.
func (l *Launcher) Launch(ctx context.Context, spec agent.Spec) (*agent.Process, error) {
	if spec.Placement.Worker == "" {
		return l.options.Local.Launch(ctx, spec)
	}
	link, err := l.find(ctx, agent.Want{Worker: spec.Placement.Worker, Agent: spec.Placement.Agent})
	if err != nil {
		return nil, err
	}
	return link.launch(ctx, spec)
}

func (l *Launcher) find(ctx context.Context, want agent.Want) (*link, error) {
	b, err := l.ensureBroker(ctx)
	if err != nil {
		return nil, err
	}
	return b.find(ctx, want)
}

// Forget removes the files of a Session that has ended. It does so at once on this machine,
// and on each worker when that is next online.
func (l *Launcher) Forget(session string) error {
	return errors.Join(l.options.Local.Forget(session), l.options.Store.Stays().End(context.Background(), session))
}

// Close disconnects the workers and frees the port.
func (l *Launcher) Close() error {
	l.mu.Lock()
	b := l.broker
	l.broker, l.closed = nil, true
	l.mu.Unlock()
	if b == nil {
		return nil
	}
	return b.close()
}

// Shelve has each machine that ran a Session remove what it keeps of it, except the folders that hold people's work,
// and returns those. A worker that does not answer keeps everything. Forget removes what is left.
func (l *Launcher) Shelve(ctx context.Context, session string) (kept []turn.KeptWorkspace, _ error) {
	add := func(worker string, folders []agent.KeptFolder) {
		for _, folder := range folders {
			kept = append(kept, turn.KeptWorkspace{Worker: worker, Path: folder.Path, OwnersOnly: folder.OwnersOnly})
		}
	}
	folders, localErr := l.options.Local.Shelve(session)
	add("", folders)
	workers, err := l.options.Store.Stays().WorkersOf(ctx, session)
	for _, worker := range workers {
		if folders, err := l.shelveOn(ctx, worker, session); err != nil {
			l.options.Log.Warn().Err(err).Str("worker", worker).Msg("a worker keeps all of a finished Session")
			kept = append(kept, turn.KeptWorkspace{Worker: worker, Path: agent.SessionFolder(session), Unchecked: true})
		} else {
			add(worker, folders)
		}
	}
	return kept, errors.Join(localErr, err)
}

func (l *Launcher) shelveOn(ctx context.Context, worker, session string) (kept []agent.KeptFolder, _ error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeouts.lost)
	defer cancel()
	link, err := l.find(ctx, agent.Want{Worker: worker})
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(link.life, cancel)()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, tunnel.URL(sessionPath+url.PathEscape(session)), nil)
	if err != nil {
		return nil, err
	}
	response, err := link.tunnel.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&kept)
	return kept, err
}

func (h *host) shelve(w http.ResponseWriter, request *http.Request) {
	kept, err := h.local.Shelve(request.PathValue("session"))
	if err != nil {
		h.log.Warn().Err(err).Msg("could not remove all of a finished Session")
	}
	_ = json.NewEncoder(w).Encode(kept) // if this fails, the server is not waiting
}
