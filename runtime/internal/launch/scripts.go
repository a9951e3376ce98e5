package launch

import (
	"context"
	"slices"

	"amux/runtime/script"
	"amux/runtime/turn"
	"amux/skills"
)

// RunScript runs a script of the caller's own expert, where its agent is. The
// script ends with the turn, and gets the secrets that this turn may have.
func (s *Starter) RunScript(ctx context.Context, caller turn.Caller, request script.Request) (script.Result, error) {
	if err := caller.Live(); err != nil {
		return script.Result{}, err
	}
	running := s.credentials.inTurn()
	at := slices.IndexFunc(running, func(c credential) bool { return caller.Agent != nil && c.agent.info.Launch == caller.Agent.Launch })
	if at < 0 {
		return script.Result{}, script.ErrNotAllowed
	}
	ctx, cancel := caller.Within(ctx)
	defer cancel()
	rights, err := running[at].agent.rightsNow(ctx, running[at].asker)
	if err != nil {
		return script.Result{}, err
	} else if rights.Scripts == skills.NoScripts {
		return script.Result{}, script.ErrNotAllowed
	}
	return running[at].agent.RunScript(ctx, script.Call{Request: request, Rights: rights, OwnerAccess: caller.HasOwnerAccess()})
}
