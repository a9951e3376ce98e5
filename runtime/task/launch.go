package task

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/runtime/agent"
	"amux/runtime/approval"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/tools"
	"amux/runtime/turn"
	"amux/skills"
)

// A Starter starts agents and knows each by its credential.
type Starter struct {
	Launcher agent.Launcher
	Library  *gitops.Library
	Sessions *approval.Sessions
	Settings *experts.Settings
	// Usage is where turns and Tasks are counted. If it is nil, they are not.
	Usage *state.Usage
	// CheckBudget, if set, refuses a caller who may spend no more.
	CheckBudget func(context.Context, turn.Caller) error
	Servers     *tools.Proxy
	// ToolsURL is where amux's tools are served. If it is empty, agents run without them.
	ToolsURL string
	Log      zerolog.Logger

	credentials credentials
}

// A Launch asks for one agent process.
type Launch struct {
	Resolved
	Expert  *gitops.Snapshot
	Session turn.SessionID
	Thread  string // which of the Session's conversations with its agent it continues
	Resume  string // the ID of an earlier Agent of that Thread

	// Task is empty for the Session's own agent.
	Task     turn.TaskID
	Depth    int
	Author   bool // it is the author child
	Isolated bool // it works in a copy of the Session's workspace
	// KeepFolder has the Task's folder outlast it, under its id, as a Session's does.
	KeepFolder bool
	// Inputs are put in a Task's empty workspace.
	Inputs skills.Files
	// Attachments are those of the Session's that a Task may read.
	Attachments []string
}

// MaxDepth is how many Tasks deep a delegation may go.
const MaxDepth = 2

func (r Launch) info() *turn.AgentInfo {
	info := &turn.AgentInfo{
		Task: r.Task, Depth: r.Depth, Author: r.Author, Worker: r.Placement.Worker, Permission: r.Effective(), Labels: r.Expert.Labels,
		Scripts: r.Scripts, MCPServers: r.MCPServers, Confined: r.Placement.Confined, SendsFiles: !r.Author && maySendFiles(r.Rights),
	}
	if r.Depth < MaxDepth && !r.Author {
		info.Delegates, info.Revision = r.Delegates, r.Expert.Revision
	}
	return info
}

// needsTools reports whether any of amux's tools is of use to the agent.
func needsTools(info *turn.AgentInfo) bool {
	return info.Task == "" || info.Author || len(info.Delegates) > 0 || info.Scripts > skills.NoScripts || info.SendsFiles ||
		len(info.MCPServers) > 0
}

// An Agent is a running process that holds a credential.
type Agent struct {
	*agent.Conn
	// ServerProblems says which tools of its MCP servers it was started without.
	ServerProblems []turn.ServerProblem

	expert   *gitops.Snapshot
	resolved Resolved
	thread   string
	info     *turn.AgentInfo
	starter  *Starter
	token    string
}

// Start launches an agent. Its credential has authority only during Ask.
func (s *Starter) Start(ctx context.Context, launch Launch) (*Agent, error) {
	spec, err := launch.spec()
	if err != nil {
		return nil, err
	}
	info := launch.info()
	info.Launch = uuid.NewString()
	problems := s.Servers.Discover(ctx, info.MCPServers)
	for _, problem := range problems {
		if problem.Failure != "" {
			spec.Instructions += fmt.Sprintf("\n\nThe MCP server %s is unavailable. If you need its tools, say so.\n", problem.Server)
		}
	}
	token := s.credentials.issue(turn.Caller{Session: launch.Session, Agent: info})
	if needsTools(info) && s.ToolsURL != "" {
		spec.Tools = &agent.Tools{URL: s.ToolsURL, Token: token}
	}
	conn, err := agent.Start(ctx, s.Launcher, spec, s.Log.With().Str("session", spec.Session).Logger())
	if err != nil {
		s.credentials.revoke(token)
		return nil, err
	}
	a := &Agent{
		Conn: conn, ServerProblems: problems, expert: launch.Expert, resolved: launch.Resolved, thread: launch.Thread,
		info: info, starter: s, token: token,
	}
	s.credentials.with(token, func(c *credential) { c.agent = a })
	return a, nil
}

// Serves reports whether the agent can take a turn of a thread as resolved. If not, it has to be
// launched again, for example for a member, or without a right that has been revoked.
func (a *Agent) Serves(thread string, resolved Resolved) bool {
	return a.Alive() && a.thread == thread && a.resolved.Equal(resolved.Rights) && a.resolved.Workspace == resolved.Workspace &&
		a.resolved.Member == resolved.Member &&
		a.resolved.Placement.Worker == resolved.Placement.Worker && maps.Equal(a.resolved.Settings, resolved.Settings)
}

// Ask runs one turn, during which the agent's tool calls have the caller's authority.
func (a *Agent) Ask(ctx context.Context, caller turn.Caller, prompt agent.Prompt, on func(agent.Update)) (agent.Answer, error) {
	if err := a.starter.checkBudget(ctx, caller); err != nil { // again, as it may have waited behind their other turns
		return agent.Answer{}, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	life, end := caller.Within(ctx)
	defer end()
	asker, check := caller, a.guardPermission(life, caller, stop)
	caller.Life, caller.Agent = life, a.info
	a.starter.credentials.with(a.token, func(c *credential) { c.caller, c.asker, c.checkPermission = caller, asker, check })
	answer, err := a.Conn.Ask(ctx, prompt, deliveringFiles(ctx, caller.Outlet, on))
	a.count(ctx, caller, answer)
	return answer, err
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

// RunScript runs a script of the caller's own expert, where its agent is. The
// script ends with the turn, and gets the secrets that this turn may have.
func (s *Starter) RunScript(ctx context.Context, caller turn.Caller, request tools.Script) (tools.ScriptResult, error) {
	if err := caller.Live(); err != nil {
		return tools.ScriptResult{}, err
	}
	running := s.credentials.inTurn()
	at := slices.IndexFunc(running, func(c credential) bool {
		return caller.Agent != nil && c.agent.info.Launch == caller.Agent.Launch
	})
	if at < 0 {
		return tools.ScriptResult{}, tools.ErrNoScripts
	}
	ctx, cancel := caller.Within(ctx)
	defer cancel()
	rights, err := running[at].agent.rightsNow(ctx, running[at].asker)
	if err != nil {
		return tools.ScriptResult{}, err
	} else if rights.Scripts == skills.NoScripts {
		return tools.ScriptResult{}, tools.ErrNoScripts
	}
	return running[at].agent.RunScript(ctx, tools.ScriptCall{Script: request, Rights: rights, OwnerAccess: caller.HasOwnerAccess()})
}
