package main

import (
	"fmt"

	"amux/runtime/agent"
	"amux/runtime/sandbox"
	"amux/skills"
)

// checkSandbox only warns, since a home whose experts just read and talk needs no sandbox.
func (d *doctor) checkSandbox(r report) {
	const topic = "sandbox"
	box := sandbox.Sandbox{Home: d.path, Config: d.config.Sandbox}
	switch enforced, err := box.Enforces(); {
	case err == nil:
		r.Pass(topic, "%s", enforced)
	case box.Config.IsRequired():
		r.Warn(topic, fmt.Errorf("scripts, the built-in shell and agents with sandbox: true are refused, because %w", err))
	default:
		r.Warn(topic, fmt.Errorf("sandbox.required is false, so scripts and shells can reach amux's home and its secrets: %w", err))
	}
	for _, path := range box.Missing() {
		r.Warn(topic, fmt.Errorf("%s does not exist, so nothing is granted there; create it, or correct config.yaml", path))
	}
}

// reportUnconfined warns of an agent whose shell is outside the sandbox.
func reportUnconfined(r report, entry agent.Config) {
	const exposed = "it can read amux's keys and secrets, and change the library; give it sandbox: true in config.yaml"
	switch {
	case entry.Sandboxed():
	case entry.Preset != "":
		r.Warn("sandbox", fmt.Errorf("it has none, so for an expert with full permission %s", exposed))
	case entry.Command != nil && (entry.Permission == nil || *entry.Permission == skills.Full):
		r.Warn("sandbox", fmt.Errorf("it has full permission and no sandbox, so %s", exposed))
	}
}
