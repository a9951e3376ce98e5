// Package eval runs versions of an expert on cases: blind comparisons, saved tests, and the search for
// an edit that passes more of them.
package eval

import (
	"context"
	"slices"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
)

// An Evaluator runs versions of experts on cases.
type Evaluator struct {
	Library   *gitops.Library
	Pipeline  *change.Pipeline
	Approvals *approval.Sessions
	Starter   *task.Starter
	Executor  *task.Executor
	Tasks     *task.Runner
	Log       zerolog.Logger
}

// An Asker is the owner for whom experts are run. A chat's turn is one, and so is the command line.
type Asker interface {
	change.Asker
	// ConfirmPlan reports whether the owner has agreed to runs that may have effects, or are many. A chat
	// says no at first, posts the plan, and calls its Again in the turn that confirms it.
	ConfirmPlan(ctx context.Context, plan approval.Plan) (confirmed bool, err error)
	// Tell gives the owner progress or a result.
	Tell(ctx context.Context, p turn.Post) error
}

// tellProgress only logs a failure, which is no reason to stop the runs.
func (e *Evaluator) tellProgress(ctx context.Context, owner Asker, p turn.Post) {
	if err := owner.Tell(ctx, p); err != nil && ctx.Err() == nil {
		e.Log.Warn().Err(err).Type("post", p).Msg("could not post progress")
	}
}

// freeze returns snapshots of both sides of a proposal. The baseline is the target as it is, a
// fork's source, or the template. The changed version gets a hidden candidate's ref.
func freeze(ctx context.Context, library *gitops.Library, p *change.Proposal) (baseline, changed *gitops.Snapshot, err error) {
	hidden := skills.Ref{Namespace: skills.CandidateNamespace(string(p.Preview.ID)), Name: p.Target.Name}
	if changed, err = p.Result.After.Snapshot(hidden); err != nil {
		return nil, nil, err
	}
	baseline, err = baselineOf(ctx, library, p)
	return baseline, changed, err
}

func baselineOf(ctx context.Context, library *gitops.Library, p *change.Proposal) (*gitops.Snapshot, error) {
	switch {
	case !p.Source.IsZero():
		return library.Latest(ctx, p.Source)
	case p.Operation == turn.Create:
		template, err := library.Preview(ctx, gitops.Change{Base: p.Change.Base, Put: p.Change.Put, SkipDiff: true})
		if err != nil {
			return nil, err
		}
		return template.After.Snapshot(p.Target)
	}
	return p.Result.Before.Snapshot(p.Target)
}

// mayHaveEffects reports whether running one of the experts as a Task could do more than produce an answer.
func mayHaveEffects(ctx context.Context, library *gitops.Library, experts ...*gitops.Snapshot) bool {
	return slices.ContainsFunc(experts, func(expert *gitops.Snapshot) bool {
		return expert.Profile.Permission > skills.ReadOnly ||
			slices.ContainsFunc(expert.Skills, func(s skills.Skill) bool { return s.Scripts }) ||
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
