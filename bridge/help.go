package bridge

import (
	"context"
	"strings"
)

func runHelp(ctx context.Context, c *call) error {
	lines := []string{c.Pick(
		"Say what should differ about an expert. amux shows the real diff, and publishes only when you then say \"publish\".",
		"直接说出想让专家有什么改变。amux 会显示真实的 diff，等你回复“确认发布”后才会发布。")}
	if !c.turn.Caller().IsOwner() {
		lines[0] = c.Pick("Write a message to ask the expert. These are the commands that you can use here.", "直接发消息即可向专家提问。以下是你在这里可以使用的命令。")
	} else if c.byCode {
		lines[0] = codeIntroduction.in(c.Language)
	}
	for _, group := range commandGroups() {
		var rows []string
		for _, cmd := range group.commands {
			if c.supports(cmd) && c.mayUse(cmd) {
				rows = append(rows, "  "+cmd.usage()+": "+cmd.helpIn(c.Language, c.byCode))
			}
		}
		if len(rows) > 0 {
			lines = append(append(lines, "", group.title.in(c.Language)), rows...)
		}
	}
	return c.notice(ctx, strings.Join(lines, "\n"))
}
