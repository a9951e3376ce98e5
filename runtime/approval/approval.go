// Package approval obtains the owner's consent. For each Session it holds the
// previews that were made, records which one was shown, and makes the one check
// that a message confirms it. Test plans and their candidates are approved here too.
package approval

import (
	"context"
	"sync"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/consent"
	"amux/runtime/experts"
	"amux/runtime/turn"
)

// Sessions holds the Sessions that are open in this process.
type Sessions struct {
	pipeline *change.Pipeline
	started  time.Time

	mu   sync.Mutex
	open map[turn.SessionID]*Session
}

// NewSessions returns Sessions with none open.
func NewSessions(p *change.Pipeline) *Sessions {
	return &Sessions{pipeline: p, started: time.Now(), open: map[turn.SessionID]*Session{}}
}

// Open loads what a stored Session has been shown. The caller must hold the
// Session's file lock until it calls Close.
func (ss *Sessions) Open(ctx context.Context, id turn.SessionID) (*Session, error) {
	stored, err := ss.pipeline.Store.Sessions().Consent(ctx, id)
	if err != nil {
		return nil, err
	}
	s := &Session{id: id, store: ss.pipeline.Store, consent: stored.Loaded(ss.started)}
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.open[id] = s
	return s, nil
}

// Close drops the patches that are held for a Session.
func (ss *Sessions) Close(id turn.SessionID) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	delete(ss.open, id)
}

// Find returns an open Session, and refuses if it is not open.
func (ss *Sessions) Find(id turn.SessionID) (*Session, error) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if s, ok := ss.open[id]; ok {
		return s, nil
	}
	return nil, errTurnEnded
}

var errTurnEnded = refusal.New(refusal.NotAuthorized, "That turn has ended. Wait for the owner's next message.")

// WithGrant runs work if the caller holds the grant, and cancels it when the grant
// ends. Every call that reads or changes the library for a Session goes through it.
func WithGrant[T any](
	ctx context.Context, ss *Sessions, caller turn.Caller, work func(context.Context, *Call) (T, error),
) (T, error) {
	var nothing T
	if err := caller.Authorize(); err != nil {
		return nothing, err
	}
	s, err := ss.Find(caller.Session)
	if err != nil {
		return nothing, err
	}
	t := s.join(caller.Turn)
	if t == nil {
		return nothing, errTurnEnded
	}
	defer t.calls.Done()
	ctx, cancel := caller.Within(ctx)
	defer cancel()
	result, err := work(ctx, &Call{
		caller: caller, pipeline: ss.pipeline, session: s, turn: t, receipts: receipts{ss.pipeline.Key, s},
		drafts: drafts{ss.pipeline.Store.Drafts(), ss.pipeline.Library, caller.Session},
	})
	if err != nil && caller.Live() != nil {
		return nothing, caller.Live()
	}
	return result, err
}

// Do runs work that has no result under the caller's grant, as WithGrant describes.
func (ss *Sessions) Do(ctx context.Context, caller turn.Caller, work func(context.Context, *Call) error) error {
	_, err := WithGrant(ctx, ss, caller, func(ctx context.Context, call *Call) (struct{}, error) {
		return struct{}{}, work(ctx, call)
	})
	return err
}

// Admit refuses to let the caller run an expert that it may not see. Otherwise it
// records, for the rest of the Session's life, that the Session has read the expert.
func (ss *Sessions) Admit(ctx context.Context, caller turn.Caller, expert *gitops.Snapshot) error {
	labels, err := experts.MayRun(ctx, ss.pipeline.Library, caller, expert)
	if err != nil || caller.Session == "" { // a command-line run has no Session
		return err
	}
	s, err := ss.Find(caller.Session)
	if err != nil {
		return err
	}
	read := s.State().Read
	if caller.Task() == "" && caller.MaySee(read) != nil {
		remedy := "Ask an owner to begin another."
		if caller.IsOwner() {
			remedy = "Send /new."
		}
		return refusal.New(refusal.NotAuthorized,
			"This Session has read something confidential, so it answers only an owner, in private. %s", remedy)
	}
	if read.Covers(labels) {
		return nil
	}
	return s.save(ctx, func(state *consent.State) { state.Read = state.Read.With(labels) })
}

// ExpireCandidates frees the candidates whose time is over.
func (ss *Sessions) ExpireCandidates(now time.Time) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	for _, s := range ss.open {
		s.liveCandidate(now)
	}
}
