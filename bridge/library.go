package bridge

import (
	"context"
	"strings"

	"amux/runtime/approval"
	"amux/runtime/experts"
	"amux/skills"
)

func runExperts(ctx context.Context, c *call) error {
	experts, err := c.router.runtime.Catalog.Experts(ctx, c.turn.Caller())
	if err != nil {
		return err
	}
	var lines, runByAmux []string
	caller, usable := c.turn.Caller(), map[skills.Ref]bool{}
	for _, expert := range experts {
		line := expert.Ref.String() + ": " + Summary(expert)
		if expert.Ref.RunByAmux() {
			runByAmux = append(runByAmux, "  "+line)
			continue
		}
		if caller.MayPick(expert.Ref) {
			usable[expert.Ref] = true
			if !caller.IsOwner() {
				line = "* " + line
			}
		}
		lines = append(lines, line)
	}
	advice := c.Pick("Only an owner may choose among them here.", "在这里只有所有者可以选择专家。")
	switch {
	case caller.IsOwner():
		advice = c.Pick("/use REF begins a Session with one.", "发送 /use REF 与其中一位开始会话。")
	case len(usable) > 0 && c.turn.MayChoose() != nil:
		advice = c.Pick("In a conversation that you begin, you can choose one that is marked *.", "在你自己发起的对话中，可以选择标有 * 的专家。")
	case len(usable) > 0:
		advice = c.Pick("/use REF begins a Session with one that is marked *.", "发送 /use REF 与标有 * 的专家开始会话。")
	}
	lines = append(lines, "", advice)
	if len(runByAmux) > 0 {
		lines = append(append(lines, "", c.Pick("amux runs these itself:", "以下专家由 amux 自行调用：")), runByAmux...)
	}
	_, err = c.show(ctx, Event{Type: Notice, Text: strings.Join(lines, "\n"), Experts: experts, Usable: usable})
	return err
}

// Summary is an expert's description, cut to one line of a list.
func Summary(expert experts.Expert) string {
	const longest = 100
	line := []rune(strings.Join(strings.Fields(expert.Description), " "))
	if len(line) > longest {
		return string(line[:longest-1]) + "…"
	}
	return string(line)
}

func runPublish(ctx context.Context, c *call) error {
	return c.turn.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) error { return owner.PublishShown(ctx) })
}

func runDiscard(ctx context.Context, c *call) error {
	return c.turn.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) error { return owner.Discard(ctx) })
}
