package bridge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"amux/runtime/team"
)

func runUsage(ctx context.Context, c *call) error {
	days, err := strconv.Atoi(cmp.Or(c.arguments[0], strconv.Itoa(team.DefaultUsageDays)))
	if err != nil {
		return c.usageError()
	}
	report, err := c.router.runtime.Usage.Read(ctx, c.turn.Caller(), days)
	if err != nil {
		return err
	}
	lines := []string{c.Pick("Days covered, up to today: %d.", "统计范围：截至今天的 %d 天。", days)}
	if len(report.Experts) == 0 {
		lines = append(lines, c.Pick("No expert was used.", "没有专家被使用过。"))
	}
	for _, t := range report.Experts {
		tokens := c.Pick("tokens not reported", "未报告 token 用量")
		if t.InputTokens != nil {
			tokens = c.Pick("tokens %s in and %s out", "token 输入 %s、输出 %s", Tokens(t.InputTokens, t.Partial), Tokens(t.OutputTokens, t.Partial))
		}
		lines = append(lines, c.Pick("%s: turns %d, Tasks %d, %s, 👍 %d, 👎 %d", "%s：回合 %d，任务 %d，%s，👍 %d，👎 %d", t.Expert, t.Turns, t.Tasks, tokens, t.Up, t.Down))
	}
	if _, atTerminal := c.chat.(Terminal); atTerminal {
		lines = append(lines, c.Chart(report.Days)...)
	}
	return c.notice(ctx, strings.Join(lines, "\n"))
}

// Tokens writes a count of tokens: "-" if it is unknown, and with "+" if it is a lower bound.
func Tokens(count *int, partial bool) string {
	switch {
	case count == nil:
		return "-"
	case partial:
		return strconv.Itoa(*count) + "+"
	}
	return strconv.Itoa(*count)
}

// Chart draws a blank line, a title, and a bar for each of the last 30 days from the first that had any use.
func (l Language) Chart(days []team.Day) []string {
	const longestBar = 30
	days = days[max(0, len(days)-team.DefaultUsageDays):]
	first := slices.IndexFunc(days, func(day team.Day) bool { return day.Runs > 0 })
	if first < 0 {
		return nil
	}
	most := slices.MaxFunc(days, func(a, b team.Day) int { return cmp.Compare(a.Runs, b.Runs) }).Runs
	lines := []string{"", l.Pick("Turns and Tasks, by day:", "每日的回合与任务数：")}
	for _, day := range days[first:] {
		bar := strings.Repeat("█", (day.Runs*longestBar+most-1)/most) // rounded up, so that any use shows
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %*d %s", day.Date, len(strconv.Itoa(most)), day.Runs, bar)))
	}
	return lines
}
