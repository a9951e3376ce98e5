package authoring

import (
	"context"

	"amux/gitops"
	"amux/runtime/turn"
)

// A Confirm shows a preview to the person at the command line, and reports whether they agreed.
type Confirm func(turn.Preview) (bool, error)

// directly takes a writer through the pipeline for an owner who has no Session.
// It returns no revision if they decline.
func (e *Editor) directly(ctx context.Context, caller turn.Caller, write writer, confirm Confirm) (gitops.Revision, error) {
	if err := caller.Authorize(); err != nil {
		return "", err
	}
	base, err := e.base(ctx)
	if err != nil {
		return "", err
	}
	p, err := e.propose(ctx, caller, base, write, "")
	if err != nil {
		return "", err
	}
	if agreed, err := confirm(p.preview); !agreed || err != nil {
		return "", err
	}
	return e.commit(ctx, caller, p.edit, p.record(), p.preview.ID)
}
