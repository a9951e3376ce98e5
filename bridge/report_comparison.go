package bridge

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills/shorten"
)

// maxAnswer is how much of each answer a report shows, in characters.
const maxAnswer = 20_000

func planEvent(l Language, p turn.Plan) Event {
	if p.Command != "" {
		return runPlanEvent(l, p)
	}
	lines := []string{
		l.Pick("Test plan for the change below: %s. Nothing has run yet.",
			"以下改动的测试计划：%s。尚未运行。", l.Operation(p.Preview)),
		l.Pick("%d runs, one of each version on each case. Agent %s, model %s, permission %s, in an empty folder on %s.",
			"共运行 %d 次，每个用例新旧版本各一次。Agent %s，模型 %s，权限 %s，在%s的空目录中运行。",
			p.Runs, p.Agent, modelName(l, p.Model), p.Permission, machineName(l, p.Worker)),
	}
	for i, prompt := range p.Cases {
		lines = append(lines, l.Pick("Case %d:", "用例 %d：", i+1), quoted(prompt))
	}
	lines = append(lines, l.Pick("Possible impact, as the agent sees it:", "Agent 认为可能的影响："), quoted(p.Impact))
	return Event{Text: strings.Join(append(lines, l.Warnings(p.Preview)...), "\n"), Footer: l.Pick(
		"Say \"confirm test\" to run exactly this, or /discard it. That publishes nothing.",
		"回复“确认测试”即按此运行，或发送 /discard 放弃。这不会发布任何内容。")}
}

func modelName(l Language, name string) string { return cmp.Or(name, l.Pick("its default", "默认")) }

func machineName(l Language, worker string) string {
	if worker == "" {
		return l.Pick("this machine", "本机")
	}
	return l.Pick("the worker %s", " worker %s 上", worker)
}

func progressText(l Language, p turn.Progress) string {
	return l.Pick("Comparing the versions: %d of %d pairs done.", "正在对比新旧版本：已完成 %d/%d 组。", p.Done, p.Pairs)
}

// Verdict says what a verdict means.
func (l Language) Verdict(verdict turn.Verdict) string {
	switch verdict {
	case turn.CandidateBetter:
		return l.Pick("the new version did better", "新版本更好")
	case turn.BaselineBetter:
		return l.Pick("the old version did better", "旧版本更好")
	case turn.CandidateLeadCouldBeChance:
		return l.Pick("the new version led, but that could be chance", "新版本领先，但可能只是偶然")
	case turn.BaselineLeadCouldBeChance:
		return l.Pick("the old version led, but that could be chance", "旧版本领先，但可能只是偶然")
	case turn.Tie:
		return l.Pick("a tie", "不分上下")
	case turn.Inconclusive:
		return l.Pick("inconclusive, which is not a pass", "无法得出结论，不算通过")
	case turn.Incomparable:
		return l.Pick("the versions cannot be compared", "两个版本无法比较")
	}
	return string(verdict) // a commit made by hand may say anything
}

// Finding says in a few words what a comparison shows. It names no winner that chance could explain.
func (l Language) Finding(r turn.Report) string {
	if r.Significant || r.Verdict == turn.Inconclusive || r.Verdict == turn.Incomparable {
		return l.Verdict(r.Verdict)
	}
	return l.Pick("too few runs to tell", "运行次数太少，无法判断")
}

func reportText(l Language, r turn.Report) string {
	lines := []string{l.Pick("Evaluation of %s: %s (%s). Nothing was published.",
		"%s 的评估结果：%s（%s）。没有发布任何内容。", r.Target, l.Finding(r), r.Verdict)}
	if len(r.NotRun) > 0 {
		lines = append(lines, l.Pick("The change also alters %s, which did not run. To evaluate one of those, name it.",
			"此改动还涉及 %s，本次没有运行。如需评估其中某位，请指明。", experts.Also(r.NotRun)))
	}
	if len(r.Pairs) == 0 {
		return strings.Join(append(lines, quoted(r.Reason)), "\n")
	}
	lines = append(lines, l.Pick("The new version won %d, tied %d and lost %d of %d. Agent %s, model %s, %v.",
		"新版本 %d 胜 %d 平 %d 负，共 %d 组。Agent %s，模型 %s，用时 %v。",
		r.Wins, r.Ties, r.Losses, len(r.Pairs), r.Agent, modelName(l, r.Model), r.Took.Round(100*time.Millisecond)))
	lines = append(lines, lostCases(l, r.Pairs)...)
	if r.Significant {
		lines = append(lines, l.Pick("That lead is unlikely to be chance. It says nothing about other cases.",
			"这一差距不太可能出于偶然，但不能推及其他用例。"))
	} else {
		lines = append(lines, l.Pick("These counts are a hint, not proof: read the answers.",
			"这些数字只是参考而非证明，请阅读两边的回答。"))
	}
	for _, pair := range r.Pairs {
		if pair.Repeat == 1 {
			lines = append(lines, "", l.Pick("Case %d:", "用例 %d：", pair.Case), excerpt(l, pair.Prompt))
		}
		lines = append(lines, "", l.PairVerdict(pair))
		if pair.Reason != "" && pair.Baseline.Reason+pair.Candidate.Reason == "" {
			lines = append(lines, quoted(pair.Reason))
		}
		lines = append(lines,
			runText(l, l.Pick("Old", "旧版本"), pair.Baseline),
			runText(l, l.Pick("New", "新版本"), pair.Candidate))
	}
	return strings.Join(lines, "\n")
}

// PairVerdict says which version did better in one run of a case, and what decided that.
func (l Language) PairVerdict(pair turn.Pair) string {
	return l.Pick("Case %d, run %d: %s%s.",
		"用例 %d 第 %d 次：%s%s。", pair.Case, pair.Repeat, l.Verdict(pair.Verdict), basisText(l, pair.Basis))
}

// lostCases has a line for each case of which the new version lost a run. The pairs are in order.
func lostCases(l Language, pairs []turn.Pair) (lines []string) {
	lost := 0
	for i, pair := range pairs {
		if pair.Verdict == turn.BaselineBetter {
			lost++
		}
		if lost > 0 && (i == len(pairs)-1 || pairs[i+1].Case != pair.Case) {
			lines = append(lines, l.Pick("It lost case %d in %d of %d runs: %.80q",
				"它在用例 %d 上落败 %d/%d 次：%.80q", pair.Case, lost, pair.Repeat, pair.Prompt))
			lost = 0
		}
	}
	return lines
}

func basisText(l Language, basis turn.Basis) string {
	switch basis {
	case turn.ByChecks:
		return l.Pick(", by the checks", "，由检查项判定")
	case turn.ByJudge:
		return l.Pick(", by the judge in both orders", "，评审在两种顺序下结论一致")
	case turn.ByEqual:
		return l.Pick(", since both gave the same answer", "，两个版本的回答相同")
	case turn.ByFlip:
		return l.Pick(", since the judge changed its mind with the order", "，评审的结论随顺序而改变")
	}
	return ""
}

func runText(l Language, version string, run turn.Run) string {
	if run.Status != turn.Succeeded {
		return fmt.Sprintf("%s (%s):\n%s", version, run.Status, quoted(run.Reason))
	}
	lines := []string{version + ":", excerpt(l, run.Output)}
	for _, check := range run.Checks {
		outcome := l.Pick("FAILED", "未通过")
		if check.Passed {
			outcome = l.Pick("passed", "通过")
		}
		lines = append(lines, fmt.Sprintf("  %s: %s", outcome, check.Name))
	}
	return strings.Join(lines, "\n")
}

func excerpt(l Language, text string) string {
	start := shorten.Runes(text, maxAnswer, "")
	if len(start) == len(text) {
		return quoted(text)
	}
	return quoted(start) + "\n" + l.Pick("(%d more bytes are not shown)", "（另有 %d 字节未显示）", len(text)-len(start))
}
