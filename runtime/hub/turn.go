package hub

import (
	"cmp"
	"context"
	"regexp"

	"amux/gitops"
	"amux/gitops/refusal"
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
	text         string // for the agent, in place of the message's own
}

// Caller is the turn's authority, for calls that the Handler makes itself.
func (t *Turn) Caller() turn.Caller { return t.caller }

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
	return t.hub.options.Store.SaveSession(context.WithoutCancel(ctx), next)
}

// MayEnd refuses a sender who may not stop or replace the Session.
func (t *Turn) MayEnd() error {
	return mayEnd(t.caller.Conversation, t.conversation.session.BeganBy, t.caller.Sender)
}

// New ends the Session and begins another with the same expert, as it is now.
func (t *Turn) New(ctx context.Context) error {
	if err := t.MayEnd(); err != nil {
		return err
	}
	latest, err := t.hub.sessions.successor(ctx, t.conversation.session.Session)
	if err != nil {
		return err
	}
	return t.replaceSession(ctx, latest.Ref)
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
	if err := t.MayEnd(); err != nil && t.conversation.session.BeganBy != "" {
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
	return t.replaceSession(ctx, expert)
}

func (t *Turn) replaceSession(ctx context.Context, expert skills.Ref) error {
	old := t.conversation.session
	next, err := t.hub.sessions.begin(ctx, old.Conversation, expert, old.BeganBy)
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
	if err := t.hub.sessions.retention().remove(context.WithoutCancel(ctx), old.ID); err != nil {
		t.hub.options.Log.Warn().Err(err).Msg("could not remove all of a finished Session")
	}
	t.hub.sessions.release(old)
	return nil
}

// Restart ends the agent's process, and with it its credential. The next turn
// resumes the conversation in a new one: at the latest revision if refresh is set.
func (t *Turn) Restart(ctx context.Context, refresh bool) error {
	if err := t.caller.Authorize(); err != nil {
		return err
	}
	s := t.conversation.session
	if refresh {
		latest, err := t.hub.sessions.successor(ctx, s.Session)
		if err != nil {
			return err
		}
		if err := t.update(ctx, func(s *state.Session) { s.Expert, s.Revision = latest.Ref, latest.Revision }); err != nil {
			return err
		}
	}
	t.hub.agents.stop(s.ID)
	return nil
}

// A Status describes a Session.
type Status struct {
	Expert   skills.Ref
	Revision gitops.Revision
	Outdated bool // the library has a newer revision of Expert
	Resumed  bool // its agent has answered before

	Agent, Model, Worker string
	Permission           skills.Permission
	Unavailable          error // why this sender's next prompt could not run, if it could not

	Awaiting     skills.Ref // the target of the shown preview
	AwaitingPull bool       // the shown preview is a pull, which has no target
	ByCode       bool       // the conversation confirms by code
	Library      error      // why main is not being served, if it is not
}

// Status describes the Session as this turn's sender would find it.
func (t *Turn) Status(ctx context.Context) Status {
	s := t.conversation.session
	status := Status{Expert: s.Expert, Revision: s.Revision, Resumed: s.AgentSession != "", Library: t.hub.options.Library.Valid(ctx)}
	status.ByCode = t.caller.Conversation.ConfirmsByCode
	if shown := s.approval.State().Shown; shown.Delivered() {
		status.Awaiting, status.AwaitingPull = shown.Target, shown.Operation == turn.Pull
	}
	expert, err := t.hub.sessions.frozen(ctx, s)
	if err != nil {
		status.Unavailable = err
		return status
	}
	status.Revision, status.Outdated = expert.Revision, t.newer(ctx, expert) != ""
	resolved, err := t.resolve(ctx, expert)
	status.Agent, status.Worker, status.Model = resolved.Placement.Agent, resolved.Placement.Worker, resolved.Model
	status.Permission, status.Unavailable = resolved.Effective(), err
	return status
}

// newer returns the digest of the expert as it is now, if that is not what the Session runs.
func (t *Turn) newer(ctx context.Context, running *gitops.Snapshot) string {
	if latest, err := t.hub.sessions.successor(ctx, t.conversation.session.Session); err == nil && latest.Digest != running.Digest {
		return latest.Digest
	}
	return ""
}
