package task

import (
	"context"

	"amux/runtime/agent"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

// checkBudget refuses a caller who may spend no more today.
func (s *Starter) checkBudget(ctx context.Context, caller turn.Caller) error {
	if s.CheckBudget == nil {
		return nil
	}
	return s.CheckBudget(ctx, caller)
}

// count adds one turn or Task to the usage of its expert, and of the sender whose message led to it.
// A candidate counts as the expert that it would become.
func (a *Agent) count(ctx context.Context, caller turn.Caller, answer agent.Answer) {
	if a.starter.Usage == nil {
		return
	}
	usage, counts := answer.Usage, state.Counts{Turns: 1}
	if a.info.Task != "" {
		counts = state.Counts{Tasks: 1}
	}
	if usage.Known {
		counts.Reported = 1
		counts.InputTokens, counts.CachedTokens, counts.OutputTokens = usage.Input, usage.Cached, usage.Output
	}
	if !usage.Known || usage.Partial {
		counts.Incomplete = 1
	}
	use := state.Use{
		Version: turn.Version{Expert: experts.PublishedRef(a.expert.Ref), Revision: a.expert.Revision},
		Person:  caller.Sender.ID, Agent: a.resolved.Placement.Agent, Model: a.resolved.Model,
	}
	if use.Revision == "" { // a change has none, and is made to the expert that has its name now
		if now, err := a.starter.Library.Current(context.WithoutCancel(ctx), skills.Local); err == nil {
			use.Revision = now.Revision
		}
	}
	a.starter.Usage.Add(use, counts, answer.Skills, func(err error) {
		a.starter.Log.Warn().Err(err).Msg("could not count a turn, so amux usage leaves it out")
	})
}
