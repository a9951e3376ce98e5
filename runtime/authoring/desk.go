package authoring

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"amux/runtime/consent"
	"amux/runtime/state"
	"amux/runtime/turn"
)

// maxHeld is how many proposals a Session holds besides the shown one.
const maxHeld = 4

// A desk is one Session's authoring. Only its consent is stored: patches stay
// in memory, so there are no drafts.
type desk struct {
	session turn.SessionID
	store   *state.Store

	// deciding lets one call at a time use up a message's consent, so that a repeated
	// publish finds the first one's commit, and a request buys one candidate.
	deciding sync.Mutex

	saving    sync.Mutex // orders the writes of consent, so that mu is never held across one
	mu        sync.Mutex
	consent   consent.State
	shown     *proposal   // the one behind consent.Shown, unless amux has restarted since
	recent    []*proposal // oldest first
	round     *round      // nil between turns
	candidate *Candidate
	news      []string
}

func (d *desk) state() consent.State {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.consent
}

// step changes the consent state, in the store first. An interrupted turn does
// not interrupt it.
func (d *desk) step(ctx context.Context, change func(*consent.State)) error {
	d.saving.Lock()
	defer d.saving.Unlock()
	next := d.state()
	change(&next)
	if err := d.store.SaveConsent(context.WithoutCancel(ctx), d.session, next); err != nil {
		return fmt.Errorf("record what was shown: %w", err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.consent = next
	if d.shown == nil || d.shown.preview.ID != next.Shown.ID {
		d.shown = d.find(next.Shown.ID)
	}
	return nil
}

// clear leaves the Session with nothing to publish, to confirm or to compare.
func (d *desk) clear(ctx context.Context) error {
	d.dropCandidate(func(*Candidate) bool { return true })
	return d.step(ctx, func(s *consent.State) { s.Shown, s.Plan = consent.Shown{}, consent.Plan{} })
}

// moveOn ends whatever was under way for another change than this one.
func (d *desk) moveOn(ctx context.Context, r *round, to consent.Change) error {
	other := func(change consent.Change) bool { return change != to }
	r.withdraw(other)
	return d.endEvaluation(ctx, other)
}

func anyChange(consent.Change) bool { return true }

// endEvaluation ends the candidate and the waiting plan, if they are of such a change.
func (d *desk) endEvaluation(ctx context.Context, matches func(consent.Change) bool) error {
	d.dropCandidate(func(c *Candidate) bool { return matches(c.Change) })
	if plan := d.state().Plan; !plan.Waiting() || !matches(plan.Change) {
		return nil
	}
	return d.step(ctx, func(s *consent.State) { s.Plan = consent.Plan{} })
}

// hold keeps p, as the last preview of the round.
func (d *desk) hold(ctx context.Context, r *round, p *proposal) error {
	if err := d.moveOn(ctx, r, p.record().Change()); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.recent) == maxHeld {
		d.recent = slices.Delete(d.recent, 0, 1)
	}
	d.recent, r.last = append(d.recent, p), p
	return nil
}

// held returns the proposal behind a preview, or nil if it is no longer held.
func (d *desk) held(id turn.PreviewID) *proposal {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.find(id)
}

func (d *desk) find(id turn.PreviewID) *proposal {
	for _, p := range append([]*proposal{d.shown}, d.recent...) {
		if p != nil && p.preview.ID == id {
			return p
		}
	}
	return nil
}

// tellAgent leaves a line for the agent's next prompt.
func (d *desk) tellAgent(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.news = append(d.news, fmt.Sprintf(format, args...))
}
