// Package launch turns a frozen expert into a running agent: its private copy
// of the snapshot, its instructions, and its credential for amux's tools.
package launch

import (
	"context"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/turn"
	"amux/skills"
)

// A Starter starts agents and knows each by its credential.
type Starter struct {
	Launcher agent.Launcher
	// ToolsURL is where amux's tools are served. If it is empty, agents run without them.
	ToolsURL string
	Log      zerolog.Logger

	credentials credentials
}

// Terms are the conditions that an expert runs under.
type Terms struct {
	Placement  agent.Placement
	Model      string
	Permission skills.Permission
	Workspace  string
}

// Reach is what the agent can really do under these terms.
func (t Terms) Reach() skills.Permission {
	if t.Placement.Confined {
		return t.Permission
	}
	return t.Placement.Permission
}

// Settle chooses the agent, model and permission for expert in the caller's turn.
func (s *Starter) Settle(ctx context.Context, caller turn.Caller, expert *gitops.Snapshot) (Terms, error) {
	placement, err := s.Launcher.Place(ctx, agent.Want{Worker: caller.Conversation.Worker, Agent: expert.Profile.Agent, Session: string(caller.Session)})
	if err != nil {
		return Terms{}, err
	}
	terms := Terms{Placement: placement, Permission: expert.Profile.Permission, Workspace: caller.Conversation.Workspace}
	if caller.Sender.Role != turn.Owner {
		terms.Permission = min(terms.Permission, caller.Conversation.MemberPermission)
		if terms.Reach() > terms.Permission {
			return Terms{}, refusal.New(refusal.NotAuthorized,
				"The agent %s has %s permission and cannot be confined, but this turn may have only %s. Ask an owner.",
				placement.Agent, placement.Permission, terms.Permission)
		}
	}
	terms.Model, err = placement.Model(expert.Profile.Models, "")
	return terms, err
}

// An Order asks for one agent process.
type Order struct {
	Terms
	Expert  *gitops.Snapshot
	Session turn.SessionID
	Resume  string // the ID of an earlier Agent of this Session
}

// An Agent is a running process that holds a credential.
type Agent struct {
	*agent.Conn

	terms   Terms
	starter *Starter
	token   string
}

// Start launches an agent. Its credential has no authority until Prompt lends it some.
func (s *Starter) Start(ctx context.Context, order Order) (*Agent, error) {
	spec, err := order.spec()
	if err != nil {
		return nil, err
	}
	token := s.credentials.issue(turn.Caller{Session: order.Session})
	if s.ToolsURL != "" {
		spec.Tools = &agent.Tools{URL: s.ToolsURL, Token: token}
	}
	conn, err := agent.Start(ctx, s.Launcher, spec, s.Log.With().Str("session", spec.Session).Logger())
	if err != nil {
		s.credentials.revoke(token)
		return nil, err
	}
	return &Agent{Conn: conn, terms: order.Terms, starter: s, token: token}, nil
}

// Serves reports whether the agent can take a turn under these terms. If not,
// it has to be launched again: lower for a member, say.
func (a *Agent) Serves(terms Terms) bool {
	return a.Alive() && a.terms.Permission == terms.Permission && a.terms.Workspace == terms.Workspace &&
		a.terms.Placement.Worker == terms.Placement.Worker
}

// Prompt runs one turn, during which the agent's calls are the caller's.
func (a *Agent) Prompt(ctx context.Context, caller turn.Caller, text string, on func(agent.Update)) (string, error) {
	life, end := caller.Within(ctx)
	defer end()
	caller.Life = life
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
