package authoring

import (
	"context"

	"amux/runtime/turn"
)

// Cleanup ends the evaluation candidate of a receipt, and reports whether it had
// one. The receipt stays valid.
func (e *Editor) Cleanup(ctx context.Context, caller turn.Caller, token string) (bool, error) {
	return within(ctx, e, caller, func(context.Context, *round) (bool, error) {
		_, err := e.verify(caller, token)
		return false, err
	})
}
