package eval

import (
	"cmp"
	"context"
	"slices"
	"time"

	"amux/runtime/turn"
	"amux/skills/suite"
)

// The limit of a command that names none is DefaultMaxRuns, or DefaultRunsPerCase for each case if that is more.
const (
	DefaultMaxRuns     = 400
	DefaultRunsPerCase = 10
)

// maxUnaskedRuns is the most runs that a chat begins a test with, unless the owner confirms a plan.
const maxUnaskedRuns = 60

// limitFor returns the most runs for some cases. asked is zero for the default.
func limitFor(asked int, cases []suite.Case) int {
	return cmp.Or(asked, max(DefaultMaxRuns, DefaultRunsPerCase*len(suite.Ready(cases))))
}

// estimate adds to a plan what its first runs cost, and reports whether the owner must confirm it.
func (r *runner) estimate(ctx context.Context, plan *turn.Plan, firstRuns int, effects bool) (ask bool) {
	plan.FirstRuns, plan.Harmless = min(firstRuns, plan.Runs), !effects
	if !effects && plan.FirstRuns <= maxUnaskedRuns {
		return false
	}
	perRun, err := r.tokensPerRun(ctx, *plan)
	if err != nil {
		r.evaluator.Log.Warn().Err(err).Msg("could not read earlier runs, so the plan has no tokens")
	}
	plan.FirstTokens = perRun * plan.FirstRuns
	return true
}

// tokensPerRun goes by the expert's latest test that reported tokens, graders included,
// or else by its turns and Tasks of the last 30 days. It is zero if neither is known.
func (r *runner) tokensPerRun(ctx context.Context, plan turn.Plan) (int, error) {
	expert := plan.Preview.Target
	earlier, err := r.evaluator.Results().ByExpert(ctx, r.caller)
	if err != nil {
		return 0, err
	}
	for _, test := range slices.Backward(earlier[expert]) {
		if test.Usage.Input != nil && test.Usage.Output != nil && test.Runs > 0 {
			return (*test.Usage.Input + *test.Usage.Output) / test.Runs, nil
		}
	}
	days, err := r.evaluator.Pipeline.Store.Usage().Since(ctx, time.Now().AddDate(0, 0, -30))
	var tokens, reported int
	for _, day := range days {
		if day.Expert == expert {
			tokens, reported = tokens+day.InputTokens+day.OutputTokens, reported+day.Reported
		}
	}
	return tokens / max(reported, 1), err
}
