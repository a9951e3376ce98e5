package main

import (
	"context"
	"sync"

	"amux/runtime/agent"
	"amux/runtime/authoring"
	"amux/skills"
)

// deployment tells the compatibility check what the config relies on.
func (h *home) deployment() authoring.Deployment {
	launcher := sync.OnceValues(h.localLauncher)
	var bots []authoring.Bot
	for _, link := range h.config.Bots.Links() {
		bots = append(bots, authoring.Bot{Name: link.Bot, Expert: link.Expert, Remote: link.Worker != ""})
	}
	var models []string
	for _, entry := range h.config.Agents {
		models = append(models, entry.Models...)
	}
	return authoring.Deployment{Bots: bots, Models: models, CanRun: func(ctx context.Context, profile skills.Profile) bool {
		local, err := launcher()
		if err != nil {
			return false
		}
		placement, err := local.Place(ctx, agent.Want{Agent: profile.Agent})
		if err == nil {
			_, err = placement.Model(profile.Models, "")
		}
		return err == nil
	}}
}
