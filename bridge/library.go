package bridge

import (
	"context"
	"strings"

	"amux/runtime/authoring"
)

func (c *call) experts(ctx context.Context) error {
	experts, err := c.router.editor.Experts(ctx, c.turn.Caller())
	if err != nil {
		return err
	}
	var lines []string
	for _, expert := range experts {
		lines = append(lines, expert.Ref.String()+": "+Summary(expert))
	}
	lines = append(lines, "", c.Pick("/use REF begins a Session with one.", "发送 /use REF 与其中一位开始会话。"))
	_, err = c.show(ctx, Event{Type: Notice, Text: strings.Join(lines, "\n"), Experts: experts})
	return err
}

// Summary is an expert's description, cut to one line of a list.
func Summary(expert authoring.Expert) string {
	const longest = 100
	line := []rune(strings.Join(strings.Fields(expert.Description), " "))
	if len(line) > longest {
		return string(line[:longest-1]) + "…"
	}
	return string(line)
}

func (c *call) publish(ctx context.Context) error {
	return c.router.editor.PublishShown(ctx, c.turn.Caller())
}

func (c *call) discard(ctx context.Context) error {
	return c.router.editor.Discard(ctx, c.turn.Caller())
}
