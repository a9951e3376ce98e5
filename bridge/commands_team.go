package bridge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"amux/runtime/agent"
	"amux/runtime/team"
	"amux/runtime/turn"
	"amux/skills/shorten"
)

func teamCommands() commandGroup {
	return commandGroup{wording{"Suggestions and usage", "建议与用量"}, []command{
		{
			name: "/suggest", arguments: []string{"TEXT"}, run: runSuggest, openTo: people,
			help: wording{"tell the owners what was wrong with the last answer", "告诉所有者上一个回答哪里不对"},
		},
		{
			name: voteCommand, arguments: []string{"up-or-down", "[ANSWER]"}, run: runVote, openTo: people,
			help: wording{"rate the last answer, as 👍 and 👎 do", "评价上一个回答，等同于 👍（up）和 👎（down）"},
		},
		{
			name: "/suggestions", run: runSuggestions,
			help: wording{"list the open suggestions", "列出待处理的建议"},
		},
		{
			name: "/take", arguments: []string{"N"}, run: runTake,
			help: wording{"have the agent preview a change for a suggestion", "让 Agent 按某条建议预览修改"},
		},
		{
			name: "/dismiss", arguments: []string{"N", "[REASON]"}, run: runDismiss,
			help: wording{"close a suggestion, and tell its sender", "关闭某条建议，并告知提出者"},
		},
		{
			name: "/usage", arguments: []string{"[DAYS]"}, run: runUsage,
			help: wording{"count each expert's turns, Tasks, tokens and votes", "统计每位专家的回合、任务、token 和评价"},
		},
	}}
}

func runSuggest(ctx context.Context, c *call) error {
	c.Language = c.router.LanguageOf(c.turn.Caller().Sender, c.arguments[0])
	made, err := c.router.runtime.Suggestions.Suggest(ctx, c.turn, c.arguments[0])
	if err != nil {
		return err
	}
	if made.Answer == "" {
		return c.notice(ctx, c.Pick("Thank you. That is suggestion %d. The owners will see it, and who sent it.",
			"谢谢，已记为第 %d 条建议。所有者会看到建议的内容和提出者。", made.Number))
	}
	return c.notice(ctx, c.Pick("Thank you. That is suggestion %d. The owners will see it, who sent it, and this Session's last question and answer.",
		"谢谢，已记为第 %d 条建议。所有者会看到建议的内容、提出者，以及本会话最近的一问一答。", made.Number))
}

func runVote(ctx context.Context, c *call) error {
	way, answer := strings.ToLower(c.arguments[0]), turn.ID(c.arguments[1])
	if way != "up" && way != "down" {
		return c.usageError()
	}
	voted, err := c.router.runtime.Suggestions.Vote(ctx, c.turn, answer, way == "up")
	switch {
	case err != nil:
		return err
	case voted.KeptPrivate:
		return c.notice(ctx, c.Pick(
			"Your 👎 is counted, and the owners see nothing of this chat. /suggest TEXT would show them your text, who sent it, and this Session's last question and answer.",
			"已记下这个 👎，所有者看不到这段对话。如果发送 /suggest TEXT，所有者会看到你写的内容、提出者，以及本会话最近的一问一答。"))
	case voted.Withdrawn != 0:
		return c.notice(ctx, c.Pick("Your 👍 is counted, and suggestion %d is withdrawn. The owners may already have seen it.",
			"已记下这个 👍，第 %d 条建议已撤回。所有者可能已经看过它。", voted.Withdrawn))
	case voted.Made != 0:
		return c.notice(ctx, c.Pick("Thank you. That 👎 is suggestion %d. The owners will see who sent it, and that question and answer. /suggest TEXT tells them what was wrong.",
			"谢谢，这个 👎 已记为第 %d 条建议。所有者会看到提出者和这一问一答。发送 /suggest TEXT 可以说明哪里不对。", voted.Made))
	case answer != "":
		return nil // a button sent it, and the chat has acknowledged the click
	}
	return c.notice(ctx, c.Pick("Your vote is counted.", "已记下你的评价。"))
}

func runSuggestions(ctx context.Context, c *call) error {
	open, hidden, err := c.router.runtime.Suggestions.Open(ctx, c.turn.Caller())
	if err != nil {
		return err
	}
	var paragraphs []string
	for _, one := range open {
		paragraphs = append(paragraphs, c.Suggestion(one))
	}
	if hidden > 0 {
		paragraphs = append(paragraphs, c.Pick("Open, and shown only in an owner's private chat: %d.",
			"另有 %d 条待处理的建议，只在所有者的私聊中显示。", hidden))
	}
	if len(paragraphs) == 0 {
		return c.notice(ctx, c.Pick("No suggestion is open.", "没有待处理的建议。"))
	}
	return c.notice(ctx, strings.Join(append(paragraphs, takeOrDismiss.in(c.Language)), "\n\n"))
}

var takeOrDismiss = wording{
	"/take N previews a change for one, and /dismiss N [REASON] closes it.",
	"发送 /take N 为某条建议预览修改，发送 /dismiss N [REASON] 将其关闭。",
}

// Suggestion words a suggestion: all of its text, and the beginning of its question and answer.
func (l Language) Suggestion(one team.Suggestion) string {
	lines := []string{l.Pick("%d. %s, from %s", "%d. %s，来自 %s", one.Number, one.Expert, one.From), agent.Quote(one.Text)}
	if one.Answer != "" {
		lines = append(lines, l.Pick("Question: %s",
			"问题：%s", oneLine(one.Question)), l.Pick("Answer: %s", "回答：%s", oneLine(one.Answer)))
	}
	return strings.Join(lines, "\n")
}

// oneLine returns the beginning of text, as one line.
func oneLine(text string) string {
	const longest = 200
	return shorten.Runes(strings.Join(strings.Fields(text), " "), longest, "…")
}

func runTake(ctx context.Context, c *call) error {
	number, err := c.suggestionNumber()
	if err != nil {
		return err
	}
	return c.router.runtime.Suggestions.Take(ctx, c.turn, number)
}

func runDismiss(ctx context.Context, c *call) error {
	number, err := c.suggestionNumber()
	if err != nil {
		return err
	}
	if err := c.router.runtime.Suggestions.Dismiss(ctx, c.turn.Caller(), number, c.arguments[1]); err != nil {
		return err
	}
	return c.notice(ctx, c.Pick("Dismissed suggestion %d.", "已关闭第 %d 条建议。", number))
}

// suggestionNumber reads the first argument, which may be copied from a list as "3." or written as "#3".
func (c *call) suggestionNumber() (int, error) {
	number, err := strconv.Atoi(strings.Trim(width.Fold.String(c.arguments[0]), "#."))
	if err != nil {
		return 0, c.usageError()
	}
	return number, nil
}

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
			tokens = c.Pick("tokens %s in and %s out",
				"token 输入 %s、输出 %s", Tokens(t.InputTokens, t.Partial), Tokens(t.OutputTokens, t.Partial))
		}
		lines = append(lines, c.Pick("%s: turns %d, Tasks %d, %s, 👍 %d, 👎 %d",
			"%s：回合 %d，任务 %d，%s，👍 %d，👎 %d", t.Expert, t.Turns, t.Tasks, tokens, t.Up, t.Down))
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
