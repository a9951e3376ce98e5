package main

import (
	"context"
	"errors"
	"maps"
	"slices"

	"amux/cmd/amux/internal/config"
	"amux/runtime/agent"
)

// stageSandboxes gives sandbox: true to each command agent that works in the sandbox,
// where presets are by default. It leaves an entry that has the key, with either value, as it is.
func (s *setup) stageSandboxes(ctx context.Context) {
	agents := s.config.Agents
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		entry := agents[name]
		if s.noCheck || name == modelAgent || entry.Sandbox != nil || entry.Command == nil {
			continue
		}
		say("Trying the agent %s in the sandbox...", name)
		entry.Sandbox = new(true)
		if err := s.tryAgent(ctx, name, entry); err != nil {
			s.note("The agent %s stays outside the sandbox, where it did not work: %s.", name, trialError(err))
			continue
		}
		s.edits = append(s.edits, config.Edit{Path: []string{"agents", name, "sandbox"}, Value: true})
		s.note("The agent %s now runs in the sandbox, which hides your home from it; agents.%[1]s.sandbox: false undoes that.", name)
	}
}

func (s *setup) tryAgent(ctx context.Context, name string, entry agent.Config) error {
	agents := map[string]agent.Config{}
	maps.Copy(agents, s.config.Agents) // so that the others' keys are withheld, as they will be
	agents[name] = entry
	local, err := agent.NewLocal(s.localOptions(agents, name))
	if err != nil {
		return err
	}
	defer local.Close()
	probe, err := s.startProbe(ctx, local)
	if err != nil {
		return err
	}
	trial, err := probe.Try(ctx, name)
	if err == nil && !trial.ReachedTools {
		return errors.New("it never connected to amux's tools")
	}
	return err
}
