package approval

import (
	"context"

	"amux/runtime/turn"
)

// Waiting is what awaits the owner's answer in a Session, for a chat that keeps that on the screen.
type Waiting struct {
	// ID names the shown preview. It is empty if none waits.
	ID turn.PreviewID
	// Preview is that one, with the warnings that its saved tests earn now. It is nil if its patch is no longer held.
	Preview *turn.Preview
	// Typed says that it holds a draft, and Testable that it can be raced against its old version.
	Typed, Testable bool
	// Plan names the test plan that waits, if one does.
	Plan turn.PreviewID
}

// Waiting changes nothing, and posts nothing. With an error, the Preview has the warnings that it was shown with.
func (c *Call) Waiting(ctx context.Context) (w Waiting, _ error) {
	state := c.session.State()
	if state.Plan.Waiting() {
		w.Plan = state.Plan.ID
	}
	if !state.Shown.Delivered() {
		return w, nil
	}
	w.ID, w.Typed = state.Shown.ID, state.Shown.Typed
	r := c.session.find(w.ID)
	if r == nil {
		return w, nil
	}
	w.Preview, w.Testable = new(r.post()), r.Raceable() == nil
	retested, err := c.pipeline.Retested(ctx, r.Proposal)
	if err == nil {
		w.Preview.Warnings = retested.Preview.Warnings
	}
	return w, err
}
