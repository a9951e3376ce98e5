package launch

import (
	"context"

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
	conn := s.credentials.connOf(caller.Agent)
	if conn == nil || caller.Agent.Scripts == skills.NoScripts {
		return script.Result{}, script.ErrNotAllowed
	}
	ctx, cancel := caller.Within(ctx)
	defer cancel()
	return conn.RunScript(ctx, script.Call{Request: request, OwnerAccess: caller.HasOwnerAccess()})
}
