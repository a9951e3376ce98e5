package bridge

import (
	"context"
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
			name: "/usage", arguments: []string{"[DAYS]", "[skill-or-person]"}, run: runUsage,
			help: wording{"count the use and cost of each expert, Skill or person", "按专家、Skill（skill）或人（person）统计用量和费用"},
		},
		{
			name: "/activity", arguments: []string{"[REF]"}, run: runActivity,
			help: wording{"list, in private, what was asked in shared conversations", "在私聊中列出已共享对话里的提问"},
		},
		{
			name: "/fix", arguments: []string{"N", "[TEXT]"}, run: runFix,
			help: wording{"have the agent preview a change for an entry of /activity", "让 Agent 按 /activity 中的某条记录预览修改"},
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
	case voted.Listed:
		return c.notice(ctx, c.Pick("Your 👎 is counted, and the owners can see it beside that answer. /suggest TEXT tells them what was wrong.",
			"已记下这个 👎，所有者可以在该回答旁看到它。发送 /suggest TEXT 可以说明哪里不对。"))
	case voted.KeptPrivate && c.turn.OwnersRead():
		return c.notice(ctx, c.Pick("Your 👎 is counted, and the owners do not see that answer. /suggest TEXT would show them your text, who sent it, and this Session's last question and answer.",
			"已记下这个 👎，所有者看不到那个回答。如果发送 /suggest TEXT，所有者会看到你写的内容、提出者，以及本会话最近的一问一答。"))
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
		lines = append(lines, l.exchange(one.Question, one.Answer))
	}
	return strings.Join(lines, "\n")
}

// exchange words the beginning of a question and of its answer, on a line each.
func (l Language) exchange(question, answer string) string {
	return l.Pick("Question: %s\nAnswer: %s", "问题：%s\n回答：%s", oneLine(question), oneLine(answer))
}

// oneLine returns the beginning of text, as one line.
func oneLine(text string) string {
	const longest = 200
	return shorten.Runes(strings.Join(strings.Fields(text), " "), longest, "…")
}

func runTake(ctx context.Context, c *call) error {
	number, err := c.number()
	if err != nil {
		return err
	}
	return c.router.runtime.Suggestions.Take(ctx, c.turn, number)
}

func runDismiss(ctx context.Context, c *call) error {
	number, err := c.number()
	if err != nil {
		return err
	}
	if err := c.router.runtime.Suggestions.Dismiss(ctx, c.turn.Caller(), number, c.arguments[1]); err != nil {
		return err
	}
	return c.notice(ctx, c.Pick("Dismissed suggestion %d.", "已关闭第 %d 条建议。", number))
}

// number reads the first argument, which may be copied from a list as "3." or written as "#3".
func (c *call) number() (int, error) {
	number, err := strconv.Atoi(strings.Trim(width.Fold.String(c.arguments[0]), "#."))
	if err != nil {
		return 0, c.usageError()
	}
	return number, nil
}
