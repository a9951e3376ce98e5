package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/internal/access"
	"amux/runtime/internal/approval"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

var assistant = skills.Ref{Namespace: skills.Builtin, Name: "assistant"}

// A session is a stored Session whose lock this process holds. Only its running
// turn changes it, and takes Hub.mu to change what is stored.
type session struct {
	state.Session
	lock *flock.Flock
	// approval holds its previews, and what its owner has been shown.
	approval *approval.Session
	// snapshot is the expert at Revision, once it has been loaded.
	snapshot *gitops.Snapshot
	// told holds the notices that are given only once.
	told map[turn.Notice]bool
}

func lockFolder(home string) string { return filepath.Join(home, "locks") }

func lockPath(home string, id turn.SessionID) string {
	return filepath.Join(lockFolder(home), "session-"+string(id))
}

var errInUse = errors.New("another amux process holds this Session")

func lockSession(home string, id turn.SessionID) (*flock.Flock, error) {
	lock := flock.New(lockPath(home, id))
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, errInUse)
	}
	return lock, nil
}

// A sessionStore opens and closes Sessions, and loads the experts that they run.
type sessionStore struct{ Options }

// resumeOrBegin returns the conversation's last Session, or a new one if that
// runs the wrong expert or another process holds it.
func (ss sessionStore) resumeOrBegin(ctx context.Context, in turn.Conversation) (*session, error) {
	last, err := ss.Store.LastSession(ctx, in.Key)
	if err != nil {
		return nil, err
	}
	if last.ID != "" && (!in.Insist || last.Expert == in.Profile) {
		if s, err := ss.open(ctx, last); !errors.Is(err, errInUse) {
			return s, err
		}
	}
	expert := cmp.Or(in.Profile, assistant)
	if in.Profile.IsZero() && last.ID != "" {
		if successor, err := ss.successor(ctx, last); err == nil { // it may have been retired
			expert = successor.Ref
		}
	}
	return ss.begin(ctx, in.Key, expert, "")
}

func (ss sessionStore) begin(ctx context.Context, conversation string, expert skills.Ref, beganBy string) (*session, error) {
	if _, err := ss.latest(ctx, expert); err != nil {
		return nil, err
	}
	return ss.open(ctx, state.Session{ID: turn.SessionID(uuid.NewString()), Conversation: conversation, Expert: expert, BeganBy: beganBy})
}

func (ss sessionStore) open(ctx context.Context, stored state.Session) (_ *session, err error) {
	s := &session{Session: stored, told: map[turn.Notice]bool{}}
	if s.lock, err = lockSession(ss.Home, s.ID); err != nil {
		return nil, err
	}
	if err = ss.Store.SaveSession(ctx, stored); err == nil {
		s.approval, err = ss.Editor.Core().Sessions.Open(ctx, s.ID)
	}
	if err != nil {
		_ = s.lock.Close()
		return nil, fmt.Errorf("open the Session: %w", err)
	}
	return s, nil
}

// release lets other processes resume s. It waits for nothing.
func (ss sessionStore) release(s *session) {
	ss.Editor.Core().Sessions.Close(s.ID)
	_ = s.lock.Close()
}

func (ss sessionStore) retention() Retention {
	return Retention{Home: ss.Home, Store: ss.Store, Forget: ss.Forget, Keep: ss.Retention}
}

// latest returns an expert as the library has it now.
func (ss sessionStore) latest(ctx context.Context, ref skills.Ref) (*gitops.Snapshot, error) {
	if ref.Namespace.IsCandidate() {
		return nil, refusal.New(refusal.NotFound, "There is no expert %s. Send /experts to see which there are.", ref)
	}
	return ss.Library.Latest(ctx, ref)
}

// successor returns the expert of a Session as the library has it now, perhaps under another name.
func (ss sessionStore) successor(ctx context.Context, s state.Session) (*gitops.Snapshot, error) {
	return access.Successor(ctx, ss.Library, s.Expert, s.Revision)
}

// frozen returns the expert that s runs. Until its first launch, that is the latest.
func (ss sessionStore) frozen(ctx context.Context, s *session) (*gitops.Snapshot, error) {
	if s.Revision == "" {
		return ss.successor(ctx, s.Session)
	}
	if s.snapshot == nil || s.snapshot.Revision != s.Revision {
		view, err := ss.Library.At(ctx, s.Expert.Namespace, s.Revision)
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
