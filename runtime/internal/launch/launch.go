// Package launch turns a frozen expert into a running agent: its private copy
// of the snapshot, its instructions, and its credential for amux's tools.
package launch

import (
	"context"
	"maps"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/runtime/agent"
	"amux/runtime/authoring"
	"amux/runtime/turn"
)

// A Starter starts agents and knows each by its credential.
type Starter struct {
	Launcher agent.Launcher
	Editor   *authoring.Editor
	// ToolsURL is where amux's tools are served. If it is empty, agents run without them.
	ToolsURL string
	Log      zerolog.Logger

	credentials credentials
}

// An Order asks for one agent process.
type Order struct {
	Terms
	Expert  *gitops.Snapshot
	Session turn.SessionID
	Resume  string // the ID of an earlier Agent of this Session

	// Task is empty for the Session's own agent.
	Task     turn.TaskID
	Depth    int
	Author   bool // it is the author child
	Isolated bool // it works in a copy of the Session's workspace
}

// MaxDepth is how many Tasks deep a delegation may go.
const MaxDepth = 2

func (o Order) standing() *turn.Standing {
	standing := &turn.Standing{
		Task: o.Task, Depth: o.Depth, Author: o.Author, Worker: o.Placement.Worker, Permission: o.Reach(), Labels: o.Expert.Labels,
	}
	if o.Depth < MaxDepth && !o.Author {
		standing.Delegates = o.Expert.Profile.Delegates
	}
	return standing
}

// An Agent is a running process that holds a credential.
type Agent struct {
	*agent.Conn

	terms    Terms
	standing *turn.Standing
	starter  *Starter
	token    string
}

// Start launches an agent. Its credential has no authority until Prompt lends it some.
func (s *Starter) Start(ctx context.Context, order Order) (*Agent, error) {
	spec, err := order.spec()
	if err != nil {
		return nil, err
	}
	standing := order.standing()
	token := s.credentials.issue(turn.Caller{Session: order.Session, Agent: standing})
	if hasTools := order.Task == "" || order.Author || len(standing.Delegates) > 0; hasTools && s.ToolsURL != "" {
		spec.Tools = &agent.Tools{URL: s.ToolsURL, Token: token}
	}
	conn, err := agent.Start(ctx, s.Launcher, spec, s.Log.With().Str("session", spec.Session).Logger())
	if err != nil {
		s.credentials.revoke(token)
		return nil, err
	}
	return &Agent{Conn: conn, terms: order.Terms, standing: standing, starter: s, token: token}, nil
}

// Serves reports whether the agent can take a turn under these terms. If not,
// it has to be launched again: lower for a member, say.
func (a *Agent) Serves(terms Terms) bool {
	return a.Alive() && a.terms.Permission == terms.Permission && a.terms.Workspace == terms.Workspace &&
		a.terms.Placement.Worker == terms.Placement.Worker && maps.Equal(a.terms.Settings, terms.Settings)
}

// Prompt runs one turn, during which the agent's calls are the caller's.
func (a *Agent) Prompt(ctx context.Context, caller turn.Caller, text string, on func(agent.Update)) (string, error) {
	life, end := caller.Within(ctx)
	defer end()
	caller.Life, caller.Agent = life, a.standing
	a.starter.credentials.with(a.token, func(c *credential) { c.caller = caller })
	return a.Conn.Prompt(ctx, text, on)
}

// ReachedTools reports whether the agent has ever presented its credential.
func (a *Agent) ReachedTools() (reached bool) {
	a.starter.credentials.with(a.token, func(c *credential) { reached = c.reached })
	return reached
}

// Close revokes the credential and ends the process.
func (a *Agent) Close() error {
	a.starter.credentials.revoke(a.token)
	return a.Conn.Close()
}
