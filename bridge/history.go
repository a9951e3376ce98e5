package bridge

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/turn"
)

// historyPage is how many revisions /history shows at once.
const historyPage = 20

func runHistory(ctx context.Context, c *call) error {
	ref, err := c.ref()
	if err != nil {
		return err
	}
	history, err := c.router.runtime.Catalog.History(ctx, c.turn.Caller(), ref)
	if err != nil {
		return err
	}
	newest := history.Total
	if from := c.arguments[1]; from != "" {
		if newest, err = strconv.Atoi(from); err != nil || newest < 1 || newest > history.Total {
			return c.invalid("The revisions of %s are numbered from 1 to %d. Give one of those.", "%s 的版本编号为 1 到 %d，请从中选择。", ref, history.Total)
		}
	}
	history.Versions = history.Versions[history.Total-newest:][:min(newest, historyPage)]

	var lines []string
	for _, version := range history.Versions {
		lines = append(lines, c.Version(version))
	}
	lines = append(lines, "")
	if history.MayRestore {
		lines = append(lines, c.Pick("/restore %s N previews going back to revision N, as a new commit.", "发送 /restore %s N 可预览恢复到第 N 版，恢复会生成新的提交。", ref))
	}
	if older := newest - historyPage; older > 0 {
		lines = append(lines, c.Pick("/history %s %d shows older ones.", "发送 /history %s %d 查看更早的版本。", ref, older))
	}
	_, err = c.show(ctx, Event{Type: Notice, Text: strings.TrimSpace(strings.Join(lines, "\n")), History: &history})
	return err
}

// Version words one entry of a history as one line.
func (l Language) Version(v experts.Version) string {
	line := fmt.Sprintf("%d. %s %s %s", v.Number, v.Revision.Short(), v.Time.Local().Format(time.DateTime), v.Subject)
	if v.Reason != "" {
		line += l.Pick(" (%q)", "（%q）", v.Reason) // quoted, so that it cannot pass for what follows
	}
	if v.Operation == turn.Pull && v.ApprovedBy != "" {
		line += l.Pick("; pulled by %s", "；拉取人 %s", v.ApprovedBy)
	} else if v.ApprovedBy != "" {
		line += l.Pick("; approved by %s", "；批准人 %s", v.ApprovedBy)
	}
	if v.Evaluation == turn.CandidateLeadCouldBeChance || v.Evaluation == turn.BaselineLeadCouldBeChance {
		line += l.Pick("; evaluated: %s", "；评估：%s", l.Verdict(v.Evaluation))
	} else if v.Evaluation != "" {
		line += l.Pick("; evaluated: %s", "；评估：%s", v.Evaluation)
	}
	return line
}

func runRestore(ctx context.Context, c *call) error {
	ref, err := c.ref()
	if err != nil {
		return err
	}
	return c.turn.Preview(ctx, change.Restore(ref, c.arguments[1]))
}
