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

// listCases returns a result for each case, ready or skipped.
func listCases(cases []suite.Case) []turn.CaseResult {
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
func (r *runner) Run(ctx context.Context, v *version, cases []suite.Case, n int) []turn.CaseResult {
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
func (r *runner) Pairs(ctx context.Context, baseline, candidate *version, cases []suite.Case, n int) []turn.CaseResult {
	return r.each(ctx, cases, func(c suite.Case, result *turn.CaseResult) error {
		return r.addPairs(ctx, baseline, candidate, c, n, result)
	})
}

// Race runs each case in pairs until decideRace has a status for it, or a run ends in an error.
func (r *runner) Race(ctx context.Context, baseline, candidate *version, cases []suite.Case) []turn.CaseResult {
	return r.each(ctx, cases, func(c suite.Case, result *turn.CaseResult) error {
		for n := openingPairs; ; n = 1 {
			if err := r.addPairs(ctx, baseline, candidate, c, n, result); err != nil || result.Status == turn.CaseError {
				return err
			}
			if status, decided := decideRace(result.Baseline, result.Runs); decided {
				result.Status = status
				return nil
			}
		}
	})
}

func (r *runner) addPairs(ctx context.Context, baseline, candidate *version, c suite.Case, n int, result *turn.CaseResult) error {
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
func (r *runner) each(ctx context.Context, cases []suite.Case, decide func(suite.Case, *turn.CaseResult) error) []turn.CaseResult {
	results, progress := listCases(cases), turn.TestProgress{Cases: len(suite.Ready(cases))}
	var telling sync.Mutex
	tell := func(ended int) {
		telling.Lock()
		defer telling.Unlock()
		if progress.Done += ended; r.progress != nil && progress.Cases > 0 && ctx.Err() == nil {
			r.progress(progress)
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

func (r *runner) leaveUndecided(result *turn.CaseResult, why error) {
	result.Status, result.Reason = turn.CaseSkipped, why.Error()
	if len(result.Runs) > 0 {
		result.Status = turn.CaseUnclear
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cutShort = true
}

// sample makes n graded trials of a case, side by side. It starts all of those runs or none.
func (r *runner) sample(ctx context.Context, c suite.Case, n int, versions ...*version) ([]turn.CaseRuns, error) {
	if ctx.Err() != nil {
		return nil, errStopped
	}
	if !r.spend(n * len(versions)) {
		return nil, errNoRunsLeft
	}
	runs := make([]turn.CaseRuns, len(versions))
	for v := range runs {
		runs[v] = make(turn.CaseRuns, n)
	}
	err := r.sideBySide(n, func(i int) {
		err := r.trial(ctx, c, versions, func(answers []task.JobResult) error {
			return r.sideBySide(len(answers), func(v int) { runs[v][i] = r.grade(ctx, c, answers[v]) })
		})
		if err != nil {
			for v := range runs {
				runs[v][i] = turn.CaseRun{Status: turn.CaseError, Reason: err.Error()}
			}
		}
	})
	if ctx.Err() != nil {
		return nil, errStopped
	}
	return runs, err
}

// The rule of the race. docs/dev/performance.md says how often it is wrong.
const (
	openingPairs = 2
	winningLead  = 7
	// maxPairs is the most pairs that a race spends on one case.
	maxPairs = 10
)

// decideRace applies the rule of the race to the pairs so far. If it has not decided, the case needs one more.
func decideRace(baseline, candidate turn.CaseRuns) (status turn.CaseStatus, decided bool) {
	pairs, agree := len(candidate), true
	for i := range pairs {
		agree = agree && baseline[i].Status == candidate[i].Status
	}
	switch lead := candidate.Passed() - baseline.Passed(); {
	case agree:
		return turn.CaseUnchanged, pairs >= openingPairs
	case lead >= winningLead:
		return turn.CaseFixed, true
	case -lead >= winningLead:
		return turn.CaseRegressed, true
	default:
		return turn.CaseUnclear, max(lead, -lead)+maxPairs-pairs < winningLead
	}
}
