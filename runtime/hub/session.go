package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/consent"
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
	// checkedAt is the published revision at which takenBack last found the members' version still good.
	checkedAt gitops.Revision
	// ownerNotes is what the owners' thread has yet to be told of a turn that ran without it.
	ownerNotes []string
	// directories holds the list of experts that the assistant was last given, by the folder of each thread.
	directories map[string]string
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

// resumeOrBegin returns the conversation's last Session, or a new one if that
// runs the wrong expert or another process holds it.
func (h *Hub) resumeOrBegin(ctx context.Context, in turn.Conversation) (*session, error) {
	last, err := h.options.Store.Sessions().Last(ctx, in.Key)
	if err != nil {
		return nil, err
	}
	if last.ID != "" && (!in.Insist || last.Expert == in.Profile) {
		if s, err := h.openSession(ctx, last); !errors.Is(err, errInUse) {
			return s, err
		}
	}
	next := state.Session{Conversation: in.Key, Expert: in.Default(), Threads: state.Threads{Writers: last.Threads.Writers}}
	if in.Profile.IsZero() && last.ID != "" {
		if successor, err := h.successor(ctx, versionOf(last)); err == nil { // it may have been retired
			next.Expert, next.Chosen = successor.Ref, last.Chosen
		}
	}
	return h.beginSession(ctx, next)
}

// beginSession opens s as a new Session, and gives it its ID.
func (h *Hub) beginSession(ctx context.Context, s state.Session) (*session, error) {
	if _, err := h.latest(ctx, s.Expert); err != nil {
		return nil, err
	}
	s.ID = turn.SessionID(uuid.NewString())
	return h.openSession(ctx, s)
}

// openSession locks a Session, marks it as used, and loads what its owner has been shown.
func (h *Hub) openSession(ctx context.Context, record state.Session) (_ *session, err error) {
	s := &session{Session: record, told: map[turn.Notice]bool{}}
	if s.lock, err = lockSession(h.options.Home, s.ID); err != nil {
		return nil, err
	}
	if err = h.options.Store.Sessions().Save(ctx, record); err == nil {
		s.approval, err = h.options.Approvals.Open(ctx, s.ID)
	}
	if err != nil {
		_ = s.lock.Close()
		return nil, fmt.Errorf("open the Session: %w", err)
	}
	return s, nil
}

// releaseSession lets other processes resume s. It waits for nothing.
func (h *Hub) releaseSession(s *session) {
	h.options.Approvals.Close(s.ID)
	_ = s.lock.Close()
}

// Open locks a conversation's Session until the Hub closes, so that no other
// process resumes it.
func (h *Hub) Open(ctx context.Context, in turn.Conversation) error {
	h.mu.Lock()
	c, err := h.conversation(in.Key)
	if err != nil {
		h.mu.Unlock()
		return err
	}
	c.pinned = true
	h.running.Add(1)
	h.mu.Unlock()
	defer h.running.Done()
	return h.ensureSession(ctx, c, in)
}

// ensureSession gives c its Session if it has none, and binds the messages that arrived
// meanwhile. No turn has run since they arrived, so what is shown has not changed.
func (h *Hub) ensureSession(ctx context.Context, c *conversation, in turn.Conversation) error {
	c.opening.Lock()
	defer c.opening.Unlock()
	h.mu.Lock()
	open := c.session != nil
	h.mu.Unlock()
	if open {
		return nil
	}
	used, err := h.options.Store.Sessions().LastUsed(ctx, in.Key)
	if err != nil {
		return err
	}
	s, err := h.resumeOrBegin(ctx, in)
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	c.session, c.used, c.recorded = s, used, used
	for _, j := range c.queue {
		j.binding = s.bind(j.message)
	}
	return nil
}

// bind ties a message to what is shown now. Pictures or files with no words answer nothing, under any rule.
func (s *session) bind(m turn.Message) consent.Binding {
	if (m.Images != nil || len(m.Files) > 0) && strings.TrimSpace(m.Text) == "" {
		return consent.Binding{}
	}
	return s.approval.State().Bind(m)
}

// releaseWait is how long Resume waits for a process that is ending to let go of a Session.
const releaseWait = 3 * time.Second

// Resume locks the last Session of the caller's conversation until the Hub closes, and returns
// its exchanges. It refuses if there is none, or another process holds it.
func (h *Hub) Resume(ctx context.Context, caller turn.Caller) ([]turn.Exchange, error) {
	in := caller.Conversation
	last, err := h.options.Store.Sessions().Last(ctx, in.Key)
	if err != nil {
		return nil, err
	} else if last.ID == "" {
		return nil, refusal.New(refusal.NotFound, "That conversation has no Session. Begin a new one.")
	}
	exchanges, err := h.options.Store.Exchanges().Of(ctx, last.ID)
	if err != nil {
		return nil, err
	}
	for _, exchange := range exchanges {
		if err := caller.MaySee(exchange.Labels); err != nil {
			return nil, err
		}
	}
	if h.Expert(in).IsZero() {
		if err := awaitRelease(ctx, lockPath(h.options.Home, last.ID)); err != nil {
			return nil, err
		}
	}
	return exchanges, h.Open(ctx, in)
}

func awaitRelease(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, releaseWait)
	defer cancel()
	lock := flock.New(path)
	defer lock.Close()
	_, err := lock.TryLockContext(ctx, 50*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return refusal.New(refusal.InvalidRequest,
			"Another amux process has that Session open. Close it there, or begin a new one.")
	}
	return err
}

// Expert returns what a conversation's Session runs. It is zero unless this process has that open.
func (h *Hub) Expert(in turn.Conversation) skills.Ref {
	h.mu.Lock()
	defer h.mu.Unlock()
	if c := h.conversations[in.Key]; c != nil && c.session != nil {
		return c.session.Expert
	}
	return skills.Ref{}
}
