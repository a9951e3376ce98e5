//go:build agents

package agent

import (
	"testing"

	"amux/skills"
)

func TestInstalledQwenGetsAQuickCommandsOutput(t *testing.T) {
	s := newStage(t, "qwen")
	s.plant(s.workspace, map[string]string{"notes": "In the workspace.\n"})
	conn := newRig(t, s.config).start(Spec{Permission: skills.Full, Workspace: s.workspace})
	for range 3 {
		contains(t, s.runs(conn, "cat notes"), "In the workspace.", "Exit Code: 0")
	}
	contains(t, s.runs(conn, "trap -p EXIT; cat missing"), "sleep 0.3", "Exit Code: 1")
}
