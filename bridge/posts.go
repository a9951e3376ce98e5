package bridge

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"amux/runtime/turn"
)

// A renderer is the turn.Outlet of one message. It words each post in the
// sender's language, and shows it in the chat.
type renderer struct {
	chat Chat
	Language
	// answer is set for a turn whose Reply people may vote on.
	answer turn.ID
	// byCode says that the conversation confirms by code.
	byCode bool
}

// Post implements turn.Outlet. A post that has no wording, or that causes a panic, fails like one that was not delivered.
func (r renderer) Post(ctx context.Context, p turn.Post) (_ time.Time, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic while showing a %T: %v\n%s", p, cause, debug.Stack())
		}
	}()
	guest, forGuest := p.(turn.ForGuest)
	if forGuest {
		p = guest.Post
	}
	e, ok := eventFor(r.Language, p)
	if !ok {
		err := r.notice(ctx, r.Pick("amux has something to tell you, but no wording for it (%T). Please report this bug.",
			"amux 有一条消息缺少文案（%T），请报告此问题。", p))
		return time.Time{}, cmp.Or(err, fmt.Errorf("no wording for a %T", p))
	}
	if notice, ok := p.(turn.Notice); ok && r.byCode {
		e.Text = cmp.Or(codeNotices[notice].in(r.Language), e.Text)
	}
	if forGuest {
		e.Text = cmp.Or(withoutCommands(r.Language, p), e.Text)
	}
	if e.Post = p; e.Type() == Reply {
		e.Answer = r.answer
	}
	return r.show(ctx, e)
}

func (r renderer) show(ctx context.Context, e Event) (time.Time, error) {
	e.Language = r.Language
	return r.chat.Show(ctx, e)
}

func (r renderer) notice(ctx context.Context, text string) error {
	_, err := r.show(ctx, Event{Text: text})
	return err
}

// eventFor returns the Text and Footer of a post, and reports whether it knows that kind.
// A new kind of post needs only a case here, because every chat can show those words.
func eventFor(l Language, p turn.Post) (Event, bool) {
	switch p := p.(type) {
	case turn.Chunk:
		return Event{Text: string(p)}, true
	case turn.Activity:
		return Event{Text: string(p)}, true
	case turn.Reply:
		return Event{Text: string(p)}, true
	case turn.Failure:
		return Event{Text: l.Explain(p.Err)}, true
	case turn.Preview:
		return Event{Text: l.Preview(p), Footer: l.Pick(
			"Say \"publish\" to publish exactly this, say what else should change, or /discard it.",
			"回复“确认发布”即按此发布；也可以继续提出修改，或发送 /discard 放弃。")}, true
	case turn.Published:
		return publishedEvent(l, p), true
	case turn.Plan:
		return planEvent(l, p), true
	case turn.Trying:
		return Event{Text: l.Pick("The previewed version of %s:", "预览中的 %s：", p.Expert)}, true
	case turn.Progress:
		return Event{Text: progressText(l, p)}, true
	case turn.Report:
		return Event{Text: reportText(l, p)}, true
	case turn.ImproveProgress:
		return Event{Text: improveProgressText(l, p)}, true
	case turn.Improvement:
		return Event{Text: l.Improvement(p)}, true
	case turn.TestProgress:
		return Event{Text: testProgressText(l, p)}, true
	case turn.TestReport:
		return Event{Text: l.TestReport(p)}, true
	case turn.Discarded:
		return Event{Text: l.Pick("Discarded the preview of %s.", "已放弃 %s 的预览。", l.Target(p.Target))}, true
	case turn.Dropped:
		return droppedEvent(l, p), true
	case turn.KeptWorkspace:
		return Event{Text: l.KeptWorkspace(p)}, true
	case turn.SentFile:
		return Event{Text: l.Pick("The expert sent the file %s.", "专家发来了文件 %s。", p.Name)}, true
	case turn.FileProblem:
		return Event{Text: l.FileProblem(p)}, true
	case turn.Conflict:
		return Event{Text: conflictText(l, p)}, true
	case turn.NotPushed:
		return Event{Text: l.Pick("Revision %s is published here, but its push failed, so your team does not have it yet. "+
			"amux keeps trying, and /status says how it stands.",
			"版本 %s 已在本机发布，但推送（push）失败，团队暂时还用不上。amux 会继续重试，发送 /status 可查看进展。",
			p.Revision.Short()) + "\n" + l.Explain(p.Err)}, true
	case turn.Lacks:
		return Event{Text: l.Lacks(p)}, true
	case turn.ServerProblem:
		return Event{Text: serverProblemText(l, p)}, true
	case turn.Notice:
		words, ok := notices[p]
		return Event{Text: words.in(l)}, ok
	}
	return Event{}, false
}
