package task

import (
	"amux/runtime/agent"
	"amux/runtime/experts"
	"amux/runtime/state"
)

// count adds one turn or Task to its expert's totals. A candidate counts as the expert that it would become.
func (a *Agent) count(usage agent.Usage) {
	if a.starter.Usage == nil {
		return
	}
	counts := state.Counts{Turns: 1}
	if a.info.Task != "" {
		counts = state.Counts{Tasks: 1}
	}
	if usage.Known {
		counts.Reported, counts.InputTokens, counts.OutputTokens = 1, usage.Input, usage.Output
	}
	if !usage.Known || usage.Partial {
		counts.Incomplete = 1
	}
	a.starter.Usage.Add(experts.PublishedRef(a.expert.Ref), counts, func(err error) {
		a.starter.Log.Warn().Err(err).Msg("could not count a turn, so amux usage leaves it out")
	})
}
