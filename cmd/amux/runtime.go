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
	"amux/runtime/cluster"
	"amux/runtime/hub"
	"amux/runtime/sandbox"
	"amux/runtime/toolproxy"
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
func (h *home) startHub(ctx context.Context) (*hub.Hub, error) {
	local, err := h.localLauncher()
	if err != nil {
		return nil, err
	}
	pool := hub.NewPool(h.config.MaxAgents)
	launcher := cluster.New(ctx, cluster.Options{
		Roster: h.roster(), Local: local, Version: version, StopIdlest: pool.StopIdlest, Log: h.log,
	})
	h.onClose(launcher.Close)
	servers := toolproxy.New(toolproxy.Options{
		Servers: h.config.MCPServers, Sandbox: sandbox.Sandbox{Home: h.path, Config: h.config.Sandbox},
		Reserved: slices.Concat(mcp.ToolNames(), builtin.ToolNames()), Version: version, Log: h.log,
	})
	h.onClose(servers.Close)
	options := hub.Options{
		Home: h.path, Library: h.library, Store: h.store, Editor: h.editor,
		Launcher: launcher, Forget: launcher.Forget, Shelve: launcher.Shelve, Pool: pool, MaxTasks: h.config.MaxTasks,
		Servers: servers, Retention: h.config.SessionRetention, Refresh: h.config.SessionRefresh, Log: h.log,
	}
	tools, err := mcp.Listen()
	if err != nil {
		h.log.Warn().Err(err).Msg("amux cannot serve its tools, so agents can chat but not author")
	} else {
		options.ToolsURL = tools.URL()
	}
	sessions, err := hub.New(options)
	if err != nil {
		return nil, err
	}
	if options.ToolsURL != "" {
		h.background(ctx, func(ctx context.Context) error {
			return tools.Serve(ctx, version, mcp.Runtime{Hub: sessions, Editor: h.editor})
		})
	}
	h.onClose(sessions.Close)
	return sessions, nil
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
