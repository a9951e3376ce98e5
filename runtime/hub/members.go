package hub

import (
	"context"
	"errors"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
)

// followLibrary moves a member off an expert that has been withdrawn, and
// to the published revision if the conversation has been idle. It says so.
func (t *Turn) followLibrary(ctx context.Context) error {
	s, idle := t.conversation.session, t.conversation.idle
	t.conversation.idle = 0
	if t.fromOwner() || t.caller.MaySee(s.approval.State().Read) != nil { // the launch refuses that
		return nil
	}
	if moved, err := t.leaveWithdrawn(ctx); moved || err != nil {
		return err
	}
	after := time.Duration(t.hub.options.Refresh)
	if after <= 0 || idle < after || s.approval.Abandoned() != nil || t.version().Revision == "" {
		return nil
	}
	running, err := t.loadVersion(ctx)
	if err != nil || t.newerDigest(ctx, running) == "" {
		return err
	}
	if err := t.refresh(ctx); err != nil {
		return err
	}
	t.hub.options.Pool.stop(s.ID)
	t.post(ctx, turn.Refreshed)
	return nil
}

// offered returns the sender's expert as it is published. If that is retired, confidential or no longer
// offered to a member, the member gets the conversation's default, and same is false.
func (t *Turn) offered(ctx context.Context) (_ *gitops.Snapshot, same bool, _ error) {
	latest, err := t.hub.successor(ctx, t.version())
	if t.fromOwner() || err != nil && !refusal.Is(err, refusal.NotFound) {
		return latest, true, err
	}
	if err == nil && t.caller.MaySee(latest.Labels) == nil {
		if ok, err := experts.Offered(ctx, t.hub.options.Library, t.caller, latest.Ref); ok || err != nil {
			return latest, true, err
		}
	}
	latest, err = t.hub.successor(ctx, turn.Version{Expert: t.caller.Conversation.Default()})
	if refusal.Is(err, refusal.NotFound) {
		err = refusal.New(refusal.NotFound,
			"This conversation's expert has been withdrawn, and no other takes its place. Ask an owner.")
	} else if err == nil {
		err = t.caller.MaySee(latest.Labels)
	}
	return latest, false, err
}

// leaveWithdrawn moves a member to a new Session or thread if their expert is retired or
// no longer offered, or its version was taken back. It reports whether it did.
func (t *Turn) leaveWithdrawn(ctx context.Context) (bool, error) {
	next, same, err := t.offered(ctx)
	if err != nil {
		return false, err
	}
	notice := turn.ExpertWithdrawn
	if same {
		if back, err := t.takenBack(ctx, next); !back || err != nil {
			return false, err
		}
		notice = turn.VersionWithdrawn
	}
	if s := t.conversation.session; s.AgentSession != "" || s.Chosen || s.approval.Abandoned() != nil {
		err = t.moveMembers(ctx, next)
	} else {
		err = t.replaceSession(ctx, next.Ref, false)
	}
	if err == nil {
		t.post(ctx, notice)
	}
	return err == nil, err
}

// takenBack reports whether the sender's version has been undone, or is gone from the library.
func (t *Turn) takenBack(ctx context.Context, published *gitops.Snapshot) (bool, error) {
	s := t.conversation.session
	if t.version().Revision == "" || s.checkedAt == published.Revision {
		return false, nil
	}
	running, err := t.loadVersion(ctx)
	if refusal.Is(err, refusal.NotFound) {
		return true, nil
	} else if err != nil || running.Digest == published.Digest {
		return false, err
	}
	back, err := t.hub.options.Library.TakenBack(ctx, running)
	if !back && err == nil {
		s.checkedAt = published.Revision
	}
	return back, err
}

// moveMembers begins the members' thread again with another expert, and leaves the rest of an owner's Session as it is.
func (t *Turn) moveMembers(ctx context.Context, expert *gitops.Snapshot) error {
	s := t.conversation.session
	exchanges, err := t.hub.options.Store.Exchanges().Of(ctx, s.ID)
	if err != nil {
		return err
	}
	t.hub.options.Pool.stop(s.ID)
	return t.update(ctx, func(s *state.Session) {
		s.Threads.Members = state.MembersThread{Expert: expert.Ref, Revision: expert.Revision, Since: lastNumber(exchanges)}
	})
}

// A Refresh is the value of session_refresh: how long a conversation is idle before
// a member's message gets the published revision. Zero is never.
type Refresh time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Refresh) UnmarshalText(text []byte) error {
	after, err := time.ParseDuration(string(text))
	if string(text) != "never" && (err != nil || after <= 0) {
		return errors.New("write it as a time above zero, such as 30m, or as never")
	}
	*r = Refresh(after)
	return nil
}
