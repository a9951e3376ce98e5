package experts

import (
	"context"
	"slices"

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
