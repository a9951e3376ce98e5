package task

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/authoring"
	"amux/runtime/internal/launch"
	"amux/runtime/internal/panics"
	"amux/runtime/turn"
	"amux/skills"
)

const (
	defaultRepeats = 2
	maxRepeats     = 10
)

// A Trial asks for a comparison of a candidate with its baseline.
type Trial struct {
	Parameters

	Candidate skills.Ref `json:"candidate_ref"`
	Goal      string     `json:"goal"`
	Cases     []Case     `json:"cases"`
	Repeats   int        `json:"repeats"`
}

// Prepare previews a change and makes it a candidate, if the owner has allowed that.
func (r *Runner) Prepare(ctx context.Context, caller turn.Caller, request authoring.Request, token string, plan authoring.TestPlan) (authoring.Previewed, error) {
	return r.options.Editor.Prepare(ctx, caller, request, token, plan, func(ctx context.Context, baseline, changed *gitops.Snapshot) (authoring.Conditions, error) {
		// The Session's own worker, which unlike "any" is the same when the plan is confirmed.
		worker := cmp.Or(caller.Agent, &turn.Standing{}).Worker
		sides, err := r.equalTerms(ctx, caller, [2]*gitops.Snapshot{baseline, changed}, launch.Wish{Worker: worker})
		if refusal.Is(err, refusal.NoAgent) {
			err = nil // the comparison will say so
		}
		return authoring.Conditions{
			Agent: sides.agents(), Model: sides[0].Model, Worker: worker, Permission: sides[0].Permission, Reach: sides.reach(),
		}, err
	})
}

// sides are the terms of the baseline and of the candidate.
type sides [2]launch.Terms

func (s sides) reach() skills.Permission { return max(s[0].Reach(), s[1].Reach()) }

// agents names both, if the change is to run on another.
func (s sides) agents() string {
	return strings.Join(slices.Compact([]string{s[0].Placement.Agent, s[1].Placement.Agent}), " / ")
}

var errNoSharedModel = refusal.New(refusal.NoAgent, "The two versions share no model, so any difference could be the model's. Nothing was run.")

// equalTerms gives both versions the same place, permission and model.
func (r *Runner) equalTerms(ctx context.Context, caller turn.Caller, versions [2]*gitops.Snapshot, wish launch.Wish) (s sides, err error) {
	wish.Permission = cmp.Or(wish.Permission, new(min(versions[0].Profile.Permission, versions[1].Profile.Permission)))
	var models []string
	for i, version := range versions {
		if s[i], err = r.options.Starter.Place(ctx, caller, version, wish); err != nil {
			return s, err
		}
		wish.Worker = s[i].Placement.Worker
		models = slices.Concat(models, version.Profile.Models, s[i].Placement.Models)
	}
	suits := func(model string) error {
		_, baseline := s[0].Placement.Model(versions[0].Profile.Models, model)
		_, changed := s[1].Placement.Model(versions[1].Profile.Models, model)
		return cmp.Or(baseline, changed)
	}
	model := wish.Model
	if len(models) > 0 { // else any will do
		shared := slices.IndexFunc(models, func(model string) bool { return suits(model) == nil })
		if shared < 0 {
			return s, errNoSharedModel
		}
		model = cmp.Or(model, models[shared])
	}
	s[0].Model, s[1].Model = model, model
	return s, suits(model)
}

// Compare begins a blind comparison and waits a while for it. When it ends, its
// report is posted and the candidate ends too.
func (r *Runner) Compare(ctx context.Context, caller turn.Caller, trial Trial) (Result, error) {
	candidate := r.options.Editor.Candidate(caller)
	if candidate == nil || candidate.Changed.Ref != trial.Candidate {
		return Result{}, cmp.Or[error](caller.Live(), errNoCandidate)
	}
	c := &comparison{runner: r, caller: caller, candidate: candidate, goal: trial.Goal}
	if err := c.arrange(ctx, trial); err != nil {
		return Result{}, err
	}
	if !candidate.Claim() {
		return Result{}, refusal.New(refusal.InvalidRequest, "This candidate is already being compared. Call task_wait with that task_id.")
	}
	t := newTask(caller)
	t.posts, t.work = true, c.conduct
	if err := r.begin(caller, t); err != nil {
		return Result{}, err
	}
	return t.await(ctx, caller), nil
}

// A comparison is one Trial under way.
type comparison struct {
	runner    *Runner
	caller    turn.Caller
	candidate *authoring.Candidate
	goal      string
	checks    [][]check // by case
	// The jobs that each run and each judge is a copy of.
	baseline, changed, judge job
	report                   turn.Report
}

// arrange refuses a faulty trial before anything runs. A trial that cannot run
// at all is no fault of the caller's, and gets a report with no pairs.
func (c *comparison) arrange(ctx context.Context, trial Trial) (err error) {
	if c.checks, err = trial.compile(); err != nil {
		return err
	}
	repeats := cmp.Or(trial.Repeats, defaultRepeats)
	if c.candidate.Plan != nil {
		repeats = cmp.Or(trial.Repeats, 1)
	}
	wish, err := trial.wish(c.caller, c.candidate.Plan)
	if err != nil {
		return err
	}
	versions := [2]*gitops.Snapshot{c.candidate.Baseline, c.candidate.Changed}
	sides, err := c.runner.equalTerms(ctx, c.caller, versions, wish)
	if err == nil {
		c.judge, err = c.runner.judge(ctx, c.caller, sides[0].Placement.Worker, trial.Parameters)
	}
	c.report = turn.Report{Target: c.candidate.Change.Target, Agent: sides.agents(), Model: sides[0].Model}
	switch {
	case errors.Is(err, errNoSharedModel):
		c.report.Verdict, c.report.Reason = turn.Incomparable, err.Error()
		return nil
	case refusal.Is(err, refusal.NoAgent):
		c.report.Verdict, c.report.Reason = turn.Inconclusive, err.Error()
		return nil
	case err != nil:
		return err
	}
	c.baseline, c.changed = newJob(c.caller, versions[0], sides[0], trial.Parameters), newJob(c.caller, versions[1], sides[1], trial.Parameters)

	var prompts []string
	for i, test := range trial.Cases {
		for repeat := range repeats {
			prompts = append(prompts, test.Prompt)
			c.report.Pairs = append(c.report.Pairs, turn.Pair{Case: i + 1, Repeat: repeat + 1, Prompt: test.Prompt})
		}
	}
	return permit(c.candidate, sides.reach(), prompts, versions[:]...)
}

// conduct runs every pair side by side, and each pair's judges as soon as it has ended.
func (c *comparison) conduct(ctx context.Context) Result {
	began, pairs := time.Now(), c.report.Pairs
	decided := make(chan struct{})
	for i := range pairs {
		go func() {
			if err := panics.Catch(c.runner.options.Log, func() error { c.decide(ctx, &pairs[i]); return nil }); err != nil {
				pairs[i].Verdict, pairs[i].Reason = turn.Inconclusive, err.Error()
			}
			decided <- struct{}{}
		}()
	}
	for done := range pairs {
		if ctx.Err() == nil {
			c.post(ctx, turn.Progress{Done: done, Pairs: len(pairs)})
		}
		<-decided
	}
	c.report.Took = time.Since(began)
	tally(&c.report)

	result := Result{Status: turn.Succeeded, Reason: c.report.Reason, Revision: c.candidate.Change.Base, Model: c.report.Model, Comparison: summarize(c.report)}
	verdict := c.report.Verdict
	if ctx.Err() != nil {
		result.Status, result.Reason, result.Verdict, verdict = turn.Cancelled, whyCancelled(ctx), turn.Inconclusive, ""
	} else {
		c.post(ctx, c.report)
	}
	if err := c.runner.options.Editor.Conclude(context.WithoutCancel(ctx), c.caller.Session, c.candidate, verdict); err != nil {
		c.runner.options.Log.Error().Err(err).Msg("could not store a comparison's verdict")
	}
	return result
}

func (c *comparison) post(ctx context.Context, p turn.Post) {
	if _, err := c.caller.Outlet.Post(context.WithoutCancel(ctx), p); err != nil {
		c.runner.options.Log.Error().Err(err).Type("post", p).Msg("could not post to the chat")
	}
}

// both runs two jobs side by side.
func (c *comparison) both(ctx context.Context, jobs ...job) (runs [2]execution) {
	var running sync.WaitGroup
	for i := range runs {
		running.Go(func() { runs[i] = c.runner.execute(ctx, c.caller, jobs[i]) })
	}
	running.Wait()
	return runs
}

func (c *comparison) decide(ctx context.Context, pair *turn.Pair) {
	runs := c.both(ctx, c.baseline.asking(pair.Prompt), c.changed.asking(pair.Prompt))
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
		scrub := scrubber(c.candidate, slices.Concat(runs[0].marks, runs[1].marks))
		goal, prompt, old, changed := scrub(c.goal), scrub(pair.Prompt), scrub(pair.Baseline.Output), scrub(pair.Candidate.Output)
		rule(pair, c.both(ctx, c.judge.asking(judgePrompt(goal, prompt, old, changed)), c.judge.asking(judgePrompt(goal, prompt, changed, old))))
	}
}
