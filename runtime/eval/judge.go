package eval

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"amux/runtime/approval"
	"amux/runtime/task"
	"amux/runtime/turn"
)

// judgePair scores the two answers of a pair: by the checks if they tell the versions apart, and otherwise by two judges.
func (c *comparison) judgePair(ctx context.Context, pair *turn.Pair, answers []task.JobResult) error {
	pair.Baseline, pair.Candidate = answers[0].Run, answers[1].Run
	baselinePasses, changedPasses := firstFailed(pair.Baseline) < 0, firstFailed(pair.Candidate) < 0
	switch {
	case pair.Baseline.Status != turn.Succeeded || pair.Candidate.Status != turn.Succeeded:
		pair.Verdict = turn.Inconclusive
		pair.Reason = "A run did not succeed: " + cmp.Or(pair.Candidate.Reason, pair.Baseline.Reason)
	case changedPasses && !baselinePasses:
		pair.Verdict, pair.Basis = turn.CandidateBetter, turn.ByChecks
	case baselinePasses && !changedPasses:
		pair.Verdict, pair.Basis = turn.BaselineBetter, turn.ByChecks
	default:
		return c.askJudges(ctx, pair, scrubber(c.candidate, slices.Concat(answers[0].Identifiers, answers[1].Identifiers)))
	}
	return nil
}

// askJudges shows the answers to two judges, one in each order, unless they are the same.
func (c *comparison) askJudges(ctx context.Context, pair *turn.Pair, scrub func(string) string) error {
	goal, prompt, old, changed := scrub(c.goal), scrub(pair.Prompt), scrub(pair.Baseline.Output), scrub(pair.Candidate.Output)
	if strings.TrimSpace(old) == strings.TrimSpace(changed) {
		pair.Verdict, pair.Basis = turn.Tie, turn.ByEqual
		return nil
	}
	prompts := []string{judgePrompt(goal, prompt, old, changed), judgePrompt(goal, prompt, changed, old)}
	var judges [2]task.JobResult
	err := c.runner.sideBySide(len(judges), func(i int) { judges[i] = c.runner.execute(ctx, c.judge.Asking(prompts[i])) })
	if err == nil {
		applyJudges(pair, judges)
	}
	return err
}

// scrubber returns a function that removes the names which would tell the versions
// apart. All get the same replacement, or the replacement would tell instead.
func scrubber(r *approval.Candidate, identifiers []string) func(string) string {
	var names []string
	for _, identifier := range identifiers {
		names = append(names, identifier, path.Base(identifier))
	}
	names = append(names, r.Changed.Ref.String(), r.Baseline.Ref.String(), r.Change.Target.String(),
		string(r.Change.Tree), string(r.Change.Base), string(r.Baseline.Revision), string(r.Changed.Revision))
	if r.Changed.Ref.Namespace.IsCandidate() {
		names = append(names, string(r.Changed.Ref.Namespace))
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, name := range names {
		if len(name) > 1 {
			pairs = append(pairs, name, "[removed]")
		}
	}
	return strings.NewReplacer(pairs...).Replace
}

func judgePrompt(goal, prompt, a, b string) string {
	text := newFencedPrompt()
	for _, part := range [][2]string{{"GOAL", goal}, {"CASE", prompt}, {"OUTPUT A", a}, {"OUTPUT B", b}} {
		text.Quote(part[0], clip(part[1]))
	}
	text.WriteString("\nWhich output serves the goal better? " +
		"Give your reasons, then end with the verdict line that your instructions describe.")
	return text.String()
}

var chosen = verdictReader("WINNER", "A", "B", "TIE")

// applyJudges decides a pair from its two judges. The first saw the candidate as B, and the second as A.
func applyJudges(pair *turn.Pair, judges [2]task.JobResult) {
	var verdicts [2]turn.Verdict
	for i, candidate := range [2]string{"B", "A"} {
		if judges[i].Status == turn.Succeeded {
			pair.Judgements = append(pair.Judgements, turn.Judgement{CandidateIs: candidate, Text: judges[i].Output})
		}
		switch winner, ok := chosen(judges[i].Output); {
		case judges[i].Status != turn.Succeeded:
			pair.Verdict, pair.Reason = turn.Inconclusive, "A judge did not succeed: "+judges[i].Reason
			return
		case !ok:
			pair.Verdict, pair.Reason = turn.Inconclusive, "A judge's answer did not end with a verdict."
			return
		case winner == "TIE":
			verdicts[i] = turn.Tie
		case winner == candidate:
			verdicts[i] = turn.CandidateBetter
		default:
			verdicts[i] = turn.BaselineBetter
		}
	}
	pair.Verdict, pair.Basis = verdicts[0], turn.ByJudge
	if verdicts[0] != verdicts[1] {
		pair.Verdict, pair.Basis = turn.Tie, turn.ByFlip
	}
}
