package bridge

import (
	"strings"

	"amux/runtime/turn"
)

// ImproveStage says what an attempt to improve an expert is doing.
func (l Language) ImproveStage(p turn.ImproveProgress) string {
	switch p.Stage {
	case turn.Measuring:
		return l.Pick("Running the saved tests", "正在运行已保存的测试")
	case turn.Writing:
		return l.Pick("Round %d: writing an edit", "第 %d 轮：正在撰写修改", p.Round)
	case turn.Training:
		return l.Pick("Round %d: trying the edit", "第 %d 轮：正在试用修改", p.Round)
	case turn.TestingHeldOut:
		return l.Pick("Testing the best edit on the held-out cases", "正在用保留用例检验最佳修改")
	case turn.Racing:
		return l.Pick("Racing the cases that it lost", "正在复测它落败的用例")
	}
	return ""
}

func improveProgressText(l Language, p turn.ImproveProgress) string {
	if p.Cases == 0 {
		return l.Pick("%s. /stop ends it.", "%s。发送 /stop 可停止。", l.ImproveStage(p))
	}
	text := l.Pick("%s: %d of %d cases done. /stop ends it.",
		"%s：已完成 %d/%d 个用例。发送 /stop 可停止。", l.ImproveStage(p), p.Done, p.Cases)
	if p.Stage == turn.Measuring && p.Done == 0 { // some chats show only the first
		text += l.Pick(" If cases fail, some rounds of edits follow, which can take long.",
			"若有用例失败，随后还会进行几轮修改，可能需要较长时间。")
	}
	return text
}

// ImproveOutcome says in a few words what an outcome means.
func (l Language) ImproveOutcome(outcome turn.ImproveOutcome) string {
	return map[turn.ImproveOutcome]wording{
		turn.Improved:     {"an edit did better", "找到了更好的修改"},
		turn.NoGain:       {"no gain", "没有改进"},
		turn.NothingFails: {"nothing fails", "没有失败的用例"},
		turn.TooFewCases:  {"too few cases to show a gain", "用例太少，无法证明改进"},
		turn.OutOfBudget:  {"out of runs", "运行次数不够"},
		turn.ImproveError: {"the tests could not judge an edit", "测试无法评判修改"},
	}[outcome].in(l)
}

// Improvement words an attempt to improve an expert: its summary, and then each case, the worst first.
func (l Language) Improvement(i turn.Improvement) string {
	lines := []string{l.ImprovementSummary(i), ""}
	for _, c := range i.Cases {
		lines = append(lines, caseLines(l, c)...)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// ImprovementSummary is one paragraph: the outcome, its reason, each round and the cost.
func (l Language) ImprovementSummary(i turn.Improvement) string {
	lines := []string{
		l.Pick("Improving %s: %s (%s). Nothing was published.",
			"改进 %s：%s（%s）。没有发布任何内容。", i.Target, l.ImproveOutcome(i.Outcome), i.Outcome),
		outcomeReason(l, i),
	}
	if t := i.HeldOut; t != nil {
		lines = append(lines, l.Pick("On %d held-out cases it won %d pairs, tied %d and lost %d (p = %.2g).",
			"在 %d 个保留用例上，它 %d 胜 %d 平 %d 负（p = %.2g）。",
			len(t.Cases), t.Wins, t.Ties, t.Losses, t.P))
		if t.Errors > 0 {
			lines = append(lines, l.Pick("Pairs that ended in an error, and count against it: %d.",
				"另有 %d 组出错，按不利于它的情况计算。", t.Errors))
		}
	}
	for n, round := range i.Rounds {
		lines = append(lines, l.Pick("Round %d: %s", "第 %d 轮：%s", n+1, roundText(l, round)))
	}
	if n := i.Count(turn.CaseError); n > 0 {
		lines = append(lines, l.Pick("Cases that ended in an error, which is neither a pass nor a failure: %d.",
			"有 %d 个用例出错，既不算通过也不算失败。", n))
	}
	for _, warning := range i.Warnings {
		lines = append(lines, l.Warning(warning))
	}
	if i.Runs > 0 {
		lines = append(lines, l.Pick("Runs: %d. Tokens: %s.", "共运行 %d 次。Token：%s。", i.Runs, tokensText(l, i.Usage)))
	}
	return strings.Join(lines, "\n")
}

func outcomeReason(l Language, i turn.Improvement) string {
	switch {
	case i.Outcome == turn.Improved:
		return l.Pick("The gain held on cases that the edit's author never saw. That says nothing about questions unlike them, so read the diff.",
			"这一改进在修改者从未见过的用例上依然成立，但不能推及其他类型的问题，请阅读 diff。")
	case i.Outcome == turn.ImproveError && len(i.Lacked) > 0:
		return l.Lacks(i.Lacked) + l.Pick(" Mend that, and try again.", "请先排除问题，再重试。")
	case i.Outcome == turn.ImproveError:
		return strings.Join(l.TestFaults(i.TestReport), "\n")
	case i.Outcome == turn.NothingFails:
		return l.Pick("There is no failure to learn from. When it answers badly, save that with /case.",
			"没有可供学习的失败。它答得不好时，请用 /case 保存下来。")
	case i.Outcome == turn.TooFewCases && i.Failing == 0 && i.Count(turn.CaseError) > 0:
		return l.Pick("No case could be decided, so no edit was tried. Mend the cause of the errors below, and try again.",
			"没有任何用例得出结果，因此没有尝试修改。请先排除下面的错误，再重试。")
	case i.Outcome == turn.TooFewCases:
		return l.Pick("It takes 3 failing cases that ask different things: one to learn from, and two to hold out. Failing now: %d. No edit was tried. Add cases with /case, or ask for the fix yourself.",
			"至少需要 3 个问题各不相同的失败用例：1 个用于学习，2 个留作检验。目前失败的有 %d 个，因此没有尝试修改。请用 /case 添加用例，或直接提出修改。", i.Failing)
	case i.Outcome == turn.OutOfBudget:
		return l.Pick("It would take at least %d runs to finish. amux improve takes a higher limit with --max-runs.",
			"至少需要运行 %d 次才能完成。amux improve 可用 --max-runs 提高上限。", i.RunsNeeded)
	case i.HeldOut == nil:
		return l.Pick("No edit did better than the published version on the training cases.",
			"在训练用例上，没有任何修改胜过已发布的版本。")
	case !i.HeldOut.Significant:
		return l.Pick("The best edit did no better than chance explains, on cases that its author never saw.",
			"在修改者从未见过的用例上，最佳修改的表现可能只是偶然。")
	case i.Count(turn.CaseRegressed) > 0:
		return l.Pick("The best edit mends some cases, but breaks one that passed.",
			"最佳修改修复了一些用例，却改坏了原本通过的用例。")
	}
	return l.Pick("The best edit may break a case that passed: the race for it ended in an error.",
		"最佳修改可能改坏了原本通过的用例：对它的复测出错了。")
}

func roundText(l Language, r turn.Round) string {
	switch r.Status {
	case turn.RoundKept:
		return l.Pick("kept, with %d of %d training runs passed against %d.",
			"保留，训练运行通过 %d/%d 次，此前为 %d 次。", r.Passed, r.Runs, r.ToBeat)
	case turn.RoundRejected:
		return l.Pick("rejected, with %d of %d training runs passed against %d.",
			"放弃，训练运行通过 %d/%d 次，此前为 %d 次。", r.Passed, r.Runs, r.ToBeat)
	case turn.RoundNoEdit:
		return l.Pick("no edit was submitted.", "没有提交修改。")
	case turn.RoundError:
	}
	return l.Pick("error: %s", "出错：%s", shortened(strings.Join(strings.Fields(r.Reason), " ")))
}
