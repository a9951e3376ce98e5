package task

import (
	"encoding/json"
	"slices"
	"sort"

	"amux/runtime/turn"
	"amux/skills/shorten"
)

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
