package eval

import (
	"cmp"

	"amux/runtime/turn"
)

// tally fills in a report's counts and verdict from its pairs. One failed run makes
// it inconclusive, since the runs that fail may be exactly those that would lose.
func tally(report *turn.Report) {
	counts := map[turn.Verdict]int{}
	for _, pair := range report.Pairs {
		counts[pair.Verdict]++
		report.Reason = cmp.Or(report.Reason, pair.Reason)
	}
	report.Wins, report.Ties, report.Losses = counts[turn.CandidateBetter], counts[turn.Tie], counts[turn.BaselineBetter]
	switch {
	case len(report.Pairs) == 0: // it already says why
	case report.Wins+report.Ties+report.Losses < len(report.Pairs):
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
