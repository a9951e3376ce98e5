package task

import (
	"context"
	"slices"

	"amux/runtime/tools"
	"amux/runtime/turn"
	"amux/skills"
)

// RunScript runs a script of the caller's own expert, where its agent is. The
// script ends with the turn, and gets the secrets that this turn may have.
func (s *Starter) RunScript(ctx context.Context, caller turn.Caller, request tools.Script) (tools.ScriptResult, error) {
	if err := caller.Live(); err != nil {
		return tools.ScriptResult{}, err
	}
	running := s.credentials.inTurn()
	at := slices.IndexFunc(running, func(c credential) bool { return caller.Agent != nil && c.agent.info.Launch == caller.Agent.Launch })
	if at < 0 {
		return tools.ScriptResult{}, tools.ErrNoScripts
	}
	ctx, cancel := caller.Within(ctx)
	defer cancel()
	rights, err := running[at].agent.rightsNow(ctx, running[at].asker)
	if err != nil {
		return tools.ScriptResult{}, err
	} else if rights.Scripts == skills.NoScripts {
		return tools.ScriptResult{}, tools.ErrNoScripts
	}
	return running[at].agent.RunScript(ctx, tools.ScriptCall{Script: request, Rights: rights, OwnerAccess: caller.HasOwnerAccess()})
}
