package main

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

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

// localLauncher starts this home's agents on this machine.
func (h *home) localLauncher() (*agent.Local, error) {
	local, err := agent.NewLocal(h.localOptions(h.config.Agents, h.config.DefaultAgent))
	if err == nil {
		h.onClose(local.Close)
	}
	return local, err
}

func (h *home) localOptions(agents map[string]agent.Config, defaultAgent string) agent.LocalOptions {
	return agent.LocalOptions{
		Home: h.path, Agents: agents, Default: defaultAgent, Log: h.log,
		Secrets: h.config.SecretVariables(), ScriptSecrets: h.config.Secrets, Sandbox: h.config.Sandbox,
	}
}

// startHub wires the runtime to its agents and tools. The library must be open.
func (h *home) startHub(ctx context.Context) (*bridge.Services, error) {
	local, err := h.localLauncher()
	if err != nil {
		return nil, err
	}
	pool := hub.NewPool(h.config.MaxAgents)
	launcher := cluster.New(ctx, cluster.Options{
		Roster: h.roster(), Local: local, Version: version, StopIdlest: pool.StopIdlest, Log: h.log,
	})
	h.onClose(launcher.Close)
	servers := tools.NewProxy(tools.ProxyOptions{
		Servers: h.config.MCPServers, Sandbox: sandbox.Sandbox{Home: h.path, Config: h.config.Sandbox},
		Reserved: slices.Concat(mcp.ToolNames(), builtin.ToolNames()), Version: version, Log: h.log,
	})
	h.onClose(servers.Close)
	approvals := approval.NewSessions(h.pipeline)
	starter := &task.Starter{
		Launcher: launcher, Library: h.library, Sessions: approvals, Settings: h.settings, Usage: new(h.store.Usage()), Servers: servers, Log: h.log,
	}
	executor := task.NewExecutor(starter, h.config.MaxTasks)
	tasks := task.NewRunner(task.Options{
		Catalog: h.catalog, Pipeline: h.pipeline, Approvals: approvals, Store: h.store, Starter: starter, Executor: executor, Log: h.log,
	})
	evaluator := &eval.Evaluator{
		Library: h.library, Pipeline: h.pipeline, Approvals: approvals, Starter: starter, Executor: executor, Tasks: tasks, Log: h.log,
	}
	tester, improver := &eval.Tester{Evaluator: evaluator}, &eval.Improver{Evaluator: evaluator}
	if endpoint, err := mcp.Listen(); err != nil {
		h.log.Warn().Err(err).Msg("amux cannot serve its tools, so agents can chat but not author")
	} else {
		starter.ToolsURL = endpoint.URL()
		h.background(ctx, func(ctx context.Context) error {
			return endpoint.Serve(ctx, version, mcp.Runtime{
				Starter: starter, Catalog: h.catalog, Approvals: approvals, Tasks: tasks, Evaluator: evaluator, Log: h.log,
			})
		})
	}
	sessions, err := hub.New(hub.Options{
		Home: h.path, Library: h.library, Store: h.store, Approvals: approvals, Starter: starter, Tasks: tasks,
		BeforePreview: evaluator.TestPending, Forget: launcher.Forget, Shelve: launcher.Shelve, Pool: pool,
		Retention: h.config.SessionRetention, Refresh: h.config.SessionRefresh, Log: h.log,
	})
	if err != nil {
		return nil, err
	}
	h.onClose(sessions.Close)
	return &bridge.Services{
		Hub: sessions, Catalog: h.catalog, Settings: h.settings, Remote: h.remote, Tester: tester, Improver: improver,
		Suggestions: &team.Suggestions{Pipeline: h.pipeline, Tasks: tasks, Log: h.log}, Usage: team.Usage{Catalog: h.catalog, Store: h.store},
	}, nil
}

// background runs work until the home closes, which waits for it.
func (h *home) background(ctx context.Context, work func(context.Context) error) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running errgroup.Group
	running.Go(func() error { return work(ctx) })
	h.onClose(func() error {
		stop()
		return running.Wait()
	})
}

// locale is the language that amux speaks until it is written to.
func locale() bridge.Language {
	if strings.HasPrefix(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_MESSAGES"), os.Getenv("LANG")), "zh") {
		return bridge.Chinese
	}
	return bridge.English
}
