package eval

import (
	"cmp"
	"context"
	"strings"

	"amux/runtime/turn"
	"amux/skills/suite"
)

// clip shortens a text for a grader or a report. Exact checks read all of an answer.
func clip(text string) string { return Clip(text, MaxText) }

// once runs a case and grades the answer. The grader is asked only if every exact check passes.
func (r *Runner) once(ctx context.Context, v *Version, c suite.Case) turn.CaseRun {
	if unfit := v.unfit.Load(); unfit != nil {
		return *unfit
	}
	job := v.job.Asking(c.Question())
	job.Inputs, job.NeedsAll = c.Files(), true
	ran := r.Execute(ctx, job)
	result := turn.CaseRun{Status: turn.CasePassed, Answer: clip(ran.Output), Tools: ran.Tools}
	if len(ran.Lacks) > 0 {
		result.Status, result.Reason, result.Lacks = turn.CaseError, "a run lacked "+ran.Lacks.String(), ran.Lacks
		if ran.Unfit {
			v.unfit.Store(&result)
		}
		return result
	}
	if ran.Status != turn.Succeeded {
		result.Status, result.Reason = turn.CaseError, "a run did not finish: "+ran.Reason
		return result
	}
	for _, check := range c.Checks {
		passed := check.Passes(ran.Output)
		result.Checks = append(result.Checks, turn.Check{Name: check.Name, Passed: passed})
		if !passed {
			result.Status, result.Reason = turn.CaseFailed, cmp.Or(result.Reason, "the answer fails "+check.Name)
		}
	}
	if result.Status == turn.CaseFailed || len(c.Sentences()) == 0 {
		return result
	}

	grader := r.grader.Asking(graderPrompt(c, ran.Tools, ran.Output))
	grader.Inputs = job.Inputs
	graded := r.Execute(ctx, grader)
	result.Evidence = clip(graded.Output)
	switch passed, ok := verdict(graded.Output); {
	case graded.Status != turn.Succeeded:
		result.Status, result.Reason = turn.CaseError, "a grader did not finish: "+graded.Reason
	case !ok:
		result.Status, result.Reason = turn.CaseError, "a grader's answer did not end with a verdict"
	case !passed:
		result.Status, result.Reason = turn.CaseFailed, "the grader failed the answer"
	}
	return result
}

// graderPrompt says nothing of which version answered.
func graderPrompt(c suite.Case, tools []string, answer string) string {
	text := NewFencedPrompt()
	text.Quote("CASE", c.Question())
	if len(c.Assertions) > 0 && c.Expected != "" {
		text.Quote("BACKGROUND, NOT TO BE GRADED", c.Expected)
	}
	text.Quote("SENTENCES", "- "+strings.Join(c.Sentences(), "\n- "))
	text.Quote("TOOL CALLS", clip(cmp.Or(strings.Join(tools, "\n"), "(none)")))
	text.Quote("ANSWER", clip(answer))
	text.WriteString("\nDoes every sentence hold? Give your evidence, then end with the verdict line that your instructions describe.")
	return text.String()
}

var readVerdict = VerdictReader("VERDICT", "PASS", "FAIL")

func verdict(answer string) (passed, ok bool) {
	choice, ok := readVerdict(answer)
	return choice == "PASS", ok
}
