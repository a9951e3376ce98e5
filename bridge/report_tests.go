package bridge

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"amux/runtime/turn"
	"amux/skills/shorten"
)

// maxQuoted is how much of an answer, or of a grader's evidence, a test's report shows, in characters.
const maxQuoted = 600

var chineseStatuses = map[turn.CaseStatus]string{
	turn.CaseReady: "可运行", turn.CaseSkipped: "已跳过", turn.CaseError: "出错",
	turn.CasePassed: "通过", turn.CaseFailed: "未通过", turn.CaseFlaky: "不稳定",
	turn.CaseRegressed: "退步", turn.CaseFixed: "已修复", turn.CaseUnchanged: "无变化", turn.CaseUnclear: "无法判断",
}

// CaseStatus names what became of a saved case.
func (l Language) CaseStatus(status turn.CaseStatus) string {
	return wording{string(status), chineseStatuses[status]}.in(l)
}

var plainID = regexp.MustCompile(`^[\pL\pN#_.-]+$`) // {1,80} would cost every start of amux megabytes to compile

// caseName keeps an id, which may be any text, from passing for amux's own words.
func caseName(id string) string {
	if plainID.MatchString(id) && utf8.RuneCountInString(id) <= 80 {
		return id
	}
	return fmt.Sprintf("%.80q", id)
}

func runPlanEvent(l Language, p turn.Plan) Event {
	// It has no diff: what would run is published, or has been shown already.
	return Event{Text: l.RunPlan(p), Footer: l.Pick(
		"Say \"confirm test\" to run exactly this. That publishes nothing.", "回复“确认测试”即按此运行。这不会发布任何内容。")}
}

// RunPlan words a plan for runs that may have effects, or are many.
func (l Language) RunPlan(p turn.Plan) string {
	lines := []string{
		l.Pick("Test plan for %s. Running it may have effects, and nothing has run yet.", "%s 的测试计划。运行它可能产生实际影响，目前尚未运行。", expertsOf(p.Preview)),
		l.Pick("Runs: at most %d. Agent %s, model %s, permission %s, in an empty folder on %s.", "最多运行 %d 次。Agent %s，模型 %s，权限 %s，在%s的空目录中运行。",
			p.Runs, p.Agent, modelName(l, p.Model), p.Permission, machineName(l, p.Worker)),
	}
	if p.Harmless {
		lines[0] = l.Pick("Test plan for %s. It takes many runs, and nothing has run yet.", "%s 的测试计划。运行次数较多，目前尚未运行。", expertsOf(p.Preview))
	}
	if p.FirstTokens > 0 {
		lines = append(lines, l.Pick("It begins with %d runs: about %d tokens, going by this expert's earlier runs.",
			"首先运行 %d 次：按该专家此前的用量估计，约 %d Token。", p.FirstRuns, p.FirstTokens))
	} else if p.FirstRuns > 0 {
		lines = append(lines, l.Pick("It begins with %d runs. Their tokens are not known yet.", "首先运行 %d 次。Token 用量尚无法估计。", p.FirstRuns))
	}
	if p.Harmless && p.Command == "/test" {
		lines = append(lines, l.Pick("To run fewer, add --only and a part of a case's id or source.", "如需少运行一些，请加上 --only 及用例 id 或来源的一部分。"))
	}
	if p.Unpublished {
		lines = append(lines, l.Pick("This runs a version that is not published.", "将运行尚未发布的版本。"))
	}
	if p.Message != "" {
		return strings.Join(append(lines, l.Pick("Message:", "消息："), quoted(p.Message)), "\n")
	}
	var names []string
	for _, id := range p.Cases {
		names = append(names, caseName(id))
	}
	return strings.Join(append(lines, l.Pick("Saved cases: %s", "已保存的用例：%s", strings.Join(names, ", "))), "\n")
}

func testProgressText(l Language, p turn.TestProgress) string {
	return l.Pick("Running the saved tests: %d of %d cases done. /stop ends it.", "正在运行已保存的测试：已完成 %d/%d 个用例。发送 /stop 可停止。", p.Done, p.Cases)
}

// TestCounts says how many cases have each status, the worst first.
func (l Language) TestCounts(r turn.TestReport) string {
	var counts []string
	if n := len(r.BadSuites); n > 0 {
		counts = append(counts, l.Pick("%d unreadable", "%d 个测试文件无法读取", n))
	}
	for _, status := range turn.CaseStatuses() {
		if n := r.Count(status); n > 0 {
			counts = append(counts, l.Pick("%d %s", "%d 个%s", n, l.CaseStatus(status)))
		}
	}
	if len(counts) == 0 {
		return l.Pick("no cases", "没有用例")
	}
	return strings.Join(counts, l.Pick(", ", "，"))
}

// TestFaults has a sentence for each thing that fails a test, other than its cases' results.
func (l Language) TestFaults(r turn.TestReport) (lines []string) {
	for _, path := range r.BadSuites {
		lines = append(lines, l.Pick("The suite %s cannot be read, so the test is no pass.", "测试文件 %s 无法读取，不算通过。", path))
	}
	if r.AllSkipped() {
		lines = append(lines, l.Pick("None of the cases can run, so the test is no pass. Each says why.", "没有一个用例能够运行，不算通过。原因见各用例。"))
	}
	if r.CutShort {
		lines = append(lines, l.Pick("The test was cut short, so it is no pass. amux test takes a higher limit with --max-runs.",
			"测试未能跑完，不算通过。amux test 可用 --max-runs 提高上限。"))
	}
	return lines
}

// TestReport words a test: a paragraph that sums it up, and then each case, the worst first.
func (l Language) TestReport(r turn.TestReport) string {
	lines := []string{l.Pick("Saved tests of %s: %s.", "%s 已保存的测试：%s。", r.Target, l.TestCounts(r))}
	if r.Raced {
		lines[0] = l.Pick("Saved tests of %s, new version against old: %s.", "%s 已保存的测试（新旧版本对比）：%s。", r.Target, l.TestCounts(r))
	}
	if n := r.FailInBoth(); n > 0 {
		lines = append(lines, l.Pick("Cases that fail in both versions: %d.", "新旧版本都未通过的用例：%d 个。", n))
	}
	if r.LeftOut > 0 {
		lines = append(lines, l.Pick("Cases that --only left out: %d.", "被 --only 排除的用例：%d 个。", r.LeftOut))
	}
	lines = append(lines, l.TestFaults(r)...)
	for _, warning := range r.Warnings {
		lines = append(lines, l.Warning(warning))
	}
	if len(r.Cases) == 0 && len(r.BadSuites) > 0 {
		return strings.Join(lines, "\n")
	} else if len(r.Cases) == 0 {
		return strings.Join(append(lines, l.Pick("To add one, ask the expert in a chat, then send /case and what a good answer does.",
			"如需添加，请先在对话中向专家提问，再发送 /case 并写明好的回答应做到什么。")), "\n")
	}
	if r.Runs > 0 {
		lines = append(lines, l.Pick("Runs: %d. Tokens: %s.", "共运行 %d 次。Token：%s。", r.Runs, tokensText(l, r.Usage)))
	}
	if r.Raced && r.Runs > 0 {
		lines = append(lines, l.Pick("A race finds a case that broke. It can miss one that only fails more often. Nothing was published.",
			"对比能发现被改坏的用例，但可能漏掉只是更常失败的用例。没有发布任何内容。"))
	}
	lines = append(lines, "")
	for _, c := range r.Cases {
		lines = append(lines, caseLines(l, c)...)
	}
	return strings.Join(lines, "\n")
}

func tokensText(l Language, t turn.Tokens) string {
	switch {
	case t.Input == nil || t.Output == nil:
		return l.Pick("not reported", "未报告")
	case t.Partial:
		return l.Pick("at least %d in and %d out", "输入至少 %d，输出至少 %d", *t.Input, *t.Output)
	}
	return l.Pick("%d in, %d out", "输入 %d，输出 %d", *t.Input, *t.Output)
}

func caseLines(l Language, c turn.CaseResult) []string {
	line := fmt.Sprintf("%s: %s (%s)", l.CaseStatus(c.Status), caseName(c.ID), c.Source)
	if len(c.Baseline) > 0 {
		line += l.Pick(", old passed %d of %d, new %d", "，旧版本通过 %d/%d 次，新版本 %d 次", c.Baseline.Passed(), len(c.Baseline), c.Runs.Passed())
	} else if len(c.Runs) > 0 {
		line += l.Pick(", passed %d of %d", "，通过 %d/%d 次", c.Runs.Passed(), len(c.Runs))
	}
	lines := []string{line}
	if c.Reason != "" {
		lines = append(lines, "  "+shortened(strings.Join(strings.Fields(c.Reason), " ")))
	}
	if failed := c.Runs.First(turn.CaseFailed); failed != nil && (c.Status == turn.CaseRegressed || c.Status == turn.CaseFailed) {
		lines = append(lines, l.Pick("  It answered:", "  它的回答："), quoted(shortened(failed.Answer)))
		if failed.Evidence != "" {
			lines = append(lines, l.Pick("  The grader said:", "  评分依据："), quoted(shortened(failed.Evidence)))
		}
	}
	return lines
}

func shortened(text string) string {
	return shorten.Runes(text, maxQuoted, " […]")
}
