package launch

import (
	"context"

	"github.com/google/uuid"

	"amux/runtime/agent"
	"amux/runtime/turn"
)

// Probe launches an agent read-only and with no expert, to see whether it works.
// It keeps no state, and its credential lists amux's tools but can call none.
func (s *Starter) Probe(ctx context.Context, placement agent.Placement, model string) (*Agent, error) {
	token := s.credentials.issue(turn.Caller{})
	conn, err := agent.Start(ctx, s.Launcher, agent.Spec{
		Placement: placement, Session: uuid.NewString(), Task: true, Model: model,
		Instructions: "amux is checking that it can reach you. Use no tool.",
		Tools:        &agent.Tools{URL: s.ToolsURL, Token: token},
	}, s.Log)
	if err != nil {
		s.credentials.revoke(token)
		return nil, err
	}
	return &Agent{Conn: conn, starter: s, token: token}, nil
}
