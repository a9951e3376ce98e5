package eval

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
)

// judge returns the Job that each judge of a comparison is a copy of.
func (e *Evaluator) judge(ctx context.Context, caller turn.Caller, worker string, timeout time.Duration) (task.Job, error) {
	expert, err := e.Library.Latest(ctx, skills.Ref{Namespace: skills.Builtin, Name: "judge"})
	if err != nil {
		return task.Job{}, err
	}
	resolved, err := e.Starter.Resolve(ctx, caller, expert, task.Preferences{Worker: worker, Permission: new(skills.ReadOnly)})
	return task.NewJob(caller, expert, resolved, task.JobOptions{Timeout: timeout}), err
}

// scrubber returns a function that removes the names which would tell the versions
// apart. All get the same replacement, or the replacement would tell instead.
func scrubber(r Pairing, identifiers []string) func(string) string {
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
	text := NewFencedPrompt()
	for _, part := range [][2]string{{"GOAL", goal}, {"CASE", prompt}, {"OUTPUT A", a}, {"OUTPUT B", b}} {
		text.Quote(part[0], Clip(part[1], MaxText))
	}
	text.WriteString("\nWhich output serves the goal better? Give your reasons, then end with the verdict line that your instructions describe.")
	return text.String()
}

var chosen = VerdictReader("WINNER", "A", "B", "TIE")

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
