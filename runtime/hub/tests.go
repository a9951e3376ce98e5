package hub

import (
	"context"

	"amux/runtime/turn"
)

// AnswerOwner is Answer, for a message that only an owner may send.
func (t *Turn) AnswerOwner(ctx context.Context) error {
	if err := t.caller.Authorize(); err != nil {
		return err
	}
	return t.Answer(ctx)
}

// testPending applies authoring.always_test. If the test cannot run, the preview is still shown, as untested.
func (t *Turn) testPending(ctx context.Context) {
	if err := t.hub.options.BeforePreview(ctx, t.caller); err != nil && ctx.Err() == nil {
		t.post(ctx, turn.Failure{Err: err})
	}
}
