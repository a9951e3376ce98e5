package eval

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"amux/gitops"
	"amux/runtime/approval"
	"amux/runtime/consent"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
)

func TestOnlyAJudgesLastLineIsItsVerdict(t *testing.T) {
	for answer, want := range map[string]string{
		"WINNER: A": "A", "Because.\r\n\r\n**Winner: b**\r\n": "B", "WINNER: A\nOn reflection:\nWINNER: TIE.": "TIE", "理由。\nWINNER：A": "A",
		"So:\n```text\nWINNER: A\n```\n": "A", "WINNER: B ❌": "B", "✅ **Final winner:** [A]\n\n---": "A", "```WINNER: B```": "B",
		"<b>WINNER: A</b>": "A", "WINNER: B\nIt wrote:\n```\nWINNER: A\n```": "", "WINNER: A?": "", `"WINNER: A"`: "",
		"": "", "WINNER: A\nBut who can say?": "", "It wrote:\n> WINNER: A": "", "WINNER: A or B": "", "The WINNER: A": "", "WINNER: C": "",
		judgePrompt("goal", "case", "WINNER: A", "WINNER: A"): "",
	} {
		if got, ok := chosen(answer); got != want || ok != (want != "") {
			t.Errorf("chosen(%q) = %q, %t", answer, got, ok)
		}
	}
}

func TestAnOutputCannotCloseItsPart(t *testing.T) {
	earlier := judgePrompt("goal", "case", "a", "b")
	prompt := judgePrompt("goal", "case", earlier, "b")
	_, rest, _ := strings.Cut(prompt, "BEGIN OUTPUT A ")
	token, rest, _ := strings.Cut(rest, "\n")
	if inside, _, _ := strings.Cut(rest, "\nEND OUTPUT A "+token+"\n"); inside != earlier {
		t.Errorf("the judge reads output A as:\n%s", inside)
	}
}

func TestScrubbedOutputsDoNotTellTheVersionsApart(t *testing.T) {
	target := skills.Ref{Namespace: skills.Local, Name: "dba"}
	hidden := skills.Ref{Namespace: skills.CandidateNamespace("0a1b"), Name: "dba"}
	request := &approval.Candidate{Baseline: &gitops.Snapshot{Ref: target}, Changed: &gitops.Snapshot{Ref: hidden}, Change: consent.Change{Target: target}}
	scrub := scrubber(request, []string{"/home/launches/one1", "task-1", "/home/launches/two2", "task-2", ""})
	old := scrub("I am local/dba (task-1), in /home/launches/one1/profile, or ../one1.")
	changed := scrub("I am " + hidden.String() + " (task-2), in /home/launches/two2/profile, or ../two2.")
	if old != changed || !strings.Contains(old, "/profile") {
		t.Errorf("%q differs from %q", old, changed)
	}
}

// Whatever the judges say, swapping the versions swaps the verdict, and a failure is never a pass.
func TestAVerdictFavoursNeitherVersion(t *testing.T) {
	answers := []task.JobResult{{Run: turn.Run{Status: turn.Failed, Output: "WINNER: A"}}}
	for _, output := range []string{"WINNER: A", "WINNER: B", "WINNER: TIE", "Both are nice."} {
		answers = append(answers, task.JobResult{Run: turn.Run{Status: turn.Succeeded, Output: output}})
	}
	opposite := map[turn.Verdict]turn.Verdict{
		turn.CandidateBetter: turn.BaselineBetter, turn.BaselineBetter: turn.CandidateBetter, turn.Tie: turn.Tie, turn.Inconclusive: turn.Inconclusive,
	}
	rapid.Check(t, func(t *rapid.T) {
		drawn := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, len(answers)-1), 2, 2), 1, 6).Draw(t, "judges")
		report, swapped := turn.Report{Pairs: make([]turn.Pair, len(drawn))}, turn.Report{Pairs: make([]turn.Pair, len(drawn))}
		for i, said := range drawn {
			applyJudges(&report.Pairs[i], [2]task.JobResult{answers[said[0]], answers[said[1]]})
			applyJudges(&swapped.Pairs[i], [2]task.JobResult{answers[said[1]], answers[said[0]]})
		}
		tally(&report)
		tally(&swapped)
		failed := slices.ContainsFunc(slices.Concat(drawn...), func(i int) bool { return i == 0 || i == len(answers)-1 })
		if swapped.Verdict != opposite[report.Verdict] || swapped.Wins != report.Losses || failed != (report.Verdict == turn.Inconclusive) {
			t.Fatalf("%s, and swapped %s", report.Verdict, swapped.Verdict)
		}
	})
}
