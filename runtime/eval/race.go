package eval

import "amux/runtime/turn"

// The rule of the race. docs/suites.md says how often it is wrong.
const (
	openingPairs = 2
	winningLead  = 7
	// MaxPairs is the most pairs that a race spends on one case.
	MaxPairs = 10
)

// Decide applies the rule of the race to the pairs so far. If it has not decided, the case needs one more.
func Decide(baseline, candidate turn.CaseRuns) (status turn.CaseStatus, decided bool) {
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
		return turn.CaseUnclear, max(lead, -lead)+MaxPairs-pairs < winningLead
	}
}
