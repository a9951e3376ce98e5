package bridge

import (
	"context"
	"strings"

	"amux/runtime/catalog"
)

func runExperts(ctx context.Context, c *call) error {
	experts, err := c.router.editor.Catalog().Experts(ctx, c.turn.Caller())
	if err != nil {
		return err
	}
	var lines, runByAmux []string
	for _, expert := range experts {
		if line := expert.Ref.String() + ": " + Summary(expert); expert.Ref.RunByAmux() {
			runByAmux = append(runByAmux, "  "+line)
		} else {
			lines = append(lines, line)
		}
	}
	lines = append(lines, "", c.Pick("/use REF begins a Session with one.", "发送 /use REF 与其中一位开始会话。"))
	if len(runByAmux) > 0 {
		lines = append(append(lines, "", c.Pick("amux runs these itself:", "以下专家由 amux 自行调用：")), runByAmux...)
	}
	_, err = c.show(ctx, Event{Type: Notice, Text: strings.Join(lines, "\n"), Experts: experts})
	return err
}

// Summary is an expert's description, cut to one line of a list.
func Summary(expert catalog.Expert) string {
	const longest = 100
	line := []rune(strings.Join(strings.Fields(expert.Description), " "))
	if len(line) > longest {
		return string(line[:longest-1]) + "…"
	}
	return string(line)
}

func runPublish(ctx context.Context, c *call) error {
	return c.router.editor.Changes().PublishShown(ctx, c.turn.Caller())
}

func runDiscard(ctx context.Context, c *call) error {
	return c.router.editor.Changes().Discard(ctx, c.turn.Caller())
}
