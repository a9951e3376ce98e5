package task

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"amux/runtime/turn"
)

func TestTheLargestComparisonFitsAToolsResult(t *testing.T) {
	for _, filler := range []string{"plain ", "汉字", "\x01\"<", "\U000e0001"} {
		for _, checks := range []int{0, 30} {
			long := "Start." + strings.Repeat(filler, 20_000)
			run := turn.Run{Output: long}
			for range checks {
				run.Checks = append(run.Checks, turn.Check{Name: fmt.Sprintf("must_not_contain %.60q", long)})
			}
			var report turn.Report
			for i := range 3 * MaxRepeats {
				report.Pairs = append(report.Pairs, turn.Pair{
					Case: i/MaxRepeats + 1, Repeat: i%MaxRepeats + 1, Verdict: turn.Tie, Baseline: run, Candidate: run,
					Judgements: []turn.Judgement{{CandidateIs: "B", Text: long}, {CandidateIs: "A", Text: long}},
				})
			}
			summary := Summarize(report)
			if size := encodedSize(summary); size > maxComparison {
				t.Errorf("%q with %d checks takes %d bytes", filler, checks, size)
			}
			last := summary.Cases[2]
			for _, text := range []string{last.Answers.Baseline, last.Answers.Candidate, last.Reasons[1].Text} {
				if !strings.HasPrefix(text, "Start.") || !strings.HasSuffix(text, "[clipped]") || !utf8.ValidString(text) {
					t.Errorf("%q with %d checks gives %.80q", filler, checks, text)
				}
			}
		}
	}
}

func TestACaseIsExplainedByThePairThatItLost(t *testing.T) {
	var report turn.Report
	for i, verdict := range []turn.Verdict{turn.CandidateBetter, turn.Tie, turn.BaselineBetter, turn.CandidateBetter} {
		report.Pairs = append(report.Pairs, turn.Pair{Case: 1, Repeat: i + 1, Verdict: verdict, Candidate: turn.Run{Output: fmt.Sprint("answer ", i+1)}})
	}
	if got, want := Summarize(report).Cases[0].Answers, (Answers{3, turn.BaselineBetter, "", "answer 3"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
