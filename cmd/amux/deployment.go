package main

import (
	"context"
	"sync"

	"amux/runtime/agent"
	"amux/runtime/change"
	"amux/runtime/tools"
	"amux/skills"
)

// deployment tells the compatibility check what the config relies on.
func (h *home) deployment() change.Deployment {
	var bots []change.Bot
	for _, link := range h.config.Bots.Links() {
		bots = append(bots, change.Bot{Name: link.Bot, Expert: link.Expert, Remote: link.Worker != ""})
	}
	var models []string
	for _, entry := range h.config.Agents {
		models = append(models, entry.Models...)
	}
	machine := h.machine()
	return change.Deployment{
		Bots: bots, Mentions: h.config.Mentions(), Models: models, Keys: h.config.Keys(), Needs: machine.OfChange,
		CanRun: func(ctx context.Context, profile skills.Profile) bool { return machine.Run(ctx, profile) == nil },
	}
}

// machine says what the config provides to experts.
func (h *home) machine() tools.Machine {
	launcher := sync.OnceValues(h.localLauncher)
	return tools.Machine{Secrets: h.config.Secrets, Servers: h.config.MCPServers, Run: func(ctx context.Context, profile skills.Profile) error {
		local, err := launcher()
		if err != nil {
			return err
		}
		placement, err := local.Place(ctx, agent.Want{Agent: profile.Agent})
		if err == nil {
			_, err = placement.Model(profile.Models, "")
		}
		return err
	}}
}
