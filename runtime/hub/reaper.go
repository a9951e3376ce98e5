package hub

import (
	"context"
	"time"

	"amux/runtime/turn"
)

const (
	// idleAgent is how long an agent's process outlives its last turn.
	idleAgent = 15 * time.Minute
	// idleConversation is how long an unused conversation stays in memory.
	idleConversation = time.Hour
	// idlePreview replaces it while a preview awaits an answer, as the patch is only in memory.
	idlePreview = 24 * time.Hour
)

// A reaper frees what a Hub's Sessions no longer use. Agents and conversations come back on demand.
type reaper struct{ *Hub }

func (r reaper) run() {
	ticker := time.NewTicker(max(r.withinRetention(time.Minute), time.Second))
	defer ticker.Stop()
	for {
		select {
		case <-r.life.Done():
			return
		case now := <-ticker.C:
			r.options.Approvals.ExpireCandidates(now)
			r.agents.stopIdle(now.Add(-r.withinRetention(idleAgent)))
			r.recordUse(r.life)
			r.dropIdle(now)
			if _, err := r.sessions.retention().RemoveUnused(r.life, now); err != nil && r.life.Err() == nil {
				r.options.Log.Warn().Err(err).Msg("could not remove the unused Sessions")
			}
		}
	}
}

// withinRetention shortens d to the time that a Session is kept.
func (r reaper) withinRetention(d time.Duration) time.Duration {
	if r.options.Retention > 0 {
		return min(d, r.options.Retention)
	}
	return d
}

// recordUse stores when each Session was last used. Turns leave that to the
// reaper, so that none has to wait for the database.
func (r reaper) recordUse(ctx context.Context) {
	used := map[turn.SessionID]time.Time{}
	r.mu.Lock()
	for _, c := range r.conversations {
		if c.session != nil && c.used.After(c.recorded) {
			used[c.session.ID], c.recorded = c.used, c.used
		}
	}
	r.mu.Unlock()
	for id, at := range used {
		if err := r.options.Store.Retention().Touch(context.WithoutCancel(ctx), id, at); err != nil {
			r.options.Log.Warn().Err(err).Msg("could not record the use of a Session")
			return
		}
	}
}

// dropIdle frees the memory and the lock of each conversation that has been unused for long enough.
func (r reaper) dropIdle(now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, c := range r.conversations {
		if len(c.queue) > 0 || c.kept || r.tasks.Busy(c.session.ID) {
			continue
		}
		limit := idleConversation
		if c.session.approval.State().Shown.Delivered() {
			limit = idlePreview
		}
		if now.Sub(c.used) >= r.withinRetention(limit) {
			r.sessions.release(c.session)
			delete(r.conversations, key)
		}
	}
}
