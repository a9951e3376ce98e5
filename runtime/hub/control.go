package hub

import (
	"context"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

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
		own, err := t.hub.successor(ctx, versionOf(s.Session))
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
		return refusal.New(refusal.NotAuthorized,
			"Only an owner may begin a Session with %s. An owner can add it to member_experts.", expert)
	}
	if err := t.MayChoose(); err != nil {
		return err
	}
	latest, err := t.hub.latest(ctx, expert)
	if err != nil {
		return err
	}
	if err := t.caller.MaySee(latest.Labels); err != nil {
		return err
	}
	if err := t.recordBeganBy(ctx); err != nil {
		return err
	}
	return t.replaceSession(ctx, expert, t.fromOwner())
}

// replaceSession begins the conversation's next Session. chosen says that an owner chose its expert.
func (t *Turn) replaceSession(ctx context.Context, expert skills.Ref, chosen bool) error {
	old := t.conversation.session
	next, err := t.hub.beginSession(ctx, state.Session{
		Conversation: old.Conversation, Expert: expert, BeganBy: old.BeganBy, Chosen: chosen,
		Threads: state.Threads{Writers: old.Threads.Writers},
	})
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
	t.hub.options.Tasks.Stop(old.ID)
	t.hub.options.Pool.stop(old.ID)
	kept, err := t.hub.retention.end(context.WithoutCancel(ctx), old.ID)
	if err != nil {
		t.hub.options.Log.Warn().Err(err).Msg("could not remove all of a finished Session")
	}
	for _, workspace := range kept {
		if workspace.OwnersOnly && !t.fromOwner() {
			t.hub.options.Log.Warn().Str("path", workspace.Path).Str("worker", workspace.Worker).
				Msg("a member's message ended a Session, and the files that an owner's turn left unsent are kept")
		} else {
			t.post(ctx, workspace)
		}
	}
	t.hub.releaseSession(old)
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
	t.hub.options.Pool.stop(t.conversation.session.ID)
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
		status.Awaiting, status.AwaitingPull = shown.Target, shown.Operation != "" && shown.Target.IsZero()
	}
	expert, err := t.loadVersion(ctx)
	if err != nil {
		status.Unavailable = err
		return status
	}
	status.Revision, status.Outdated = expert.Revision, t.MayEnd() == nil && t.newerDigest(ctx, expert) != ""
	resolved, err := t.resolve(ctx, expert)
	status.Agent, status.Worker, status.Model = resolved.Placement.Agent, resolved.Placement.Worker, resolved.Model
	status.Permission, status.Unavailable = resolved.Effective(), err
	return status
}
