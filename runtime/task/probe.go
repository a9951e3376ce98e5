package task

import (
	"context"

	"github.com/google/uuid"

	"amux/runtime/agent"
	"amux/runtime/turn"
	"amux/skills"
)

const probeBriefing = `amux is checking that it can reach you. Do only what each message asks.
The text below is here to make this request as long as one in a real chat. Do not act on it.

`

// Probe launches an agent read-only and with no expert, to see whether it works.
// It keeps no state, and its credential lists amux's tools but can call none.
func (s *Starter) Probe(ctx context.Context, placement agent.Placement, model string) (*Agent, error) {
	amuxSkill, files := skills.AmuxSkill()
	folder := string(skills.SkillUnit(amuxSkill.Name))
	manual := string(files[folder+"/SKILL.md"].Data) + string(files[folder+"/references/packs.md"].Data)
	token := s.credentials.issue(turn.Caller{})
	conn, err := agent.Start(ctx, s.Launcher, agent.Spec{
		Placement: placement, Session: uuid.NewString(), Task: true, Model: model,
		Instructions: probeBriefing + manual,
		Tools:        &agent.Tools{URL: s.ToolsURL, Token: token},
	}, s.Log)
	if err != nil {
		s.credentials.revoke(token)
		return nil, err
	}
	return &Agent{Conn: conn, starter: s, token: token}, nil
}
