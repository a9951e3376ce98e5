package bridge

import (
	"context"
	"strings"

	"amux/runtime/team"
)

// latestEntries is how many entries a chat is shown.
const latestEntries = 20

func runActivity(ctx context.Context, c *call) (err error) {
	query := team.ActivityQuery{Days: team.DefaultDays, Latest: latestEntries}
	if c.arguments[0] != "" {
		if query.Expert, err = c.ref(ctx); err != nil {
			return err
		}
	}
	entries, more, err := c.router.runtime.Activity.Read(ctx, c.turn.Caller(), query)
	if err != nil {
		return err
	}
	var paragraphs []string
	if more {
		paragraphs = append(paragraphs, c.Pick("These are the latest %d. amux activity lists the earlier ones too.",
			"以下是最近的 %d 条。运行 amux activity 可查看更早的记录。", latestEntries))
	}
	return c.notice(ctx, strings.Join(append(paragraphs, c.Entries(entries, query.Days)), "\n\n"))
}

// Entries words what was asked in some days: the beginning of each question and answer, and what to do next.
func (l Language) Entries(entries []team.Entry, days int) string {
	if len(entries) == 0 {
		return l.Pick("Nothing is listed. Days covered, up to today: %d. Questions are kept only with share_conversations: true "+
			"in config.yaml, and only once their conversation has been told so.",
			"截至今天的 %d 天内没有记录。只有在 config.yaml 中设置 share_conversations: true，且对话已收到告知之后，提问才会被保留。", days)
	}
	var paragraphs []string
	for _, e := range entries {
		title := l.Pick("%d. %s, %s, from %s", "%d. %s，%s，来自 %s",
			e.Number, e.Time.Local().Format("2006-01-02 15:04"), e.Expert, e.From)
		if e.Vote != nil {
			title += " " + e.Vote.Emoji()
		}
		paragraphs = append(paragraphs, title+"\n"+l.exchange(e.Question, e.Answer))
	}
	return strings.Join(append(paragraphs, l.Pick("In a private chat, /fix N [WHAT WAS WRONG] previews a change for one.",
		"在私聊中发送 /fix N [哪里不对]，可为某条记录预览修改。")), "\n\n")
}

func runFix(ctx context.Context, c *call) error {
	number, err := c.number()
	if err != nil {
		return err
	}
	services, caller := c.router.runtime, c.turn.Caller()
	entry, err := services.Activity.Get(ctx, caller, number)
	if err != nil {
		return err
	}
	made, err := services.Suggestions.SuggestFix(ctx, caller, entry, c.arguments[1])
	if err != nil {
		return err
	}
	taking := c.Pick("Taking up entry %d as suggestion %d.", "第 %d 条记录已作为第 %d 条建议开始处理。", number, made.Number)
	if err := c.notice(ctx, taking); err != nil {
		return err
	}
	return services.Suggestions.Take(ctx, c.turn, made.Number)
}
