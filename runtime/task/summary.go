package task

import "amux/runtime/turn"

// MaxRepeats is how often a comparison may repeat each case.
const MaxRepeats = 10

// A Comparison is a Report as an agent is told it. The owner gets every answer from amux.
type Comparison struct {
	Verdict turn.Verdict `json:"verdict"`
	// Significant says that the verdict is more than chance explains, by an exact sign test of the pairs.
	Significant bool `json:"significant"`
	turn.Score
	Cases []CaseResult `json:"cases"`
}

// A CaseResult sums up the pairs of one case.
type CaseResult struct {
	turn.Score
	Pairs  int           `json:"pairs"`
	Checks []CheckResult `json:"checks"`
	// Answers and Reasons are clipped. They are those of one pair: one that the candidate lost, if it lost any.
	Answers Answers          `json:"answers"`
	Reasons []turn.Judgement `json:"reasons"`
}

// A CheckResult says in how many runs each version passed a check.
type CheckResult struct {
	Check     string `json:"check"`
	Baseline  int    `json:"baseline_passed"`
	Candidate int    `json:"candidate_passed"`
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

func Summarize(report turn.Report) *Comparison {
	c := &Comparison{Verdict: report.Verdict, Significant: report.Significant, Score: report.Score, Cases: []CaseResult{}}
	for _, pair := range report.Pairs {
		if pair.Repeat == 1 {
			c.Cases = append(c.Cases, CaseResult{Checks: make([]CheckResult, len(pair.Baseline.Checks))})
		}
		result := &c.Cases[pair.Case-1]
		result.Pairs++
		result.Add(pair.Verdict)
		for i, check := range pair.Baseline.Checks {
			result.Checks[i].Check = clip(check.Name, maxCheckName)
			result.Checks[i].Baseline += count(check.Passed)
			result.Checks[i].Candidate += count(pair.Candidate.Checks[i].Passed)
		}
	}
	c.explain(report.Pairs)
	return c
}
