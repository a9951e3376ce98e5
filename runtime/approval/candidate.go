package approval

import (
	"context"
	"sync/atomic"
	"time"

	"amux/gitops"
	"amux/runtime/consent"
	"amux/runtime/turn"
)

// A Candidate is a previewed tree that its Session's owner can run. It is only
// in memory, so it is in no listing and no repository.
type Candidate struct {
	// Changed has the candidate's hidden ref. Baseline is what it is compared
	// with: the target as it is, a fork's source, or the template.
	Baseline, Changed *gitops.Snapshot
	Change            consent.Change
	// Plan is nil unless the owner has confirmed one.
	Plan *ConfirmedPlan

	receipt  turn.PreviewID
	expires  time.Time
	compared atomic.Bool
}

// Claim reports true the first time that it is called: a candidate is compared only once.
func (c *Candidate) Claim() bool { return !c.compared.Swap(true) }

// Candidate returns the candidate of the caller's Session, if it has one and the caller holds the grant.
// A member's text may not spend what the owner allowed.
func (ss *Sessions) Candidate(caller turn.Caller) *Candidate {
	s, err := ss.Find(caller.Session)
	if err != nil || caller.Authorize() != nil || caller.MembersText {
		return nil
	}
	return s.liveCandidate(time.Now())
}

// Conclude ends a candidate whose comparison is over. If there is a verdict, it is
// stored, and goes into the commit should this very change be published.
func (ss *Sessions) Conclude(ctx context.Context, id turn.SessionID, compared *Candidate, verdict turn.Verdict) error {
	if s, err := ss.Find(id); err == nil {
		s.dropCandidate(func(c *Candidate) bool { return c == compared })
	}
	if verdict == "" {
		return nil
	}
	return ss.pipeline.Store.Verdicts().Save(ctx, compared.Change, verdict)
}

// EndCandidate ends the candidate of a receipt, and reports whether it had one. The receipt stays valid.
func (c *Call) EndCandidate(token string) (bool, error) {
	signed, err := c.verify(token)
	if err != nil {
		return false, err
	}
	live := c.session.liveCandidate(time.Now())
	return c.session.dropCandidate(func(other *Candidate) bool { return other == live && other.receipt == signed.ID() }), nil
}

// liveCandidate returns the Session's candidate, and drops it instead if it has expired.
func (s *Session) liveCandidate(now time.Time) *Candidate {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.candidate != nil && now.After(s.candidate.expires) {
		s.candidate = nil
	}
	return s.candidate
}

func (s *Session) setCandidate(c *Candidate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.candidate = c
}

// dropCandidate ends the candidate if it matches, and reports whether it did.
func (s *Session) dropCandidate(matches func(*Candidate) bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.candidate == nil || !matches(s.candidate) {
		return false
	}
	s.candidate = nil
	return true
}

// endEvaluation ends the candidate and the waiting plan, if their change matches.
func (s *Session) endEvaluation(ctx context.Context, matches func(consent.Change) bool) error {
	s.dropCandidate(func(c *Candidate) bool { return matches(c.Change) })
	if plan := s.State().Plan; !plan.Waiting() || !matches(plan.Change) {
		return nil
	}
	return s.save(ctx, func(state *consent.State) { state.Plan = consent.Plan{} })
}
