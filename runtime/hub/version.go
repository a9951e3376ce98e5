package hub

import (
	"context"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

// versionFor returns what the Session runs for a sender.
func (s *session) versionFor(sender turn.Sender) turn.Version {
	if members := s.Threads.Members; sender.Role != turn.Owner && !members.Expert.IsZero() {
		return turn.Version{Expert: members.Expert, Revision: members.Revision}
	}
	return versionOf(s.Session)
}

// setVersion changes what versionFor returns for a sender.
func setVersion(s *state.Session, sender turn.Sender, expert *gitops.Snapshot) {
	if members := &s.Threads.Members; sender.Role != turn.Owner && !members.Expert.IsZero() {
		members.Expert, members.Revision = expert.Ref, expert.Revision
	} else {
		s.Expert, s.Revision = expert.Ref, expert.Revision
	}
}

func versionOf(s state.Session) turn.Version {
	return turn.Version{Expert: s.Expert, Revision: s.Revision}
}

// version returns what the Session runs for this turn's sender.
func (t *Turn) version() turn.Version { return t.conversation.session.versionFor(t.caller.Sender) }

// loadVersion loads the sender's version.
func (t *Turn) loadVersion(ctx context.Context) (*gitops.Snapshot, error) {
	v := t.version()
	expert, err := t.hub.snapshotOf(ctx, t.conversation.session, v)
	switch {
	case !refusal.Is(err, refusal.NotFound):
	case !t.fromOwner():
		err = refusal.New(refusal.NotFound, "This Session's expert has been withdrawn. Your next message begins a new Session.")
	case v.Revision != "":
		err = refusal.New(refusal.NotFound,
			"The library no longer has revision %s, which this Session runs. Send /restart --refresh-profile.",
			v.Revision.Short())
	}
	return expert, err
}

// snapshotOf loads a version that s runs, and keeps it for the next turn. Until its first launch, that is the latest.
func (h *Hub) snapshotOf(ctx context.Context, s *session, v turn.Version) (*gitops.Snapshot, error) {
	if v.Revision == "" {
		return h.successor(ctx, v)
	}
	if s.snapshot == nil || s.snapshot.Revision != v.Revision || s.snapshot.Ref != v.Expert {
		view, err := h.options.Library.At(ctx, v.Expert.Namespace, v.Revision)
		if err != nil {
			return nil, err
		}
		if s.snapshot, err = view.Snapshot(v.Expert); err != nil {
			return nil, err
		}
	}
	return s.snapshot, nil
}

// latest returns an expert as the library has it now.
func (h *Hub) latest(ctx context.Context, ref skills.Ref) (*gitops.Snapshot, error) {
	if ref.Namespace.IsCandidate() {
		return nil, refusal.New(refusal.NotFound, "There is no expert %s. Send /experts to see which there are.", ref)
	}
	return h.options.Library.Latest(ctx, ref)
}

// successor returns a version's expert as the library has it now, perhaps under another name.
func (h *Hub) successor(ctx context.Context, v turn.Version) (*gitops.Snapshot, error) {
	return experts.Successor(ctx, h.options.Library, v.Expert, v.Revision)
}

// newerDigest returns the digest of the expert as it is now, if that is not what the Session runs.
func (t *Turn) newerDigest(ctx context.Context, running *gitops.Snapshot) string {
	if latest, err := t.hub.successor(ctx, t.version()); err == nil && latest.Digest != running.Digest {
		return latest.Digest
	}
	return ""
}

// refresh moves the sender to the published revision of their expert, and keeps the conversation.
func (t *Turn) refresh(ctx context.Context) error {
	latest, err := t.hub.successor(ctx, t.version())
	if err != nil {
		return err
	}
	if !t.fromOwner() {
		if err := t.caller.MaySee(latest.Labels); err != nil {
			return err
		}
	}
	return t.update(ctx, func(s *state.Session) {
		setVersion(s, t.caller.Sender, latest)
		if members := &s.Threads.Members; t.fromOwner() && members.Expert == latest.Ref {
			members.Expert, members.Revision = skills.Ref{}, ""
		}
	})
}
