package eval

import (
	"context"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/task"
	"amux/skills"
)

// MayHaveEffects reports whether running one of the experts as a Task could do more than produce an answer.
func MayHaveEffects(ctx context.Context, library *gitops.Library, experts ...*gitops.Snapshot) bool {
	return slices.ContainsFunc(experts, func(expert *gitops.Snapshot) bool {
		return expert.Profile.Permission > skills.ReadOnly || slices.ContainsFunc(expert.Skills, func(s skills.Skill) bool { return s.Scripts }) ||
			reachesTools(ctx, library, expert, 1)
	})
}

// reachesTools reports whether a Task at this depth, or a delegate below it, has scripts or MCP servers.
// A delegate never has more permission than its caller, but it keeps those. One that cannot be read may have them.
func reachesTools(ctx context.Context, library *gitops.Library, expert *gitops.Snapshot, depth int) bool {
	if expert.Profile.Scripts > skills.NoScripts || len(expert.Profile.MCPServers) > 0 {
		return true
	}
	return depth < task.MaxDepth && slices.ContainsFunc(expert.Profile.Delegates, func(ref skills.Ref) bool {
		delegate, err := experts.Successor(ctx, library, ref, expert.Revision)
		if err != nil {
			return !refusal.Is(err, refusal.NotFound)
		}
		return reachesTools(ctx, library, delegate, depth+1)
	})
}
