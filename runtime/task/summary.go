package task

import (
	"encoding/json"
	"slices"
	"sort"

	"amux/runtime/turn"
	"amux/skills/shorten"
)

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

// Summarize returns a report as an agent is told it.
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

// These sizes are in bytes of JSON.
const (
	// maxComparison leaves room, in a tool's 40 KB, for the rest of a Result.
	maxComparison = 36_000
	maxExcerpt    = 4000
	maxCheckName  = 240
)

// Answers are what the versions said in one pair of a case.
type Answers struct {
	Repeat    int          `json:"repeat"`
	Verdict   turn.Verdict `json:"verdict"`
	Baseline  string       `json:"baseline"`
	Candidate string       `json:"candidate"`
}

// explain gives each case the answers and the judges' reasons of one of its pairs, in the room that the counts leave.
func (c *Comparison) explain(pairs []turn.Pair) {
	var texts []*string
	for i := range c.Cases {
		result, pair := &c.Cases[i], mostTelling(pairs, i+1)
		result.Answers = Answers{pair.Repeat, pair.Verdict, pair.Baseline.Output, pair.Candidate.Output}
		result.Reasons = append([]turn.Judgement{}, pair.Judgements...)
		texts = append(texts, &result.Answers.Baseline, &result.Answers.Candidate)
		for j := range result.Reasons {
			texts = append(texts, &result.Reasons[j].Text)
		}
	}
	whole := make([]string, len(texts))
	for i, text := range texts {
		whole[i], *text = *text, ""
	}
	room := maxComparison - encodedSize(c)
	for i, text := range texts {
		*text = clip(whole[i], min(maxExcerpt, room/len(texts)))
	}
}

// mostTelling returns the first pair of a case that was lost, or else the first that was undecided, won or tied.
func mostTelling(pairs []turn.Pair, number int) turn.Pair {
	order := []turn.Verdict{turn.BaselineBetter, turn.Inconclusive, turn.CandidateBetter, turn.Tie}
	own := slices.DeleteFunc(slices.Clone(pairs), func(p turn.Pair) bool { return p.Case != number })
	return slices.MinFunc(own, func(a, b turn.Pair) int { return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict) })
}

// clip returns as much of text as fits in room bytes of JSON, and marks a cut.
func clip(text string, room int) string {
	if len(text) <= room && encodedSize(text) <= room {
		return text
	}
	cut := func(n int) string { return shorten.Prefix(text, n) + " [clipped]" }
	return cut(sort.Search(min(len(text), room), func(n int) bool { return encodedSize(cut(n+1)) > room }))
}

func encodedSize(value any) int {
	encoded, _ := json.Marshal(value) // this package's types all have a JSON form
	return len(encoded)
}
