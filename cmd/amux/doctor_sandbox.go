package main

import (
	"fmt"

	"amux/runtime/agent"
	"amux/runtime/sandbox"
	"amux/skills"
)

// checkSandbox only warns, since experts that just read and talk on the built-in agent need no sandbox.
func (d *doctor) checkSandbox(r report) {
	const topic = "sandbox"
	box := sandbox.Sandbox{Home: d.path, Config: d.config.Sandbox}
	switch enforced, err := box.Enforces(); {
	case err == nil:
		r.Pass(topic, "%s", enforced)
	case box.Config.IsRequired():
		r.Warn(topic, fmt.Errorf("scripts, the built-in shell, commands with sandbox: true and presets without sandbox: false are refused, because %w", err))
	default:
		r.Warn(topic, fmt.Errorf("sandbox.required is false, so scripts, shells and presets can reach amux's home and its secrets: %w", err))
	}
	for _, path := range box.Missing() {
		r.Warn(topic, fmt.Errorf("%s does not exist, so nothing is granted there; create it, or correct config.yaml", path))
	}
}

// reportUnconfined warns of a preset or a command that runs outside the sandbox.
func (d *doctor) reportUnconfined(r report, entry agent.Config) {
	const (
		members = "amux cannot keep a member's turn from the workspace's .env files and .git"
		keys    = "it can read amux's keys and secrets, and change the library"
	)
	remedy := "give it sandbox: true in config.yaml"
	switch _, err := (sandbox.Sandbox{Home: d.path, Config: d.config.Sandbox}).Enforces(); {
	case entry.Preset == "" && entry.Command == nil, entry.Sandboxed() && err == nil:
		return
	case entry.Sandboxed():
		remedy = "mend the sandbox, and remove sandbox.required from config.yaml"
	case entry.Preset != "":
		remedy = "remove its sandbox: false from config.yaml"
	}
	switch {
	case entry.Preset != "":
		r.Warn("sandbox", fmt.Errorf("it has none, so %s, and for an expert with full permission %s; %s", members, keys, remedy))
	case entry.Permission == nil || *entry.Permission == skills.Full:
		r.Warn("sandbox", fmt.Errorf("it has full permission and no sandbox, so %s, and %s; %s", keys, members, remedy))
	default:
		r.Warn("sandbox", fmt.Errorf("it has none, so %s; %s", members, remedy))
	}
}
