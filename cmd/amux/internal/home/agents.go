package home

import (
	"context"
	"fmt"
	"slices"

	"amux/bridge"
	"amux/mcp"
	"amux/runtime/agent"
	"amux/runtime/agent/builtin"
	"amux/runtime/approval"
	"amux/runtime/cluster"
	"amux/runtime/eval"
	"amux/runtime/hub"
	"amux/runtime/sandbox"
	"amux/runtime/task"
	"amux/runtime/team"
	"amux/runtime/tools"
)

// LocalLauncher starts this home's agents on this machine.
func (h *Home) LocalLauncher() (*agent.Local, error) {
	local, err := agent.NewLocal(h.LocalOptions(h.Config.Agents, h.Config.DefaultAgent))
	if err == nil {
		h.OnClose(local.Close)
	}
	return local, err
}

// LocalOptions returns the options that start these agents on this machine.
func (h *Home) LocalOptions(agents map[string]agent.Config, defaultAgent string) agent.LocalOptions {
	return agent.LocalOptions{
		Home: h.Path, Agents: agents, Default: defaultAgent, Log: h.Log,
		Secrets: h.Config.SecretVariables(), ScriptSecrets: h.Config.Secrets, Sandbox: h.Config.Sandbox,
	}
}

// StartHub wires the runtime to its agents and tools.
func (l *Library) StartHub(ctx context.Context) (*bridge.Services, error) {
	local, err := l.LocalLauncher()
	if err != nil {
		return nil, err
	}
	pool := hub.NewPool(l.Config.MaxAgents)
	launcher := cluster.New(ctx, cluster.Options{
		Roster: l.Roster(), Local: local, Version: l.Version, StopIdlest: pool.StopIdlest, Log: l.Log,
	})
	l.OnClose(launcher.Close)
	servers := tools.NewProxy(tools.ProxyOptions{
		Servers: l.Config.MCPServers, Sandbox: sandbox.Sandbox{Home: l.Path, Config: l.Config.Sandbox},
		Reserved: slices.Concat(mcp.ToolNames(), builtin.ToolNames()), Version: l.Version, Log: l.Log,
	})
	l.OnClose(servers.Close)
	approvals := approval.NewSessions(l.Pipeline)
	starter := &task.Starter{
		Launcher: launcher, Library: l.Git, Sessions: approvals, Settings: l.Settings, Usage: new(l.Store.Usage()),
		CheckBudget: team.Budget{Store: l.Store, DailyTokens: l.Config.MemberDailyTokens}.Check,
		Servers:     servers, Log: l.Log,
	}
	executor := task.NewExecutor(starter, l.Config.MaxTasks)
	tasks := task.NewRunner(task.Options{
		Catalog: l.Catalog, Pipeline: l.Pipeline, Approvals: approvals, Store: l.Store, Starter: starter, Executor: executor, Log: l.Log,
	})
	evaluator := &eval.Evaluator{
		Library: l.Git, Pipeline: l.Pipeline, Approvals: approvals, Starter: starter, Executor: executor, Tasks: tasks, Log: l.Log,
	}
	if endpoint, err := mcp.Listen(); err != nil {
		l.Log.Warn().Err(err).Msg("amux cannot serve its tools, so agents can chat but not author")
	} else {
		starter.ToolsURL = endpoint.URL()
		l.Background(ctx, func(ctx context.Context) error {
			return endpoint.Serve(ctx, l.Version, mcp.Runtime{
				Starter: starter, Catalog: l.Catalog, Approvals: approvals, Tasks: tasks, Evaluator: evaluator, Log: l.Log,
			})
		})
	}
	sessions, err := hub.New(hub.Options{
		Home: l.Path, Library: l.Git, Store: l.Store, Approvals: approvals, Starter: starter, Tasks: tasks,
		BeforePreview: evaluator.TestPending, Forget: launcher.Forget, Shelve: launcher.Shelve, Pool: pool,
		ShareConversations: l.Config.ShareConversations,
		Retention:          l.Config.SessionRetention, Refresh: l.Config.SessionRefresh, Log: l.Log,
	})
	if err != nil {
		return nil, err
	}
	l.OnClose(sessions.Close)
	return &bridge.Services{
		Hub: sessions, Catalog: l.Catalog, Settings: l.Settings, Pipeline: l.Pipeline, Remote: l.Remote,
		Evaluator:   evaluator,
		Suggestions: &team.Suggestions{Pipeline: l.Pipeline, Tasks: tasks, Log: l.Log},
		Usage:       l.Usage, Activity: l.Activity,
	}, nil
}

// StartProbe serves amux's tools for the agents of local, with no library behind them.
func (h *Home) StartProbe(ctx context.Context, local *agent.Local) (task.Probe, error) {
	tools, err := mcp.Listen()
	if err != nil {
		return task.Probe{}, fmt.Errorf("amux cannot serve its tools (%w); let it listen on 127.0.0.1", err)
	}
	probe := task.NewProbe(local, tools.URL(), h.Log)
	h.Background(ctx, func(ctx context.Context) error { return tools.ServeProbe(ctx, h.Version, probe) })
	return probe, nil
}
