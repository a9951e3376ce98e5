// Package cluster runs agents on other machines. The hub embeds a NATS server,
// and its Launcher sends a launch to a worker that has dialled it; there, Work
// hands it to the worker's own Launcher. Turns, grants and receipts never leave
// the hub. docs/workers.md describes the protocol and its limits.
package cluster

import (
	"context"
	"errors"
	"sync"

	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/agent"
)

// A Machine runs agents where this process is. *agent.Local is one.
type Machine interface {
	agent.Launcher
	// Forget removes what is kept of a Session that has ended.
	Forget(session string) error
}

// Options are what a Launcher is made of.
type Options struct {
	Roster
	Local   Machine
	Version string // of amux; a worker must have the same
	// StopIdlest ends the agent of whichever of these Sessions has been idle
	// longest, and reports false if all are in a turn.
	StopIdlest func(sessions []string) bool
	Log        zerolog.Logger
}

// A Launcher starts an agent on the worker that a launch names, and here if it
// names none. It is safe for concurrent use.
type Launcher struct {
	options Options
	pace    pace

	mu     sync.Mutex
	broker *broker // nil unless this process is the hub
	closed bool
}

// New makes this process the hub, if the config has a cluster and no other
// process holds its port. If one does, the Launcher tries again whenever it
// needs a worker. The caller must Close it.
func New(ctx context.Context, options Options) *Launcher { return newLauncher(ctx, options, usualPace) }

func newLauncher(ctx context.Context, options Options, pace pace) *Launcher {
	l := &Launcher{options: options, pace: pace}
	if options.Config.Listen == "" {
		return l
	}
	if _, err := l.hub(ctx); err != nil && !options.hubIsRunning() {
		options.Log.Warn().Err(err).Msg("agents can run only on this machine")
	}
	return l
}

func (l *Launcher) hub(ctx context.Context) (_ *broker, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
		return nil, refusal.New(refusal.WorkerOffline, "amux is stopping; try again once it has restarted")
	case l.options.Config.Listen == "":
		return nil, refusal.New(refusal.NotFound, "this amux has no workers; leave the worker out to run on this machine, or %s", l.options.howToListen())
	case l.broker == nil:
		l.broker, err = startBroker(ctx, l.options, l.pace)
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

// Launch implements agent.Launcher. It asks once, and is never repeated: a
// refusal.WorkerLost, from it or from the Process, says that the agent may have run.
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
	hub, err := l.hub(ctx)
	if err != nil {
		return nil, err
	}
	return hub.find(ctx, want)
}

// Forget removes what is kept of a Session that has ended: here at once, and on
// each worker as soon as that is online.
func (l *Launcher) Forget(session string) error {
	return errors.Join(l.options.Local.Forget(session), l.options.Store.EndStays(context.Background(), session))
}

// Close lets go of the workers and the port.
func (l *Launcher) Close() error {
	l.mu.Lock()
	hub := l.broker
	l.broker, l.closed = nil, true
	l.mu.Unlock()
	if hub == nil {
		return nil
	}
	return hub.close()
}
