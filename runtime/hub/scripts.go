package hub

import (
	"context"

	"amux/runtime/script"
	"amux/runtime/turn"
)

// RunScript runs a script of the caller's own expert, on the machine where its agent is.
func (h *Hub) RunScript(ctx context.Context, caller turn.Caller, request script.Request) (script.Result, error) {
	return h.starter.RunScript(ctx, caller, request)
}
