package hub

import (
	"cmp"
	"context"
	"regexp"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/consent"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

// A Turn gives one message the use of its Session. It is valid until its Handler returns.
type Turn struct {
	hub          *Hub
	conversation *conversation
	job          *job
	caller       turn.Caller
	text         string        // for the agent, in place of the message's own
	idle         time.Duration // how long the conversation had been without a turn
}

// Caller is the turn's authority, for calls that the Handler makes itself.
func (t *Turn) Caller() turn.Caller { return t.caller }

func (t *Turn) fromOwner() bool { return t.caller.Sender.Role == turn.Owner }

// version returns what the Session runs for this turn's sender.
func (t *Turn) version() turn.Version { return t.conversation.session.versionFor(t.caller.Sender) }

// setVersion changes what version returns.
func (t *Turn) setVersion(s *state.Session, expert *gitops.Snapshot) {
	if members := &s.Threads.Members; !t.fromOwner() && !members.Expert.IsZero() {
		members.Expert, members.Revision = expert.Ref, expert.Revision
	} else {
		s.Expert, s.Revision = expert.Ref, expert.Revision
	}
}

// frozen loads the sender's version.
func (t *Turn) frozen(ctx context.Context) (*gitops.Snapshot, error) {
	v := t.version()
	expert, err := t.hub.sessions.frozen(ctx, t.conversation.session, v)
	switch {
	case !refusal.Is(err, refusal.NotFound):
	case !t.fromOwner():
		err = refusal.New(refusal.NotFound, "This Session's expert has been withdrawn. Your next message begins a new Session.")
	case v.Revision != "":
		err = refusal.New(refusal.NotFound,
			"The library no longer has revision %s, which this Session runs. Send /restart --refresh-profile.", v.Revision.Short())
	}
	return expert, err
}

// AsOwner runs work with the turn's grant, and refuses if it has none.
func (t *Turn) AsOwner(ctx context.Context, work func(context.Context, *approval.Call) error) error {
	return t.hub.options.Approvals.Do(ctx, t.caller, work)
}

// Preview has a change shown to the turn's owner when the turn ends.
func (t *Turn) Preview(ctx context.Context, write change.Writer) error {
	return t.hub.options.Approvals.Do(ctx, t.caller, func(ctx context.Context, call *approval.Call) error { return call.Preview(ctx, write) })
}

func (t *Turn) handle(ctx context.Context) error {
	if t.caller.IsOwner() {
		if err := t.claim(ctx); err != nil {
			return err
		}
	}
	err := t.job.handle(ctx, t)
	if err == nil && t.job.message.Images != nil {
		t.post(ctx, turn.PicturesNotUsed)
	}
	return err
}

var commandWord = regexp.MustCompile(`^\s*(/[a-zA-Z-]{1,32})(\s|$)`)

// request names what the message asks for, without quoting it.
func (t *Turn) request() string {
	if match := commandWord.FindStringSubmatch(t.job.message.Text); match != nil {
		return match[1]
	}
	return "a turn of " + t.caller.Expert.String()
}

// claim records the sender as the one who began the conversation, if nobody has yet.
// Any message from an owner does that. From anyone else, only a prompt or /use does.
func (t *Turn) claim(ctx context.Context) error {
	return t.update(ctx, func(s *state.Session) { s.BeganBy = cmp.Or(s.BeganBy, t.caller.Sender.ID) })
}

// update changes what is stored of the Session.
func (t *Turn) update(ctx context.Context, change func(*state.Session)) error {
	s := t.conversation.session
	next := s.Session
	if change(&next); next == s.Session {
		return nil
	}
	t.hub.mu.Lock()
	s.Session = next
	t.hub.mu.Unlock()
	t.describeSession()
	return t.hub.options.Store.Sessions().Save(context.WithoutCancel(ctx), next)
}

// MayEnd refuses a sender who may not stop or replace the Session.
func (t *Turn) MayEnd() error {
	return mayEnd(t.caller.Conversation, t.conversation.session.BeganBy, t.caller.Sender)
}

// MayChoose refuses a sender who may not change the expert, because someone else has begun the conversation.
func (t *Turn) MayChoose() error {
	if t.conversation.session.BeganBy == "" {
		return nil
	}
	return t.MayEnd()
}

// New ends the Session and begins another with the same expert, as it is now.
// A member to whom that is no longer offered gets the conversation's default.
func (t *Turn) New(ctx context.Context) error {
	if err := t.MayEnd(); err != nil {
		return err
	}
	latest, same, err := t.offered(ctx)
	if err != nil {
		return err
	}
	chosen := false
	if s := t.conversation.session; s.Chosen {
		own, err := t.hub.sessions.successor(ctx, versionOf(s.Session))
		chosen = err == nil && own.Ref == latest.Ref
	}
	if err := t.replaceSession(ctx, latest.Ref, chosen); err != nil {
		return err
	}
	if !same {
		t.post(ctx, turn.ExpertWithdrawn)
	}
	return nil
}

// Use ends the Session and begins one with another expert. A member may choose only among
// the conversation's MemberExperts, and only where nobody else has begun the conversation.
func (t *Turn) Use(ctx context.Context, expert skills.Ref) error {
	if err := t.caller.Live(); err != nil {
		return err
	}
	if !t.caller.MayPick(expert) {
		return refusal.New(refusal.NotAuthorized, "Only an owner may begin a Session with %s. An owner can add it to member_experts.", expert)
	}
	if err := t.MayChoose(); err != nil {
		return err
	}
	latest, err := t.hub.sessions.latest(ctx, expert)
	if err != nil {
		return err
	}
	if err := t.caller.MaySee(latest.Labels); err != nil {
		return err
	}
	if err := t.claim(ctx); err != nil {
		return err
	}
	return t.replaceSession(ctx, expert, t.fromOwner())
}

// replaceSession begins the conversation's next Session. chosen says that an owner chose its expert.
func (t *Turn) replaceSession(ctx context.Context, expert skills.Ref, chosen bool) error {
	old := t.conversation.session
	next, err := t.hub.sessions.begin(ctx, state.Session{Conversation: old.Conversation, Expert: expert, BeganBy: old.BeganBy, Chosen: chosen})
	if err != nil {
		return err
	}
	t.hub.mu.Lock()
	t.conversation.session = next
	t.hub.mu.Unlock()
	// The rest of the turn belongs to the new Session, where its message confirms nothing.
	t.begin(consent.Binding{})

	if dropped := old.approval.Abandoned(); dropped != nil {
		t.post(ctx, dropped)
	}
	t.hub.tasks.Stop(old.ID)
	t.hub.agents.stop(old.ID)
	kept, err := t.hub.sessions.retention().end(context.WithoutCancel(ctx), old.ID)
	if err != nil {
		t.hub.options.Log.Warn().Err(err).Msg("could not remove all of a finished Session")
	}
	for _, workspace := range kept {
		t.post(ctx, workspace)
	}
	t.hub.sessions.release(old)
	return nil
}

// Restart ends the agent's process, and with it its credential. The next turn
// resumes the conversation in a new one: at the latest revision if refresh is set.
func (t *Turn) Restart(ctx context.Context, refresh bool) error {
	if err := t.MayEnd(); err != nil {
		return err
	}
	if !t.fromOwner() {
		if moved, err := t.leaveWithdrawn(ctx); moved || err != nil {
			return err
		}
	}
	if refresh {
		if err := t.refresh(ctx); err != nil {
			return err
		}
	}
	t.hub.agents.stop(t.conversation.session.ID)
	return nil
}

// A Status describes a Session.
type Status struct {
	Expert   skills.Ref
	Revision gitops.Revision
	Outdated bool // the library has a newer revision of Expert, which this sender may load
	Resumed  bool // its agent has answered before

	Agent, Model, Worker string
	Permission           skills.Permission
	Unavailable          error // why this sender's next prompt could not run, if it could not

	Awaiting     skills.Ref // the target of the shown preview, for an owner
	AwaitingPull bool       // the shown preview is a pull, which has no target
	ByCode       bool       // the conversation confirms by code
	Library      error      // why main is not being served, if it is not
}

// Status describes the Session as this turn's sender would find it.
func (t *Turn) Status(ctx context.Context) Status {
	s, v := t.conversation.session, t.version()
	status := Status{Expert: v.Expert, Revision: v.Revision, Resumed: s.Answered(), Library: t.hub.options.Library.Valid(ctx)}
	status.ByCode = t.caller.Conversation.ConfirmsByCode
	if shown := s.approval.State().Shown; shown.Delivered() && t.fromOwner() {
		status.Awaiting, status.AwaitingPull = shown.Target, shown.Operation == turn.Pull
	}
	expert, err := t.frozen(ctx)
	if err != nil {
		status.Unavailable = err
		return status
	}
	status.Revision, status.Outdated = expert.Revision, t.MayEnd() == nil && t.newer(ctx, expert) != ""
	resolved, err := t.resolve(ctx, expert)
	status.Agent, status.Worker, status.Model = resolved.Placement.Agent, resolved.Placement.Worker, resolved.Model
	status.Permission, status.Unavailable = resolved.Effective(), err
	return status
}

// newer returns the digest of the expert as it is now, if that is not what the Session runs.
func (t *Turn) newer(ctx context.Context, running *gitops.Snapshot) string {
	if latest, err := t.hub.sessions.successor(ctx, t.version()); err == nil && latest.Digest != running.Digest {
		return latest.Digest
	}
	return ""
}
