package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

var assistant = skills.Ref{Namespace: skills.Builtin, Name: "assistant"}

// A session is a stored Session that this process holds the lock of.
type session struct {
	state.Session
	lock *flock.Flock
	// snapshot is the expert at Revision, once it has been loaded.
	snapshot *gitops.Snapshot
	// told holds the notices that this process has given once and for all.
	told map[turn.Notice]bool
}

// resumeOrBegin returns the conversation's last Session, or a new one if that
// runs the wrong expert or another process holds it.
func (h *Hub) resumeOrBegin(ctx context.Context, in turn.Conversation) (*session, error) {
	last, err := h.options.Store.LastSession(ctx, in.Key)
	if err != nil {
		return nil, err
	}
	if last.ID != "" && (!in.Insist || last.Expert == in.Profile) {
		if s, err := h.hold(ctx, last); !errors.Is(err, errHeld) {
			return s, err
		}
	}
	return h.begin(ctx, in.Key, cmp.Or(in.Profile, last.Expert, assistant), "")
}

func (h *Hub) begin(ctx context.Context, conversation string, expert skills.Ref, beganBy string) (*session, error) {
	if _, err := h.latest(ctx, expert); err != nil {
		return nil, err
	}
	return h.hold(ctx, state.Session{ID: turn.SessionID(uuid.NewString()), Conversation: conversation, Expert: expert, BeganBy: beganBy})
}

var errHeld = errors.New("another amux process holds this Session")

func (h *Hub) hold(ctx context.Context, stored state.Session) (*session, error) {
	s := &session{Session: stored, told: map[turn.Notice]bool{}}
	s.lock = flock.New(filepath.Join(h.lockFolder(), "session-"+string(s.ID)))
	if locked, err := s.lock.TryLock(); !locked {
		return nil, cmp.Or(err, errHeld)
	}
	err := h.options.Store.SaveSession(ctx, stored)
	if err == nil {
		err = h.options.Editor.Open(ctx, s.ID)
	}
	if err != nil {
		_ = s.lock.Close()
		return nil, fmt.Errorf("open the Session: %w", err)
	}
	return s, nil
}

// release lets other processes resume s.
func (h *Hub) release(s *session) {
	h.options.Editor.Release(s.ID)
	_ = s.lock.Close()
}

// retire ends s for good.
func (h *Hub) retire(ctx context.Context, s *session) {
	h.tasks.Stop(s.ID)
	h.agents.stop(s.ID)
	err := errors.Join(h.options.Store.DeleteSession(ctx, s.ID), h.options.Forget(string(s.ID)), os.Remove(s.lock.Path()))
	if err != nil {
		h.options.Log.Warn().Err(err).Msg("could not remove all of a finished Session")
	}
	h.release(s)
}

// update changes what is stored of s.
func (h *Hub) update(ctx context.Context, s *session, change func(*state.Session)) error {
	h.mu.Lock()
	before := s.Session
	change(&s.Session)
	h.mu.Unlock()
	if s.Session == before {
		return nil
	}
	return h.options.Store.SaveSession(context.WithoutCancel(ctx), s.Session)
}

// mayEnd refuses anyone but an owner and whoever began the conversation.
func mayEnd(in turn.Conversation, beganBy string, sender turn.Sender) error {
	if sender.Role == turn.Owner || !in.Shared && beganBy != "" && beganBy == sender.ID {
		return nil
	}
	return refusal.New(refusal.NotAuthorized, "Only an owner, or whoever began this thread, may do this. Ask one of them.")
}

// latest returns an expert as the library has it now.
func (h *Hub) latest(ctx context.Context, ref skills.Ref) (*gitops.Snapshot, error) {
	if ref.Namespace.IsCandidate() {
		return nil, refusal.New(refusal.NotFound, "There is no expert %s. Send /experts to see which there are.", ref)
	}
	view, err := h.options.Library.Current(ctx, ref.Namespace)
	if err != nil {
		return nil, err
	}
	return view.Snapshot(ref)
}

// frozen returns the expert that s runs: the latest, until its first launch.
func (h *Hub) frozen(ctx context.Context, s *session) (*gitops.Snapshot, error) {
	if s.Revision == "" {
		return h.latest(ctx, s.Expert)
	}
	if s.snapshot == nil || s.snapshot.Revision != s.Revision {
		view, err := h.options.Library.At(ctx, s.Expert.Namespace, s.Revision)
		if refusal.Is(err, refusal.NotFound) {
			return nil, refusal.New(refusal.NotFound,
				"The library no longer has revision %s, which this Session runs. Send /restart --refresh-profile.", s.Revision.Short())
		} else if err != nil {
			return nil, err
		}
		if s.snapshot, err = view.Snapshot(s.Expert); err != nil {
			return nil, err
		}
	}
	return s.snapshot, nil
}
