package bridge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"amux/runtime/team"
)

func runUsage(ctx context.Context, c *call) error {
	days, report := team.DefaultDays, c.usageByExpert
	for word := range strings.FieldsSeq(strings.ToLower(width.Fold.String(strings.Join(c.arguments, " ")))) {
		var err error
		switch word {
		case "by", "--by", "--days", "expert": // as the command line has them
		case "skill":
			report = c.usageBySkill
		case "person":
			report = c.usageByPerson
		default:
			if days, err = strconv.Atoi(word); err != nil {
				return c.usageError()
			}
		}
	}
	lines, err := report(ctx, days)
	if err != nil {
		return err
	}
	return c.notice(ctx, c.Pick("Days covered, up to today: %d.", "统计范围：截至今天的 %d 天。", days)+"\n"+
		cmp.Or(strings.Join(lines, "\n"), c.Pick("No expert was used.", "没有专家被使用过。")))
}

func (c *call) usageByExpert(ctx context.Context, days int) (lines []string, _ error) {
	report, err := c.router.runtime.Usage.ByExpert(ctx, c.turn.Caller(), days)
	for _, t := range report.Experts {
		lines = append(lines, c.Pick("%s: turns %d, Tasks %d, %s, 👍 %d, 👎 %d", "%s：回合 %d，任务 %d，%s，👍 %d，👎 %d",
			c.UsedExpert(t), t.Turns, t.Tasks, c.spending(t.Spending), t.Up, t.Down))
	}
	if _, atTerminal := c.chat.(Terminal); atTerminal {
		lines = append(lines, c.Chart(report.Days)...)
	}
	return lines, err
}

func (c *call) usageByPerson(ctx context.Context, days int) (lines []string, _ error) {
	people, err := c.router.runtime.Usage.ByPerson(ctx, c.turn.Caller(), days)
	for _, t := range people {
		lines = append(lines, c.Pick("%s: turns %d, Tasks %d, %s", "%s：回合 %d，任务 %d，%s",
			c.Person(t), t.Turns, t.Tasks, c.spending(t.Spending)))
	}
	return lines, err
}

func (c *call) usageBySkill(ctx context.Context, days int) (lines []string, _ error) {
	loaded, err := c.router.runtime.Usage.BySkill(ctx, c.turn.Caller(), days)
	if len(loaded) == 0 {
		return []string{c.Pick("No Skill was loaded.", "没有 Skill 被加载过。")}, err
	}
	for _, t := range loaded {
		lines = append(lines, c.Pick("%s: loads %d, by %s", "%s：加载 %d 次，来自 %s", t.Skill, t.Loads, Loaders(t)))
	}
	return lines, err
}

// UsedExpert names the expert of some totals.
func (l Language) UsedExpert(t team.ExpertUse) string {
	if t.Retired {
		return l.Pick("%s (retired)", "%s（已停用）", t.Expert)
	}
	return t.Expert.String()
}

// Person names the sender of some totals.
func (l Language) Person(t team.PersonUse) string {
	return cmp.Or(t.Person, l.Pick("(not recorded)", "（未记录）"))
}

// Loaders names the experts that loaded a Skill.
func Loaders(t team.SkillUse) string {
	var names []string
	for _, ref := range t.Experts {
		names = append(names, ref.String())
	}
	return strings.Join(names, ", ")
}

func (l Language) spending(s team.Spending) string {
	if s.InputTokens == nil {
		return l.Pick("tokens not reported", "未报告 token 用量")
	}
	text := l.Pick("tokens %s in and %s out", "token 输入 %s、输出 %s",
		Tokens(s.InputTokens, s.Partial), Tokens(s.OutputTokens, s.Partial))
	if *s.CachedTokens > 0 {
		text += l.Pick(" (%s of the input cached)", "（输入中 %s 来自缓存）", Tokens(s.CachedTokens, s.Partial))
	}
	if s.Cost != nil {
		text += l.Pick(", cost %s", "，费用 %s", Cost(s))
	}
	return text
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

// Cost writes a cost, with the same marks as Tokens.
func Cost(s team.Spending) string {
	switch {
	case s.Cost == nil:
		return "-"
	case s.CostPartial:
		return fmt.Sprintf("%.4f+", *s.Cost)
	}
	return fmt.Sprintf("%.4f", *s.Cost)
}

// Chart draws a blank line, a title, and a bar for each of the last 30 days from the first that had any use.
func (l Language) Chart(days []team.Day) []string {
	const longestBar = 30
	days = days[max(0, len(days)-team.DefaultDays):]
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
