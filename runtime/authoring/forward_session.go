package authoring

import (
	"context"
	"time"

	"amux/gitops"
	"amux/runtime/consent"
	"amux/runtime/turn"
)

// These methods were released on the Editor, for a program that runs Sessions without a
// hub. For a Session that is not open they return nothing, and its calls are refused.

// Open loads what a stored Session has been shown. Call it first, while holding the Session's lock.
//
// Deprecated: A hub.Hub does this for its Sessions.
func (e *Editor) Open(ctx context.Context, session turn.SessionID) error {
	_, err := e.core.Sessions.Open(ctx, session)
	return err
}

// Release drops the patches that are held for a Session.
//
// Deprecated: A hub.Hub does this for its Sessions.
func (e *Editor) Release(session turn.SessionID) {
	e.core.Sessions.Close(session)
}

// Bind ties a message that has just arrived to what the Session is showing.
//
// Deprecated: A hub.Hub does this for its Sessions.
func (e *Editor) Bind(session turn.SessionID, m turn.Message) consent.Binding {
	if s, err := e.core.Sessions.Find(session); err == nil {
		return s.State().Bind(m)
	}
	return consent.State{}.Bind(m)
}

// Shown returns the preview that awaits the Session's owner, if it is Delivered.
//
// Deprecated: A hub.Hub does this for its Sessions.
func (e *Editor) Shown(session turn.SessionID) consent.Shown {
	if s, err := e.core.Sessions.Find(session); err == nil {
		return s.State().Shown
	}
	return consent.Shown{}
}

// News returns, once, what became of previews without the agent's knowledge.
//
// Deprecated: A hub.Hub does this for its Sessions.
func (e *Editor) News(session turn.SessionID) []string {
	if s, err := e.core.Sessions.Find(session); err == nil {
		return s.TakeNotes()
	}
	return nil
}

// Confirming reports whether a message confirms a preview that is PublishShown's to publish.
//
// Deprecated: A hub.Hub does this for its Sessions.
func (e *Editor) Confirming(session turn.SessionID, binding consent.Binding) bool {
	if s, err := e.core.Sessions.Find(session); err == nil {
		return s.PublishesItself(binding)
	}
	return false
}

// Begin opens a turn for authoring. End must follow.
//
// Deprecated: A hub.Hub does this for its Sessions.
func (e *Editor) Begin(caller turn.Caller, binding consent.Binding) {
	if s, err := e.core.Sessions.Find(caller.Session); err == nil {
		s.BeginTurn(caller.Turn, binding)
	}
}

// End closes a turn whose Life is over, and posts what it published and previewed.
//
// Deprecated: A hub.Hub does this for its Sessions.
func (e *Editor) End(ctx context.Context, caller turn.Caller, normally bool) error {
	if s, err := e.core.Sessions.Find(caller.Session); err == nil {
		return s.EndTurn(ctx, caller.Outlet, normally)
	}
	return nil
}

// Admit refuses to let the caller run an expert that it may not see.
//
// Deprecated: A hub.Hub does this for its Sessions.
func (e *Editor) Admit(ctx context.Context, caller turn.Caller, expert *gitops.Snapshot) error {
	return e.core.Sessions.Admit(ctx, caller, expert)
}

// Candidate returns the Session's candidate, if it has one and the caller holds the grant.
//
// Deprecated: A hub.Hub does this for its Sessions.
func (e *Editor) Candidate(caller turn.Caller) *Candidate {
	return e.core.Sessions.Candidate(caller)
}

// Conclude ends a candidate whose comparison is over, and stores its verdict.
//
// Deprecated: A hub.Hub does this for its Sessions.
func (e *Editor) Conclude(ctx context.Context, session turn.SessionID, compared *Candidate, verdict turn.Verdict) error {
	return e.core.Sessions.Conclude(ctx, session, compared, verdict)
}

// Reap frees the candidates that have expired.
//
// Deprecated: A hub.Hub does this for its Sessions.
func (e *Editor) Reap(now time.Time) {
	e.core.Sessions.ExpireCandidates(now)
}
