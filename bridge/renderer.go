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
		err := r.notice(ctx, r.Pick("amux has something to tell you, but no wording for it (%T). Please report this bug.", "amux 有一条消息缺少文案（%T），请报告此问题。", p))
		return time.Time{}, cmp.Or(err, fmt.Errorf("no wording for a %T", p))
	}
	if notice, ok := p.(turn.Notice); ok && r.byCode {
		e.Text = cmp.Or(codeNotices[notice].in(r.Language), e.Text)
	}
	if forGuest {
		e.Text = cmp.Or(withoutCommands(r.Language, p), e.Text)
	}
	if e.Type == Reply {
		e.Answer = r.answer
	}
	return r.show(ctx, e)
}

func (r renderer) show(ctx context.Context, e Event) (time.Time, error) {
	e.Language = r.Language
	return r.chat.Show(ctx, e)
}

func (r renderer) notice(ctx context.Context, text string) error {
	_, err := r.show(ctx, Event{Type: Notice, Text: text})
	return err
}
