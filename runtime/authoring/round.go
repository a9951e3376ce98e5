package authoring

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/turn"
)

// A round is the authoring of one turn.
type round struct {
	desk    *desk
	turn    turn.ID
	binding consent.Binding
	calls   sync.WaitGroup

	// Guarded by desk.mu until the calls have ended.
	last  *proposal   // the last preview that succeeded
	plan  *plan       // the last one that awaits the owner
	posts []turn.Post // what the chat is told, however the turn ends

	// Guarded by desk.deciding.
	published bool
	planned   bool // the agent has given a test plan
	bought    bool // a candidate has been made
}

// Begin opens a turn for authoring. End must follow.
func (e *Editor) Begin(caller turn.Caller, binding consent.Binding) {
	d := e.desk(caller.Session)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.round = &round{desk: d, turn: caller.Turn, binding: binding}
}

// within runs work if the caller holds the grant, and stops it when the grant
// ends. Every call that reads or writes the library for a Session goes through it.
func within[T any](ctx context.Context, e *Editor, caller turn.Caller, work func(context.Context, *round) (T, error)) (T, error) {
	var nothing T
	if err := caller.Authorize(); err != nil {
		return nothing, err
	}
	r := e.desk(caller.Session).join(caller.Turn)
	if r == nil {
		return nothing, refusal.New(refusal.NotAuthorized, "That turn has ended. Wait for the owner's next message.")
	}
	defer r.calls.Done()
	ctx, cancel := caller.Within(ctx)
	defer cancel()
	result, err := work(ctx, r)
	if err != nil && caller.Live() != nil {
		return nothing, caller.Live()
	}
	return result, err
}

// join counts one more call in the round of this turn, if that is still open.
func (d *desk) join(id turn.ID) *round {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.round == nil || d.round.turn != id {
		return nil
	}
	d.round.calls.Add(1)
	return d.round
}

// post has the chat told p, once, at the end of the turn.
func (r *round) post(p turn.Post) {
	r.desk.mu.Lock()
	defer r.desk.mu.Unlock()
	if notice, ok := p.(turn.Notice); !ok || !slices.Contains(r.posts, turn.Post(notice)) {
		r.posts = append(r.posts, p)
	}
}

// withdraw keeps the round's preview and its plan from being posted, if they are of such a change.
func (r *round) withdraw(matches func(consent.Change) bool) {
	r.desk.mu.Lock()
	defer r.desk.mu.Unlock()
	if r.plan != nil && matches(r.plan.record.Change) {
		r.plan = nil
	}
	if r.last != nil && matches(r.last.record().Change()) {
		r.last = nil
	}
}

// End closes a turn whose Life is over. It announces what was published, and
// shows the last preview and plan if the turn ended normally.
func (e *Editor) End(ctx context.Context, caller turn.Caller, normally bool) error {
	d := e.desk(caller.Session)
	d.mu.Lock()
	r := d.round
	d.round = nil
	d.mu.Unlock()
	if r == nil {
		return nil
	}
	r.calls.Wait()

	if r.binding.Answer == consent.Publish && !r.published && len(r.posts) == 0 {
		r.post(turn.NothingPublished)
	}
	var errs []error
	for _, p := range r.posts {
		_, err := caller.Outlet.Post(ctx, p)
		errs = append(errs, err)
	}
	if normally && r.last != nil {
		errs = append(errs, d.show(ctx, caller.Outlet, r.last))
	}
	if normally && r.plan != nil {
		errs = append(errs, d.showPlan(ctx, caller.Outlet, r.plan))
	}
	return errors.Join(errs...)
}

// show posts p and makes it the shown preview. The one before stops counting as
// soon as p begins to appear, and p counts only once all of it has.
func (d *desk) show(ctx context.Context, outlet turn.Outlet, p *proposal) error {
	if err := d.step(ctx, func(s *consent.State) { s.Shown = p.record() }); err != nil {
		return err
	}
	at, err := outlet.Post(ctx, p.preview)
	if err != nil {
		_, _ = outlet.Post(ctx, turn.PreviewNotShown) // the caller reports the cause
		return fmt.Errorf("show the preview: %w", err)
	}
	return d.step(ctx, func(s *consent.State) { s.Shown.At = at })
}
