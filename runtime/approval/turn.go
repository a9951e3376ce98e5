package approval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"amux/runtime/consent"
	"amux/runtime/turn"
	"amux/skills"
)

// turnState is what one turn has previewed and decided.
type turnState struct {
	id      turn.ID
	binding consent.Binding
	calls   sync.WaitGroup

	// deciding lets one call at a time use the message's consent, so that a repeated
	// publish finds the first one's commit, and a request yields one candidate.
	deciding sync.Mutex

	mu      sync.Mutex
	outcome outcome
}

// An outcome is what a turn has done so far, and what is to be posted at its end.
type outcome struct {
	preview *remembered  // the last that succeeded
	plan    *pendingPlan // the last that needs the owner's confirmation
	posts   []turn.Post  // posted however the turn ends
	// lastRefused says that the agent's latest try at a preview failed, and no commit has followed.
	lastRefused bool
	// previewed records every preview that succeeded.
	previewed []consent.Shown

	suggestion    int // the number of the one that the turn has taken
	published     bool
	refused       bool // amux itself could not publish, and its error says what to do
	planGiven     bool // the agent has given a test plan
	candidateMade bool
	// confirmedTerms are those of the host command's plan that the turn has confirmed, until they are used.
	confirmedTerms string
}

// update changes the turn's outcome under its lock.
func (t *turnState) update(change func(*outcome)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.outcome)
}

func (t *turnState) soFar() outcome {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.outcome
}

// post has the chat told p at the end of the turn. A notice is told only once.
func (t *turnState) post(p turn.Post) {
	t.update(func(o *outcome) {
		if _, committed := p.(turn.Published); committed {
			o.lastRefused = false
		}
		if _, isNotice := p.(turn.Notice); !isNotice || !slices.Contains(o.posts, p) {
			o.posts = append(o.posts, p)
		}
	})
}

// withdraw keeps the turn's preview and plan from being posted, if their change matches.
func (t *turnState) withdraw(matches func(consent.Change) bool) {
	t.update(func(o *outcome) {
		if o.plan != nil && matches(o.plan.record.Change) {
			o.plan = nil
		}
		if o.preview != nil && matches(o.preview.Record().Change()) {
			o.preview = nil
		}
	})
}

// BeginTurn opens a turn, whose message was bound when it arrived. EndTurn must follow.
func (s *Session) BeginTurn(id turn.ID, binding consent.Binding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn = &turnState{id: id, binding: binding}
	agentsPlan := s.consent.Plan.Waiting() && s.consent.Plan.Command == ""
	s.evaluationAsked = s.evaluationAsked || binding.Evaluate || agentsPlan
}

// join counts one more call in a turn. It returns nil if that turn has ended.
func (s *Session) join(id turn.ID) *turnState {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turn == nil || s.turn.id != id {
		return nil
	}
	s.turn.calls.Add(1)
	return s.turn
}

// NoteRefusedPreview has the caller's turn end by saying that nothing was changed, unless a later
// preview succeeds. It takes no grant, since the lack of one may be why the preview was refused.
func (ss *Sessions) NoteRefusedPreview(caller turn.Caller) {
	s, err := ss.Find(caller.Session)
	if err != nil {
		return
	}
	if t := s.join(caller.Turn); t != nil {
		defer t.calls.Done()
		t.update(func(o *outcome) { o.lastRefused = true })
	}
}

// EndTurn closes a turn whose grant has ended. It announces what was published, and
// shows the last preview and plan if the turn ended normally.
func (s *Session) EndTurn(ctx context.Context, outlet turn.Outlet, normally bool) error {
	s.mu.Lock()
	t := s.turn
	s.turn = nil
	s.mu.Unlock()
	if t == nil {
		return nil
	}
	t.calls.Wait()

	o := t.soFar()
	if !normally {
		o.preview, o.plan = nil, nil
	}
	if o.preview != nil && o.preview.why != nil {
		o.posts = append(o.posts, o.preview.why)
	}
	if t.binding.Answer == consent.Publish && !o.published && !o.refused && len(o.posts) == 0 {
		o.posts = []turn.Post{turn.NothingPublished}
		if o.preview == nil && !s.State().Shown.Delivered() {
			o.posts[0] = turn.NothingWaiting
		}
	}
	if normally && o.suggestion != 0 && o.preview == nil {
		o.posts = append(o.posts, turn.NothingForSuggestion)
	}
	var errs []error
	for _, p := range slices.Concat(o.posts, o.dropped(s.State().Shown)) {
		_, err := outlet.Post(ctx, p)
		errs = append(errs, err)
	}
	if o.preview != nil {
		errs = append(errs, s.showPreview(ctx, outlet, o.preview, o.suggestion))
	}
	if o.plan != nil {
		errs = append(errs, s.showPlan(ctx, outlet, o.plan))
	} else if normally && o.lastRefused { // the agent may have claimed otherwise, so amux has the last word
		_, err := outlet.Post(ctx, turn.NothingChanged)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// showPreview posts r and makes it the shown preview. The one before stops counting
// as soon as r begins to appear, and r counts only once all of it has been delivered.
func (s *Session) showPreview(ctx context.Context, outlet turn.Outlet, r *remembered, suggestion int) error {
	if err := s.save(ctx, func(state *consent.State) { state.Shown = s.withSuggestion(r.Record(), suggestion) }); err != nil {
		return err
	}
	at, err := outlet.Post(ctx, r.post())
	if err != nil {
		_, _ = outlet.Post(ctx, turn.PreviewNotShown) // the caller reports the cause
		return fmt.Errorf("show the preview: %w", err)
	}
	return s.save(ctx, func(state *consent.State) { state.Shown.At = at })
}

// HasPublished reports whether the running turn has made a commit. It waits for one that is being made.
func (s *Session) HasPublished() bool {
	t := s.running()
	if t == nil {
		return false
	}
	t.deciding.Lock()
	defer t.deciding.Unlock()
	return t.soFar().published
}

// HasPreviewed reports whether the running turn has a preview to show.
func (s *Session) HasPreviewed() bool {
	t := s.running()
	return t != nil && t.soFar().preview != nil
}

// running returns nil between turns.
func (s *Session) running() *turnState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.turn
}

// dropped lists the previews that would otherwise disappear in silence as a turn ends: the shown one, if
// something else takes its place, and for each expert one that the turn made and will not show.
func (o outcome) dropped(shown consent.Shown) (posts []turn.Post) {
	replaced := o.preview != nil && !o.preview.continues && o.preview.why == nil
	// An agent's plan comes with a diff, so it takes the place of a preview too.
	planned := o.plan != nil && o.plan.again == nil && o.plan.record.Change != shown.Change()
	if shown.Delivered() && (replaced || planned) {
		posts = append(posts, turn.Dropped{Preview: shown.ID, Target: shown.Target, Typed: shown.Typed})
	}
	told := map[skills.Ref]bool{}
	if o.preview != nil {
		told[o.preview.Target] = true
	}
	if o.plan != nil {
		told[o.plan.record.Change.Target] = true
	}
	for _, p := range o.posts {
		if published, ok := p.(turn.Published); ok {
			told[published.Target] = true
		}
	}
	for _, made := range o.previewed {
		if !told[made.Target] && made.Change() != shown.Change() {
			told[made.Target] = true
			posts = append(posts, turn.Dropped{Preview: made.ID, Target: made.Target, Unseen: true})
		}
	}
	return posts
}

// Abandoned returns what the owner must be told if the Session ends now, or nil if nothing awaits their answer.
func (s *Session) Abandoned() turn.Post {
	switch state := s.State(); {
	case state.Shown.Delivered():
		return turn.Dropped{Preview: state.Shown.ID, Target: state.Shown.Target, Typed: state.Shown.Typed}
	case state.Plan.Waiting():
		return turn.Dropped{Preview: state.Plan.ID, Target: state.Plan.Change.Target}
	}
	return nil
}
