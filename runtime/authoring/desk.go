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

	// publishing lets one publish run at a time, so that a repeat finds the first one's commit.
	publishing sync.Mutex

	mu      sync.Mutex
	consent consent.State
	shown   *proposal   // the one behind consent.Shown, unless amux has restarted since
	recent  []*proposal // oldest first
	round   *round      // nil between turns
	news    []string
}

func (d *desk) state() consent.State {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.consent
}

// step changes the consent state, in the store first. An interrupted turn does
// not interrupt it.
func (d *desk) step(ctx context.Context, change func(*consent.State)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	next := d.consent
	change(&next)
	if err := d.store.SaveConsent(context.WithoutCancel(ctx), d.session, next); err != nil {
		return fmt.Errorf("record what was shown: %w", err)
	}
	d.consent = next
	if d.shown == nil || d.shown.preview.ID != next.Shown.ID {
		d.shown = d.find(next.Shown.ID)
	}
	return nil
}

// clearShown leaves the Session with nothing to publish.
func (d *desk) clearShown(ctx context.Context) error {
	return d.step(ctx, func(s *consent.State) { s.Shown = consent.Shown{} })
}

// hold keeps p, as the last preview of the round.
func (d *desk) hold(r *round, p *proposal) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.recent) == maxHeld {
		d.recent = slices.Delete(d.recent, 0, 1)
	}
	d.recent, r.last = append(d.recent, p), p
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
