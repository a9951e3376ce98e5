package bridge

import (
	"context"
	"fmt"
	"strings"

	"amux/runtime/hub"
)

func (c *call) help(ctx context.Context) error {
	lines := []string{c.Pick(
		"Say what should differ about an expert. amux shows the real diff, and publishes only when you then say \"publish\".",
		"直接说出想让专家有什么改变。amux 会显示真实的 diff，等你回复“确认发布”后才会发布。"), ""}
	for _, known := range c.available() {
		lines = append(lines, fmt.Sprintf("%s: %s", known.usage(), c.Pick(known.english, known.chinese)))
	}
	return c.notice(ctx, strings.Join(lines, "\n"))
}

func (c *call) status(ctx context.Context) error {
	status := c.turn.Status(ctx)
	lines := []string{c.Pick("Expert: %s at revision %s", "专家：%s，版本 %s", status.Expert, status.Revision.Short())}
	if status.Unavailable == nil {
		lines = append(lines, c.Pick("Agent: %s, model %s, permission %s", "Agent：%s，模型 %s，权限 %s", status.Agent, c.model(status.Model), status.Permission))
	}
	if status.Worker != "" {
		lines = append(lines, c.Pick("Worker: %s", "Worker：%s", status.Worker))
	}
	return c.notice(ctx, strings.Join(append(lines, c.remarks(status)...), "\n"))
}

func (v voice) greeting(status hub.Status) string {
	first := v.Pick("New Session with %s at revision %s. /help lists the commands.", "已与 %s（版本 %s）开始新会话。发送 /help 查看命令。",
		status.Expert, status.Revision.Short())
	if status.Resumed {
		first = v.Pick("Resumed your Session with %s at revision %s. /new begins another, and /help lists the commands.",
			"已恢复与 %s（版本 %s）的会话。发送 /new 开始新会话，/help 查看命令。", status.Expert, status.Revision.Short())
	}
	return strings.Join(append([]string{first}, v.remarks(status)...), "\n")
}

// remarks are the parts of a Status that call for something to be done.
func (v voice) remarks(status hub.Status) (lines []string) {
	if status.Outdated {
		lines = append(lines, v.newerRevision())
	}
	if !status.Awaiting.IsZero() {
		lines = append(lines, v.Pick("A preview of %s awaits an answer: \"publish\" or /discard.", "%s 有一份预览等待处理：“确认发布”或 /discard。", status.Awaiting))
	}
	for _, problem := range []error{status.Library, status.Unavailable} {
		if problem != nil {
			lines = append(lines, v.failure(problem).Text)
		}
	}
	return lines
}

func (c *call) use(ctx context.Context) error {
	ref, err := c.ref()
	if err != nil {
		return err
	}
	if err := c.turn.Use(ctx, ref); err != nil {
		return err
	}
	return c.notice(ctx, c.greeting(c.turn.Status(ctx)))
}

func (c *call) renew(ctx context.Context) error {
	if err := c.turn.New(ctx); err != nil {
		return err
	}
	return c.notice(ctx, c.greeting(c.turn.Status(ctx)))
}

func (c *call) restart(ctx context.Context) error {
	flag := c.arguments[0]
	if flag != "" && flag != "--refresh-profile" {
		return c.misused()
	}
	if err := c.turn.Restart(ctx, flag != ""); err != nil {
		return err
	}
	status := c.turn.Status(ctx)
	return c.notice(ctx, c.Pick("Restarted. The conversation goes on with %s at revision %s.", "已重启，对话继续使用 %s（版本 %s）。",
		status.Expert, status.Revision.Short()))
}

func (c *call) stop(ctx context.Context) error {
	if c.stopped.Turns > 0 {
		return nil // each of them has said so
	} else if c.stopped.Tasks > 0 {
		return c.notice(ctx, c.Pick("Stopped the Tasks that were still running.", "已停止仍在运行的任务。"))
	}
	if err := c.turn.MayEnd(); err != nil {
		return err
	}
	return c.notice(ctx, c.Pick("Nothing was running.", "当前没有正在进行的回合。"))
}
