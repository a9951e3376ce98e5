package bridge

import (
	"context"
	"fmt"
	"strings"
	"time"

	"amux/runtime/turn"
)

// A voice is the Outlet of one message: it words posts in the sender's language.
type voice struct {
	chat Chat
	Language
}

// Post implements turn.Outlet.
func (v voice) Post(ctx context.Context, p turn.Post) (time.Time, error) {
	return v.show(ctx, v.event(p))
}

func (v voice) show(ctx context.Context, e Event) (time.Time, error) {
	e.Language = v.Language
	return v.chat.Show(ctx, e)
}

func (v voice) notice(ctx context.Context, text string) error {
	_, err := v.show(ctx, Event{Type: Notice, Text: text})
	return err
}

func (v voice) event(p turn.Post) Event {
	switch p := p.(type) {
	case turn.Chunk:
		return Event{Type: Chunk, Text: string(p)}
	case turn.Activity:
		return Event{Type: Working, Text: string(p)}
	case turn.Reply:
		return Event{Type: Reply, Text: string(p)}
	case turn.Failure:
		return v.failure(p.Err)
	case turn.Preview:
		return Event{Type: Preview, Preview: &p, Text: v.preview(p), Footer: v.Pick(
			"Say \"publish\" to publish exactly this, say what else should change, or /discard it.",
			"回复“确认发布”即按此发布；也可以继续提出修改，或发送 /discard 放弃。")}
	case turn.Published:
		return v.published(p)
	case turn.Plan:
		return v.plan(p)
	case turn.Progress:
		return Event{Type: Progress, Text: v.progress(p)}
	case turn.Report:
		return Event{Type: Report, Report: &p, Text: v.report(p)}
	case turn.Discarded:
		return Event{Type: Notice, Discarded: &p, Text: v.Pick("Discarded the preview of %s.", "已放弃 %s 的预览。", p.Target)}
	case turn.Notice:
		return Event{Type: Notice, Text: v.fixed(p)}
	}
	panic(fmt.Sprintf("no words for a %T", p))
}

func (v voice) preview(p turn.Preview) string {
	lines := []string{v.Pick("Preview: %s (%s). Not published yet.", "预览：%s（%s），尚未发布。", v.operation(p), v.extent(p))}
	return strings.Join(append(lines, v.warnings(p)...), "\n")
}

func (v voice) warnings(p turn.Preview) (lines []string) {
	for _, warning := range p.Warnings {
		lines = append(lines, v.Warning(warning))
	}
	return lines
}

func (v voice) operation(p turn.Preview) string {
	switch {
	case p.Origin != "":
		return v.originOperation(p)
	case !p.Source.IsZero():
		return v.Pick("fork %s as %s", "从 %s 派生 %s", p.Source, p.Target)
	case p.Operation == turn.Create:
		return v.Pick("create %s", "新建 %s", p.Target)
	case p.Operation == turn.Revert:
		return v.Pick("restore an earlier revision of %s", "将 %s 恢复到之前的版本", p.Target)
	default:
		return v.Pick("edit %s", "修改 %s", p.Target)
	}
}

func (v voice) extent(p turn.Preview) string {
	switch stat := p.Stat; stat.Files {
	case 0:
		return v.Pick("no file changes", "没有文件变动")
	case 1:
		return v.Pick("1 file, +%d -%d", "1 个文件，+%d -%d", stat.Added, stat.Removed)
	default:
		return v.Pick("%d files, +%d -%d", "%d 个文件，+%d -%d", stat.Files, stat.Added, stat.Removed)
	}
}

func (v voice) published(p turn.Published) Event {
	next := v.Pick("Send /use %s to talk to it.", "发送 /use %s 开始使用。", p.Target)
	if p.Running {
		next = v.Pick("A Session keeps the revision that it began with; /restart --refresh-profile loads this one.",
			"会话沿用开始时的版本，发送 /restart --refresh-profile 即可载入此版本。")
	}
	e := Event{Type: Published, Published: &p, Preview: p.Unseen, Text: v.Pick("Published %s as revision %s. ", "已发布 %s，版本 %s。", p.Target, p.Revision) + next}
	if p.Unseen != nil {
		e.Text = strings.Join(append([]string{e.Text}, v.warnings(*p.Unseen)...), "\n")
		e.Footer = v.Pick("It was changed in place, as authoring.in_place allows. To undo that, send /restore %s %s",
			"按 authoring.in_place 的配置，此修改已直接生效。如需撤销，请发送 /restore %s %s", p.Target, p.Unseen.Base.Short())
	}
	return e
}

func (v voice) newerRevision() string {
	return v.Pick("This Session's expert has a newer revision. /restart --refresh-profile loads it and keeps the conversation.",
		"本会话的专家已有新版本。发送 /restart --refresh-profile 可载入新版本并保留对话。")
}

func (v voice) fixed(n turn.Notice) string {
	switch n {
	case turn.Stopped:
		return v.Pick("Stopped.", "已停止。")
	case turn.Waiting:
		return v.Pick("Every agent is busy. Please wait: your message runs as soon as one is free.", "所有 Agent 都在忙，请稍候，一有空闲就会处理你的消息。")
	case turn.NewerRevision:
		return v.newerRevision()
	case turn.LastKnownGood:
		return v.Pick("The library's main branch fails the Contract, so amux serves the last-known-good revision and refuses changes. /status says why.",
			"专家库的 main 分支未通过校验，amux 正在使用最后一个可用版本，并暂停修改。发送 /status 查看原因。")
	case turn.ConversationLost:
		return v.Pick("The agent could not resume the earlier conversation, so it starts afresh.", "Agent 无法恢复之前的对话，将重新开始。")
	case turn.ToolsUnreachable:
		return v.Pick("The agent has not connected to amux's tools, so it cannot read or change experts. Try /restart, or run amux doctor.",
			"Agent 没有连接到 amux 的工具，因此无法读取或修改专家。可尝试 /restart，或运行 amux doctor。")
	case turn.SayPublish:
		return v.Pick("Nothing was published, because that message does not confirm the latest preview. To publish it, say just \"publish\", or send /publish.",
			"没有发布：这条消息不是对最新预览的确认。如需发布，请单独回复“确认发布”，或发送 /publish。")
	case turn.NothingPublished:
		return v.Pick("Nothing was published. /publish publishes the preview that was last shown.", "没有发布任何内容。发送 /publish 可发布最近一次显示的预览。")
	case turn.PreviewedAfresh:
		return v.Pick("Nothing was published: that preview had expired, or the library has changed since. Here it is afresh, to confirm again.",
			"没有发布：该预览已过期，或专家库已有变动。以下是重新生成的预览，请再次确认。")
	case turn.PreviewNotShown:
		return v.Pick("The preview could not be shown whole, so it cannot be published.", "预览未能完整送达，因此不能发布。")
	case turn.EmptyReply:
		return v.Pick("The agent ended its turn without a reply.", "Agent 结束了回合，但没有回复。")
	}
	panic(fmt.Sprintf("no words for notice %d", n))
}
