package eval

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills/suite"
)

// List returns a result for each case, ready or skipped.
func List(cases []suite.Case) []turn.CaseResult {
	results := make([]turn.CaseResult, len(cases))
	for i, c := range cases {
		results[i] = turn.CaseResult{ID: c.ID, Source: c.Source, Prompt: c.Prompt, Status: turn.CaseReady, Reason: c.Skipped}
		if c.Skipped != "" {
			results[i].Status = turn.CaseSkipped
		}
	}
	return results
}

// Run runs each case n times: passed, failed, flaky, error or skipped. Like Pairs and
// Race, it returns a result for each case, in their order.
func (r *Runner) Run(ctx context.Context, v *Version, cases []suite.Case, n int) []turn.CaseResult {
	return r.each(ctx, cases, func(c suite.Case, result *turn.CaseResult) error {
		runs, err := r.sample(ctx, c, n, v)
		if err != nil {
			return err
		}
		result.Runs = runs[0]
		summarize(result)
		return nil
	})
}

// Pairs runs each case n times on both versions. The status is the candidate's own, as
// Run gives it, or error if a run of either version ended in one.
func (r *Runner) Pairs(ctx context.Context, baseline, candidate *Version, cases []suite.Case, n int) []turn.CaseResult {
	return r.each(ctx, cases, func(c suite.Case, result *turn.CaseResult) error {
		return r.addPairs(ctx, baseline, candidate, c, n, result)
	})
}

// Race runs each case in pairs until Decide has a status for it, or a run ends in an error.
func (r *Runner) Race(ctx context.Context, baseline, candidate *Version, cases []suite.Case) []turn.CaseResult {
	return r.each(ctx, cases, func(c suite.Case, result *turn.CaseResult) error {
		for n := openingPairs; ; n = 1 {
			if err := r.addPairs(ctx, baseline, candidate, c, n, result); err != nil || result.Status == turn.CaseError {
				return err
			}
			if status, decided := Decide(result.Baseline, result.Runs); decided {
				result.Status = status
				return nil
			}
		}
	})
}

func (r *Runner) addPairs(ctx context.Context, baseline, candidate *Version, c suite.Case, n int, result *turn.CaseResult) error {
	runs, err := r.sample(ctx, c, n, baseline, candidate)
	if err != nil {
		return err
	}
	result.Baseline, result.Runs = append(result.Baseline, runs[0]...), append(result.Runs, runs[1]...)
	summarize(result)
	return nil
}

// summarize gives a result the status that its runs so far earn.
func summarize(result *turn.CaseResult) {
	broken, failed := slices.Concat(result.Runs, result.Baseline).First(turn.CaseError), result.Runs.First(turn.CaseFailed)
	switch {
	case broken != nil:
		result.Status, result.Reason = turn.CaseError, broken.Reason
	case failed == nil:
		result.Status, result.Reason = turn.CasePassed, ""
	case result.Runs.Passed() == 0:
		result.Status, result.Reason = turn.CaseFailed, failed.Reason
	default:
		result.Status, result.Reason = turn.CaseFlaky, failed.Reason
	}
}

// Why a case was left undecided.
var (
	errNoRunsLeft = errors.New("the limit of runs was reached first")
	errStopped    = errors.New("the test was stopped first")
)

// each decides the cases that can run. No more are under way than can run at once, so that
// those which have begun end soon, and other Tasks do not queue behind a whole suite.
func (r *Runner) each(ctx context.Context, cases []suite.Case, decide func(suite.Case, *turn.CaseResult) error) []turn.CaseResult {
	results, progress := List(cases), turn.TestProgress{Cases: len(suite.Ready(cases))}
	var telling sync.Mutex
	tell := func(ended int) {
		telling.Lock()
		defer telling.Unlock()
		if progress.Done += ended; r.Progress != nil && progress.Cases > 0 && ctx.Err() == nil {
			r.Progress(progress)
		}
	}
	tell(0)
	var running errgroup.Group
	running.SetLimit(r.evaluator.Executor.Limit())
	for i, c := range cases {
		if c.Skipped != "" {
			continue
		}
		running.Go(func() error {
			if err := decide(c, &results[i]); err != nil {
				r.leaveUndecided(&results[i], err)
			} else {
				tell(1)
			}
			return nil
		})
	}
	_ = running.Wait() // no goroutine returns an error
	return results
}

func (r *Runner) leaveUndecided(result *turn.CaseResult, why error) {
	result.Status, result.Reason = turn.CaseSkipped, why.Error()
	if len(result.Runs) > 0 {
		result.Status = turn.CaseUnclear
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cutShort = true
}

// sample runs a case n times on each version, side by side. It starts all of those runs or none.
func (r *Runner) sample(ctx context.Context, c suite.Case, n int, versions ...*Version) ([]turn.CaseRuns, error) {
	if ctx.Err() != nil {
		return nil, errStopped
	}
	if !r.spend(n * len(versions)) {
		return nil, errNoRunsLeft
	}
	runs := make([]turn.CaseRuns, len(versions))
	var running sync.WaitGroup
	for v, version := range versions {
		runs[v] = make(turn.CaseRuns, n)
		for i := range n {
			running.Go(func() {
				if err := task.CatchPanic(r.evaluator.Starter.Log, func() error { runs[v][i] = r.once(ctx, version, c); return nil }); err != nil {
					runs[v][i] = turn.CaseRun{Status: turn.CaseError, Reason: err.Error()}
				}
			})
		}
	}
	running.Wait()
	if ctx.Err() != nil {
		return nil, errStopped
	}
	return runs, nil
}
