package eval

import (
	"cmp"
	"math/big"

	"amux/runtime/turn"
)

// tally fills in a report's counts and verdict from its pairs. One failed run makes
// it inconclusive, since the runs that fail may be exactly those that would lose.
func tally(report *turn.Report) {
	report.Score = turn.Score{}
	decided := true
	for _, pair := range report.Pairs {
		decided = report.Add(pair.Verdict) && decided
		report.Reason = cmp.Or(report.Reason, pair.Reason)
	}
	switch {
	case len(report.Pairs) == 0: // it already says why
	case !decided:
		report.Verdict = turn.Inconclusive
	case report.Wins > report.Losses:
		report.Verdict = turn.CandidateBetter
	case report.Wins < report.Losses:
		report.Verdict = turn.BaselineBetter
	default:
		report.Verdict = turn.Tie
	}
	report.Significant = report.Verdict != turn.Inconclusive && significant(report.Wins, report.Losses)
}

// tallyHeldOut counts the pairs of the held-out test. One that ended in an error may be the very one that would have been lost.
func tallyHeldOut(results []turn.CaseResult) *turn.HeldOutTest {
	t := &turn.HeldOutTest{}
	for _, result := range results {
		t.Cases = append(t.Cases, turn.CaseKey{ID: result.ID, Source: result.Source})
		for i, run := range result.Runs {
			if !t.Add(gradedVerdict(result.Baseline[i].Status, run.Status)) {
				t.Errors++
			}
		}
	}
	t.P = signTest(t.Wins, t.Losses+t.Errors)
	t.Significant = t.P <= significance
	return t
}

// gradedVerdict decides a pair whose runs were graded one by one.
func gradedVerdict(baseline, candidate turn.CaseStatus) turn.Verdict {
	switch {
	case baseline == turn.CaseError || candidate == turn.CaseError:
		return turn.Inconclusive
	case baseline == candidate:
		return turn.Tie
	case candidate == turn.CasePassed:
		return turn.CandidateBetter
	}
	return turn.BaselineBetter
}

// significance is the most chance of a false claim that amux accepts.
const significance = 0.05

// signTest returns the exact chance of at least this many wins, in wins+losses tosses of a fair coin.
func signTest(wins, losses int) float64 {
	n := int64(wins + losses)
	ways, term := new(big.Int), big.NewInt(1)
	for k := range int64(losses + 1) {
		ways.Add(ways, term) // term is n choose k
		term.Mul(term, big.NewInt(n-k)).Quo(term, big.NewInt(k+1))
	}
	chance, _ := new(big.Rat).SetFrac(ways, new(big.Int).Lsh(big.NewInt(1), uint(n))).Float64()
	return chance
}

// significant reports whether either version leads by more than chance explains. Each direction gets half of significance.
func significant(wins, losses int) bool {
	return signTest(max(wins, losses), min(wins, losses)) <= significance/2
}
