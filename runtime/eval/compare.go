// Package eval runs versions of an expert on cases: blind comparisons, saved tests, and the search for
// an edit that passes more of them.
package eval

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/consent"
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

// A Pairing asks to compare two snapshots on some cases.
type Pairing struct {
	Baseline, Changed *gitops.Snapshot
	// Change names what is compared, in the report. It is hidden from the judges.
	Change  consent.Change
	Goal    string
	Cases   []Case
	Repeats int // of each case

	Preferences task.Preferences
	Options     task.JobOptions
}

// A Comparison is a Request that is ready to run.
type Comparison struct {
	// Effective is the most permission that either version's agent really has.
	Effective skills.Permission
	// Prompts holds one prompt for each pair. It is empty if nothing can run.
	Prompts []string

	evaluator *Evaluator
	caller    turn.Caller
	request   Pairing
	checks    [][]check // by case
	// The Jobs that each run and each judge is a copy of.
	baseline, changed, judge task.Job
	report                   turn.Report
}

// Arrange refuses a faulty request before anything runs. If the versions cannot run
// at all, that is not the caller's fault, so the Comparison's report says why.
func (e *Evaluator) Arrange(ctx context.Context, caller turn.Caller, request Pairing) (_ *Comparison, err error) {
	c := &Comparison{evaluator: e, caller: caller, request: request}
	if c.checks, err = compile(request.Cases); err != nil {
		return nil, err
	}
	both, err := e.resolveBoth(ctx, caller, request.Baseline, request.Changed, request.Preferences)
	if err == nil {
		c.judge, err = e.judge(ctx, caller, both[0].Placement.Worker, request.Options.Timeout)
	}
	c.report = turn.Report{Target: request.Change.Target, Agent: both.agents(), Model: both[0].Model}
	switch {
	case errors.Is(err, errNoSharedModel):
		c.report.Verdict, c.report.Reason = turn.Incomparable, err.Error()
		return c, nil
	case refusal.Is(err, refusal.NoAgent):
		c.report.Verdict, c.report.Reason = turn.Inconclusive, err.Error()
		return c, nil
	case err != nil:
		return nil, err
	}
	c.Effective = both.effective()
	c.baseline = task.NewJob(caller, request.Baseline, both[0], request.Options)
	c.changed = task.NewJob(caller, request.Changed, both[1], request.Options)
	c.baseline.NeedsAll, c.changed.NeedsAll = true, true
	for i, test := range request.Cases {
		for repeat := range request.Repeats {
			c.Prompts = append(c.Prompts, test.Prompt)
			c.report.Pairs = append(c.report.Pairs, turn.Pair{Case: i + 1, Repeat: repeat + 1, Prompt: test.Prompt})
		}
	}
	return c, nil
}

// Run runs every pair side by side, and each pair's judges as soon as it has ended.
// It calls progress as pairs are decided. A Comparison runs only once.
func (c *Comparison) Run(ctx context.Context, progress func(turn.Progress)) turn.Report {
	began, pairs := time.Now(), c.report.Pairs
	decided := make(chan struct{}, len(pairs))
	for i := range pairs {
		go func() {
			if err := task.CatchPanic(c.evaluator.Starter.Log, func() error { c.decide(ctx, &pairs[i]); return nil }); err != nil {
				pairs[i].Verdict, pairs[i].Reason = turn.Inconclusive, err.Error()
			}
			decided <- struct{}{}
		}()
	}
	for done := range pairs {
		if ctx.Err() == nil {
			progress(turn.Progress{Done: done, Pairs: len(pairs)})
		}
		<-decided
	}
	c.report.Took = time.Since(began)
	tally(&c.report)
	return c.report
}

// runBoth runs two Jobs side by side.
func (c *Comparison) runBoth(ctx context.Context, jobs ...task.Job) (results [2]task.JobResult) {
	var running sync.WaitGroup
	for i := range results {
		running.Go(func() { results[i] = c.evaluator.Executor.Run(ctx, c.caller, jobs[i]) })
	}
	running.Wait()
	return results
}

func (c *Comparison) decide(ctx context.Context, pair *turn.Pair) {
	runs := c.runBoth(ctx, c.baseline.Asking(pair.Prompt), c.changed.Asking(pair.Prompt))
	pair.Baseline, pair.Candidate = runs[0].Run, runs[1].Run
	baselinePasses, changedPasses := apply(c.checks[pair.Case-1], &pair.Baseline), apply(c.checks[pair.Case-1], &pair.Candidate)
	switch {
	case pair.Baseline.Status != turn.Succeeded || pair.Candidate.Status != turn.Succeeded:
		pair.Verdict, pair.Reason = turn.Inconclusive, "A run did not succeed: "+cmp.Or(pair.Candidate.Reason, pair.Baseline.Reason)
	case changedPasses && !baselinePasses:
		pair.Verdict, pair.Basis = turn.CandidateBetter, turn.ByChecks
	case baselinePasses && !changedPasses:
		pair.Verdict, pair.Basis = turn.BaselineBetter, turn.ByChecks
	default:
		scrub := scrubber(c.request, slices.Concat(runs[0].Identifiers, runs[1].Identifiers))
		goal, prompt, old, changed := scrub(c.request.Goal), scrub(pair.Prompt), scrub(pair.Baseline.Output), scrub(pair.Candidate.Output)
		if strings.TrimSpace(old) == strings.TrimSpace(changed) {
			pair.Verdict, pair.Basis = turn.Tie, turn.ByEqual
			return
		}
		applyJudges(pair, c.runBoth(ctx, c.judge.Asking(judgePrompt(goal, prompt, old, changed)), c.judge.Asking(judgePrompt(goal, prompt, changed, old))))
	}
}
