package experts

import (
	"cmp"
	"context"
	"slices"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// Rights is the one decision on what a frozen expert may do for a caller, and is asked at every
// launch and every call. It gives the lesser of the frozen and the published Profile, within the
// caller's Ceiling. A retired expert has no rights. A version under test, which the library has
// never held, has its own. Delegates keep the names that they had at the frozen revision.
//
// Whether a secret or a server is for members is a matter of config.yaml, on the machine that holds it.
func Rights(ctx context.Context, library *gitops.Library, caller turn.Caller, frozen *gitops.Snapshot) (skills.Rights, error) {
	rights := frozen.Profile.Rights()
	rights.Permission = min(rights.Permission, caller.Ceiling())
	if frozen.Revision == "" || frozen.Ref.Namespace.IsCandidate() {
		return rights, nil
	}
	published, err := Successor(ctx, library, frozen.Ref, frozen.Revision)
	switch {
	case refusal.Is(err, refusal.NotFound):
		return skills.Rights{}, nil
	case err != nil:
		return skills.Rights{}, err
	case published.Revision == frozen.Revision:
		return rights, nil
	}
	limit := published.Profile.Rights()
	limit.Delegates = nil
	for _, delegate := range rights.Delegates {
		now, err := Successor(ctx, library, delegate, frozen.Revision)
		if err == nil && slices.Contains(published.Profile.Delegates, now.Ref) {
			limit.Delegates = append(limit.Delegates, delegate)
		} else if err != nil && !refusal.Is(err, refusal.NotFound) {
			return skills.Rights{}, err
		}
	}
	return rights.Within(limit), nil
}

// Visible returns an expert as it is now, if the caller may see it.
func Visible(ctx context.Context, library *gitops.Library, caller turn.Caller, expert skills.Ref) (*gitops.Snapshot, error) {
	snapshot, err := library.Latest(ctx, expert)
	if err != nil {
		return nil, err
	}
	return snapshot, caller.MaySee(snapshot.Labels)
}

// MayRun refuses a frozen expert that the caller may not see, either as it was frozen
// or as it is now. Otherwise it returns the labels that running it exposes.
func MayRun(ctx context.Context, library *gitops.Library, caller turn.Caller, expert *gitops.Snapshot) (skills.Labels, error) {
	view, err := ViewAt(ctx, library, PublishedRef(expert.Ref).Namespace, expert.Revision)
	if err != nil {
		return nil, err
	}
	labels := view.Labels(expert.Profile.Units()...).With(expert.Labels)
	return labels, caller.MaySee(labels)
}

// Offered reports whether the caller may talk to an expert, named as it is now, in their conversation. A member
// may if it is one of the MemberExperts, the conversation's default, or the one that an owner chose there.
// Each of those follows a rename, until another expert takes the name. It says nothing of labels.
func Offered(ctx context.Context, library *gitops.Library, caller turn.Caller, expert skills.Ref) (bool, error) {
	if caller.MayPick(expert) {
		return true, nil
	}
	in := caller.Conversation
	named := []turn.Version{{Expert: in.Default()}, caller.Chosen}
	if in.MemberExperts != nil {
		for _, listed := range in.MemberExperts.Listed {
			if in.MemberExperts.Has(listed) {
				named = append(named, turn.Version{Expert: listed})
			}
		}
	}
	for _, one := range named {
		if one.Expert.Namespace != expert.Namespace {
			continue
		}
		now, err := Successor(ctx, library, one.Expert, one.Revision)
		if err == nil && now.Ref == expert {
			return true, nil
		} else if err != nil && !refusal.Is(err, refusal.NotFound) {
			return false, err
		}
	}
	return false, nil
}

// AuthorChild is the expert that revises another, and keeps its source from whoever asked.
var AuthorChild = skills.Ref{Namespace: skills.Builtin, Name: "expert-author"}

// A Reader is whoever reads an expert's source, perhaps to change it. The zero Reader is a person.
type Reader struct {
	model bool
	// cleared holds the labels whose source a model may read.
	cleared skills.Labels
	// Knows holds the labels whose source may already be in a model's conversation.
	Knows skills.Labels
}

// AgentReader returns a Session's own agent, which may read nothing confidential.
func AgentReader(knows skills.Labels) Reader { return Reader{model: true, Knows: knows} }

// Child is a model that r has given a task, and that may read what carries these
// labels. It also knows what r knows, since r wrote its prompt.
func (r Reader) Child(labels skills.Labels) Reader {
	return Reader{model: true, cleared: labels, Knows: r.Knows.With(labels)}
}

// IsModel reports whether r is a model, and not a person.
func (r Reader) IsModel() bool { return r.model }

// MayRead refuses source with these labels, unless both r and the caller's chat may see it.
func (r Reader) MayRead(caller turn.Caller, labels skills.Labels) error {
	switch {
	case !r.model || r.cleared.Covers(labels):
		return caller.MaySee(labels)
	case len(r.cleared) > 0:
		return refusal.New(refusal.ForbiddenPath,
			"That belongs to another confidential expert. Keep to this expert and its own Skills.")
	}
	return refusal.New(refusal.DelegationRequired,
		"That is a confidential expert, or one of its Skills, so it cannot be read, changed or shared here. "+
			"To change that expert, delegate: "+
			"call task_run with profile_ref %s, the expert in target_ref, and the owner's request in prompt.", AuthorChild)
}

// LogRefusal is the one place where refusals of authority are logged, with who asked
// for what. It ignores any other error. request names a command or a tool; it must
// not hold the text of a message, which could be confidential.
func LogRefusal(log zerolog.Logger, caller turn.Caller, request string, err error) {
	if !refusal.Is(err, refusal.NotAuthorized) && !refusal.Is(err, refusal.DelegationRequired) {
		return
	}
	entry := log.Warn().Str("sender", cmp.Or(caller.Sender.ID, "unknown")).Str("request", request)
	if caller.Session != "" {
		entry.Str("session", string(caller.Session))
	}
	if task := caller.Task(); task != "" {
		entry.Str("task", string(task))
	}
	entry.Str("reason", err.Error()).Msg("refused")
}
