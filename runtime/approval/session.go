package approval

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"amux/runtime/change"
	"amux/runtime/consent"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

// maxRemembered is how many proposals a Session holds besides the shown one.
const maxRemembered = 4

// A Session is the handle on what one Session's owner has been shown. Only that
// record is stored. Patches stay in memory, and only what an owner typed is kept as a draft.
type Session struct {
	id    turn.SessionID
	store *state.Store

	// saving orders the writes to the store, so that mu is never held across one.
	saving sync.Mutex

	mu        sync.Mutex
	consent   consent.State
	shown     *remembered   // the proposal behind consent.Shown; nil after a restart
	recent    []*remembered // oldest first
	turn      *turnState    // nil between turns
	candidate *Candidate
	again     repeat   // the host command whose plan waits
	notes     []string // for the agent's next prompt

	evaluationAsked bool   // in any turn so far
	lastReader      string // the launch of the agent that last read the library
}

// A remembered proposal stays in memory with its Session, until it is published or newer ones push it out.
type remembered struct {
	*change.Proposal
	// givenToAgent says that the Session's agent has its receipt.
	givenToAgent bool
	// leftToAgent says that a yes goes to that agent, which is a user's own program and expects to make the publish call.
	leftToAgent bool
	// typed says that it holds the draft of its target.
	typed bool

	// why is posted first, if amux itself previewed it afresh.
	why turn.Post
	// continues says that it repeats the preview shown before, or else that since shows how it differs.
	continues bool
	since     string
	// leftOut counts the hunks of the preview shown before that it lacks, if it is a part of that.
	leftOut int
}

// Record returns what is stored of r when it is shown.
func (r *remembered) Record() consent.Shown {
	record := r.Proposal.Record()
	record.Typed = r.typed
	return record
}

// post returns the preview as the owner gets it.
func (r *remembered) post() turn.Preview {
	p := r.Preview
	p.SinceShown, p.Divisible, p.LeftOut = r.since, r.Divisible(), r.leftOut
	return p
}

// State returns what the owner has been shown.
func (s *Session) State() consent.State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.consent
}

// save changes the consent state, in the store first. It finishes even if the turn is interrupted.
func (s *Session) save(ctx context.Context, change func(*consent.State)) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	next := s.State()
	change(&next)
	next.Ahead = max(0, time.Until(next.Shown.At), time.Until(next.Plan.At))
	if err := s.store.Sessions().SaveConsent(context.WithoutCancel(ctx), s.id, next); err != nil {
		return fmt.Errorf("record what was shown: %w", err)
	}
	shown := s.find(next.Shown.ID)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.consent, s.shown = next, shown
	return nil
}

// clear leaves the Session with nothing to publish, to confirm or to compare.
func (s *Session) clear(ctx context.Context) error {
	s.dropCandidate(func(*Candidate) bool { return true })
	return s.save(ctx, func(state *consent.State) { state.Shown, state.Plan = consent.Shown{}, consent.Plan{} })
}

func (s *Session) remember(r *remembered) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.recent) == maxRemembered {
		s.recent = slices.Delete(s.recent, 0, 1)
	}
	s.recent = append(s.recent, r)
}

// forget drops the proposals for an expert whose change is published, so that no amendment
// can make that change again. pending is yet to be shown, and stays.
func (s *Session) forget(expert skills.Ref, pending *remembered) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recent = slices.DeleteFunc(s.recent, func(r *remembered) bool {
		return r.Target == expert && (pending == nil || r.Preview.ID != pending.Preview.ID)
	})
}

// find returns the proposal behind a preview, or nil if it is no longer held.
func (s *Session) find(id turn.PreviewID) *remembered {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range append([]*remembered{s.shown}, s.recent...) {
		if r != nil && r.Preview.ID == id {
			return r
		}
	}
	return nil
}

// PublishesItself reports whether a message says to publish a preview that amux, and no agent, is to
// commit: one that the agent never had, or one that amux holds and has not left to the agent.
// Whether the message confirms that preview is for PublishShown to check.
func (s *Session) PublishesItself(binding consent.Binding) bool {
	shown := s.State().Shown
	r := s.find(shown.ID)
	return binding.Answer == consent.Publish && shown.Delivered() && (!shown.ByAgent || r != nil && !r.leftToAgent)
}

// EvaluationAsked reports whether an owner has asked for an evaluation since the caller's Session was
// opened, or a plan was waiting then. It stays true, so that a model's tools change as seldom as they can.
func (ss *Sessions) EvaluationAsked(caller turn.Caller) bool {
	s, err := ss.Find(caller.Session)
	if err != nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.evaluationAsked
}

// tellAgent leaves a line for the agent's next prompt.
func (s *Session) tellAgent(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

// TakeNotes returns, once, what the agent should know of previews that it had no part in.
func (s *Session) TakeNotes() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	notes := s.notes
	s.notes = nil
	// The agent is given no way to run text that is about to become confidential.
	if r := s.shown; r != nil && s.turn != nil && s.turn.binding.Evaluate && !r.givenToAgent &&
		r.Change.Patch != "" && !r.Confidential() {
		action := experts.Update
		if r.Operation == turn.Create {
			action = experts.Create
		}
		notes = append(notes,
			fmt.Sprintf("The owner is looking at a change that you did not write. To evaluate it, preview with no patch, "+
				"operation %s, target_ref %s%s, base_revision %s and\npreview_receipt: %s",
				action, r.Target, alsoRefs(r.Also), r.Preview.Base, r.Receipt))
	}
	return notes
}
