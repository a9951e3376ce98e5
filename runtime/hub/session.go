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
	"amux/runtime/approval"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

// A session is a stored Session whose lock this process holds. Only its running
// turn changes it, and takes Hub.mu to change what is stored.
type session struct {
	state.Session
	lock *flock.Flock
	// approval holds its previews, and what its owner has been shown.
	approval *approval.Session
	// snapshot is the version that was last loaded.
	snapshot *gitops.Snapshot
	// stands is a published revision at which the members' version is known not to have been taken back.
	stands gitops.Revision
	// aside is what the owners' thread has yet to be told of a turn that ran without it.
	aside []string
	// told holds the notices that are given only once.
	told map[turn.Notice]bool
}

// versionFor returns what the Session runs for a sender.
func (s *session) versionFor(sender turn.Sender) turn.Version {
	if members := s.Threads.Members; sender.Role != turn.Owner && !members.Expert.IsZero() {
		return turn.Version{Expert: members.Expert, Revision: members.Revision}
	}
	return versionOf(s.Session)
}

func versionOf(s state.Session) turn.Version {
	return turn.Version{Expert: s.Expert, Revision: s.Revision}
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
	last, err := ss.Store.Sessions().Last(ctx, in.Key)
	if err != nil {
		return nil, err
	}
	if last.ID != "" && (!in.Insist || last.Expert == in.Profile) {
		if s, err := ss.open(ctx, last); !errors.Is(err, errInUse) {
			return s, err
		}
	}
	next := state.Session{Conversation: in.Key, Expert: in.Default()}
	if in.Profile.IsZero() && last.ID != "" {
		if successor, err := ss.successor(ctx, versionOf(last)); err == nil { // it may have been retired
			next.Expert, next.Chosen = successor.Ref, last.Chosen
		}
	}
	return ss.begin(ctx, next)
}

// begin opens s as a new Session, and gives it its ID.
func (ss sessionStore) begin(ctx context.Context, s state.Session) (*session, error) {
	if _, err := ss.latest(ctx, s.Expert); err != nil {
		return nil, err
	}
	s.ID = turn.SessionID(uuid.NewString())
	return ss.open(ctx, s)
}

func (ss sessionStore) open(ctx context.Context, stored state.Session) (_ *session, err error) {
	s := &session{Session: stored, told: map[turn.Notice]bool{}}
	if s.lock, err = lockSession(ss.Home, s.ID); err != nil {
		return nil, err
	}
	if err = ss.Store.Sessions().Save(ctx, stored); err == nil {
		s.approval, err = ss.Approvals.Open(ctx, s.ID)
	}
	if err != nil {
		_ = s.lock.Close()
		return nil, fmt.Errorf("open the Session: %w", err)
	}
	return s, nil
}

// release lets other processes resume s. It waits for nothing.
func (ss sessionStore) release(s *session) {
	ss.Approvals.Close(s.ID)
	_ = s.lock.Close()
}

func (ss sessionStore) retention() Retention {
	return Retention{Home: ss.Home, Store: ss.Store, Forget: ss.Forget, Shelve: ss.Shelve, Keep: ss.Retention}
}

// latest returns an expert as the library has it now.
func (ss sessionStore) latest(ctx context.Context, ref skills.Ref) (*gitops.Snapshot, error) {
	if ref.Namespace.IsCandidate() {
		return nil, refusal.New(refusal.NotFound, "There is no expert %s. Send /experts to see which there are.", ref)
	}
	return ss.Library.Latest(ctx, ref)
}

// successor returns a version's expert as the library has it now, perhaps under another name.
func (ss sessionStore) successor(ctx context.Context, v turn.Version) (*gitops.Snapshot, error) {
	return experts.Successor(ctx, ss.Library, v.Expert, v.Revision)
}

// frozen returns a version that s runs. Until its first launch, that is the latest.
func (ss sessionStore) frozen(ctx context.Context, s *session, v turn.Version) (*gitops.Snapshot, error) {
	if v.Revision == "" {
		return ss.successor(ctx, v)
	}
	if s.snapshot == nil || s.snapshot.Revision != v.Revision || s.snapshot.Ref != v.Expert {
		view, err := ss.Library.At(ctx, v.Expert.Namespace, v.Revision)
		if err != nil {
			return nil, err
		}
		if s.snapshot, err = view.Snapshot(v.Expert); err != nil {
			return nil, err
		}
	}
	return s.snapshot, nil
}
