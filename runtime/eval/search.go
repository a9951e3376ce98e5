package eval

import (
	"bytes"
	"context"
	"crypto/sha256"
	"slices"

	"amux/runtime/change"
	"amux/runtime/turn"
	"amux/skills/suite"
)

// The rule of the search. docs/dev/performance.md says how often it is wrong.
const (
	runsPerCase  = 2 // of the published version on every case, and of an edit on a training case
	maxRounds    = 5
	heldOutPairs = 3
	raceRuns     = 2 * maxPairs

	// mostRunsPerCase is what a search can spend on one case.
	mostRunsPerCase = runsPerCase + max(maxRounds*runsPerCase, 2*heldOutPairs) + raceRuns
)

// A caseRunner runs cases within a budget. A simulation takes the place of *runner in tests.
type caseRunner interface {
	Run(ctx context.Context, v *version, cases []suite.Case, n int) []turn.CaseResult
	Pairs(ctx context.Context, baseline, candidate *version, cases []suite.Case, n int) []turn.CaseResult
	Race(ctx context.Context, baseline, candidate *version, cases []suite.Case) []turn.CaseResult
	Left() int
	CutShort() bool
}

// A candidate is the published expert, or an edit of it.
type candidate struct {
	version  *version
	proposal *change.Proposal  // against the published expert; nil for that one
	patch    string            // as its improver wrote it
	results  []turn.CaseResult // of the training cases
}

// passed counts the training runs that c passed.
func (c *candidate) passed() (n int) {
	for _, result := range c.results {
		n += result.Runs.Passed()
	}
	return n
}

// first returns the first of c's training runs that has a status, or nil.
func (c *candidate) first(status turn.CaseStatus) *turn.CaseRun {
	for _, result := range c.results {
		if run := result.Runs.First(status); run != nil {
			return run
		}
	}
	return nil
}

// A brief is all that a round's improver may learn.
type brief struct {
	best     *candidate
	training []suite.Case
	rejected []*candidate
}

// A search looks for one edit that does better on cases which its author never saw.
type search struct {
	runner    caseRunner
	cases     []suite.Case
	published *version
	// propose returns an edit of the brief's best version, or nil if it has none.
	propose func(context.Context, brief) (*candidate, error)
	enter   func(stage turn.ImproveStage, round int)

	// What it has found so far.
	results           []turn.CaseResult // by case
	training, heldOut []int             // indexes of cases
	wanted            int               // the runs of the step that the budget did not allow
	report            turn.Improvement  // without its TestReport
}

// run returns the outcome, and the edit that was tested, if one was. If ctx ends meanwhile, they mean nothing.
func (s *search) run(ctx context.Context) (turn.ImproveOutcome, *candidate) {
	s.results = listCases(s.cases)
	if !s.affords(runsPerCase * len(suite.Ready(s.cases))) {
		return turn.OutOfBudget, nil
	}
	s.enter(turn.Measuring, 0)
	s.results = s.runner.Run(ctx, s.published, s.cases, runsPerCase)
	if s.lacked(s.results) {
		return turn.ImproveError, nil
	}
	s.training, s.heldOut = split(s.cases, s.results)
	trainingFailing, heldFailing := s.countFailing(s.training), s.countFailing(s.heldOut)
	s.report.Failing = trainingFailing + heldFailing
	switch {
	case s.report.Failing == 0 && len(s.heldOut) > 0:
		return turn.NothingFails, nil
	case trainingFailing == 0 || signTest(heldFailing*heldOutPairs, 0) > significance:
		return turn.TooFewCases, nil
	}
	switch best := s.train(ctx); {
	case s.report.Lacked != nil:
		return turn.ImproveError, nil
	case best.version != s.published:
		return s.test(ctx, best), best
	case s.wanted > 0:
		return turn.OutOfBudget, nil
	}
	return turn.NoGain, nil
}

// lacked reports whether a run went without a server or a secret, and records which. No edit can
// be judged during an outage, so that ends the search.
func (s *search) lacked(results []turn.CaseResult) bool {
	for _, result := range results {
		for _, run := range slices.Concat(result.Runs, result.Baseline) {
			if len(run.Lacks) > 0 {
				s.report.Lacked = run.Lacks
				return true
			}
		}
	}
	return false
}

// affords reports whether the budget has n runs left. If not, it records that they are wanted.
func (s *search) affords(n int) bool {
	if n > s.runner.Left() {
		s.wanted = n
	}
	return n <= s.runner.Left()
}

func (s *search) countFailing(cases []int) (n int) {
	for _, i := range cases {
		if s.results[i].Runs.First(turn.CaseFailed) != nil {
			n++
		}
	}
	return n
}

// train returns the version that passed the most training runs. It begins no round that would
// leave too few runs for the held-out test and, once there is an edit to test, for one race.
func (s *search) train(ctx context.Context) *candidate {
	b := brief{best: &candidate{version: s.published, results: pick(s.results, s.training)}, training: pick(s.cases, s.training)}
	needed := runsPerCase*len(s.training) + 2*heldOutPairs*len(s.heldOut)
	for reserve := 0; len(s.report.Rounds) < maxRounds && ctx.Err() == nil && s.report.Lacked == nil; {
		if b.best.first(turn.CaseFailed) == nil || !s.affords(needed+reserve) {
			break
		}
		edit, round := s.round(ctx, b, len(s.report.Rounds)+1)
		s.report.Rounds = append(s.report.Rounds, round)
		switch round.Status {
		case turn.RoundKept:
			b.best, reserve = edit, raceRuns
		case turn.RoundRejected:
			b.rejected = append(b.rejected, edit)
		case turn.RoundNoEdit, turn.RoundError: // these say nothing about what helps
		}
	}
	return b.best
}

func (s *search) round(ctx context.Context, b brief, number int) (*candidate, turn.Round) {
	round := turn.Round{Status: turn.RoundNoEdit, ToBeat: b.best.passed()}
	s.enter(turn.Writing, number)
	edit, err := s.propose(ctx, b)
	if err != nil {
		round.Status, round.Reason = turn.RoundError, err.Error()
	}
	if edit == nil {
		return nil, round
	}
	s.enter(turn.Training, number)
	edit.results = s.runner.Run(ctx, edit.version, b.training, runsPerCase)
	round.Runs, round.Passed = runsPerCase*len(b.training), edit.passed()
	switch broken := edit.first(turn.CaseError); {
	case s.lacked(edit.results):
		round.Status, round.Reason = turn.RoundError, "a run lacked "+s.report.Lacked.String()
	case round.Passed > round.ToBeat:
		round.Status = turn.RoundKept
	case broken != nil:
		round.Status, round.Reason = turn.RoundError, broken.Reason
	default:
		round.Status = turn.RoundRejected
	}
	return edit, round
}

// test decides whether the best edit is a gain. Nothing is chosen by its result, so the sign test holds.
func (s *search) test(ctx context.Context, best *candidate) turn.ImproveOutcome {
	before := slices.Clone(s.results)
	put(s.results, s.training, best.results)
	for _, i := range s.training {
		s.results[i].Baseline = before[i].Runs
	}
	s.enter(turn.TestingHeldOut, 0)
	pairs := s.runner.Pairs(ctx, s.published, best.version, pick(s.cases, s.heldOut), heldOutPairs)
	put(s.results, s.heldOut, pairs)
	if s.report.HeldOut = tallyHeldOut(pairs); s.lacked(pairs) {
		return turn.ImproveError
	} else if !s.report.HeldOut.Significant {
		return turn.NoGain
	}

	var lost []int
	for i, now := range s.results {
		if before[i].Status == turn.CasePassed && (now.Runs.Passed() < now.Baseline.Passed() || now.Status == turn.CaseError) {
			lost = append(lost, i)
		}
	}
	s.enter(turn.Racing, 0)
	raced := s.runner.Race(ctx, s.published, best.version, pick(s.cases, lost))
	put(s.results, lost, raced)
	switch {
	case s.lacked(raced):
		return turn.ImproveError
	case slices.ContainsFunc(raced, func(r turn.CaseResult) bool {
		return r.Status == turn.CaseRegressed || r.Status == turn.CaseError
	}):
		return turn.NoGain
	case s.runner.CutShort():
		s.wanted = 2 // one more pair, at the least
		return turn.OutOfBudget
	}
	return turn.Improved
}

// pick returns the items at the indexes.
func pick[T any](items []T, indexes []int) (picked []T) {
	for _, i := range indexes {
		picked = append(picked, items[i])
	}
	return picked
}

// put is the reverse of pick.
func put[T any](items []T, indexes []int, values []T) {
	for n, i := range indexes {
		items[i] = values[n]
	}
}

// split holds out half of the failing cases and half of the passing ones, and the odd one of each.
// A case that was skipped or ended in an error is in neither half. The order is that of the questions'
// hashes, so it owes nothing to how the suite is arranged. Cases that ask the same stay together.
func split(cases []suite.Case, results []turn.CaseResult) (training, heldOut []int) {
	hashes := make([][sha256.Size]byte, len(cases))
	byStatus := map[turn.CaseStatus][]int{}
	for i, c := range cases {
		hashes[i] = sha256.Sum256([]byte(c.Question()))
		byStatus[results[i].Status] = append(byStatus[results[i].Status], i)
	}
	for _, group := range byStatus {
		slices.SortStableFunc(group, func(a, b int) int { return bytes.Compare(hashes[a][:], hashes[b][:]) })
	}
	isHeld := map[[sha256.Size]byte]bool{}
	for _, group := range [][]int{slices.Concat(byStatus[turn.CaseFailed], byStatus[turn.CaseFlaky]), byStatus[turn.CasePassed]} {
		lead := 0 // of the held-out half
		for _, i := range group {
			if _, asked := isHeld[hashes[i]]; !asked {
				isHeld[hashes[i]] = lead <= 0
			}
			if isHeld[hashes[i]] {
				heldOut, lead = append(heldOut, i), lead+1
			} else {
				training, lead = append(training, i), lead-1
			}
		}
	}
	return training, heldOut
}
