package turn

import (
	"context"

	"amux/gitops/refusal"
	"amux/skills"
)

// A SessionID names a Session for as long as it exists, across restarts.
type SessionID string

// An ID names one turn.
type ID string

// A Caller is whoever makes a call, and the turn that they make it in. The hub
// builds it from what it holds in memory; no part of it comes from a request.
// The zero Caller may do nothing.
type Caller struct {
	Session      SessionID
	Turn         ID
	Sender       Sender
	Conversation Conversation
	Outlet       Outlet
	// Expert is what the caller's Session runs.
	Expert skills.Ref
	// Life ends when the turn ends, fails or is interrupted. It is nil between turns.
	Life context.Context
}

// Live refuses a call that is made outside a turn.
func (c Caller) Live() error {
	if c.Life == nil || c.Life.Err() != nil {
		return refusal.New(refusal.NotAuthorized, "No turn is running, so this call has no authority. Wait for the next message.")
	}
	return nil
}

// Authorize refuses any call but one that holds the grant: made in an owner's
// turn, while that turn lasts.
func (c Caller) Authorize() error {
	if err := c.Live(); err != nil {
		return err
	}
	if c.Sender.Role != Owner {
		return refusal.New(refusal.NotAuthorized, "Only an owner may do this, and this message is not from one. Ask an owner.")
	}
	return nil
}

// Within returns a context that ends with ctx or with the turn, whichever is
// first. The caller must be Live.
func (c Caller) Within(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(c.Life, cancel)
	return ctx, func() { stop(); cancel() }
}
