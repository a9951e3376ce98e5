package experts

import (
	"context"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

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
