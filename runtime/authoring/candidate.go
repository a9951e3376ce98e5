package authoring

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/turn"
	"amux/skills"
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

// Claim reports whether this is the candidate's one comparison.
func (c *Candidate) Claim() bool { return !c.compared.Swap(true) }

// A ConfirmedPlan allows each version one run of each case, under its Conditions.
type ConfirmedPlan struct {
	Conditions

	mu   sync.Mutex
	left map[*gitops.Snapshot][]string
}

// Spend uses up a run of each prompt for each version, or none of them.
func (p *ConfirmedPlan) Spend(prompts []string, versions ...*gitops.Snapshot) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	left := make([][]string, len(versions))
	for i, version := range versions {
		left[i] = slices.Clone(p.left[version])
		for _, prompt := range prompts {
			at := slices.Index(left[i], prompt)
			if at < 0 {
				return refusal.New(refusal.NotInPlan, "The owner confirmed one run of each case of the plan, and this is not among those left. Copy the plan's prompts exactly.")
			}
			left[i] = slices.Delete(left[i], at, at+1)
		}
	}
	for i, version := range versions {
		p.left[version] = left[i]
	}
	return nil
}

// Candidate returns the Session's candidate, if it has one and the caller holds the grant.
func (e *Editor) Candidate(caller turn.Caller) *Candidate {
	if caller.Authorize() != nil {
		return nil
	}
	d := e.desk(caller.Session)
	d.expire(time.Now())
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.candidate
}

func (d *desk) expire(now time.Time) {
	d.dropCandidate(func(c *Candidate) bool { return now.After(c.expires) })
}

// dropCandidate ends the candidate if it matches, and reports whether it did.
func (d *desk) dropCandidate(matches func(*Candidate) bool) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.candidate == nil || !matches(d.candidate) {
		return false
	}
	d.candidate = nil
	return true
}

// Cleanup ends the candidate of a receipt, and reports whether it had one. The receipt stays valid.
func (e *Editor) Cleanup(ctx context.Context, caller turn.Caller, token string) (bool, error) {
	return within(ctx, e, caller, func(_ context.Context, r *round) (bool, error) {
		signed, err := e.verify(caller, token)
		if err != nil {
			return false, err
		}
		r.desk.expire(time.Now())
		return r.desk.dropCandidate(func(c *Candidate) bool { return c.receipt == signed.ID() }), nil
	})
}

// Conclude ends a candidate whose comparison is over. The verdict, if it came to
// one, will be in the commit should this very change be published.
func (e *Editor) Conclude(ctx context.Context, session turn.SessionID, compared *Candidate, verdict turn.Verdict) error {
	e.desk(session).dropCandidate(func(c *Candidate) bool { return c == compared })
	if verdict == "" {
		return nil
	}
	return e.store.SaveVerdict(ctx, compared.Change, verdict)
}

// Reap frees the candidates that have expired.
func (e *Editor) Reap(now time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, d := range e.desks {
		d.expire(now)
	}
}

// newCandidate freezes both versions of a proposal.
func (e *Editor) newCandidate(ctx context.Context, p *proposal) (_ *Candidate, err error) {
	c := &Candidate{Change: p.record().Change(), receipt: p.preview.ID, expires: time.Now().Add(e.policy.CandidateTTL)}
	hidden := skills.Ref{Namespace: skills.CandidateNamespace(string(p.preview.ID)), Name: p.target.Name}
	if c.Changed, err = p.result.After.Snapshot(hidden); err != nil {
		return nil, err
	}
	c.Baseline, err = e.baseline(ctx, p)
	return c, err
}

func (e *Editor) baseline(ctx context.Context, p *proposal) (*gitops.Snapshot, error) {
	switch {
	case !p.source.IsZero():
		builtin, err := e.library.Current(ctx, skills.Builtin)
		if err != nil {
			return nil, err
		}
		return builtin.Snapshot(p.source)
	case p.operation == turn.Create:
		template, err := e.library.Preview(ctx, gitops.Change{Base: p.change.Base, Put: p.change.Put, SkipDiff: true})
		if err != nil {
			return nil, err
		}
		return template.After.Snapshot(p.target)
	}
	return p.result.Before.Snapshot(p.target)
}
