package bot

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"amux/bridge"
	"amux/runtime/turn"
)

// inboxRetention is how long a message's id is kept. Feishu resends for about 7 hours, and Slack for up to 24.
const inboxRetention = 7 * 24 * time.Hour

var errRecalled = errors.New("the message was recalled")

// receive is the bot's Handler.
func (b *Bot) receive(ctx context.Context, event []byte) (_ Toast, err error) {
	defer b.recoverPanic(&err)
	switch r := b.platform.Parse(event); {
	case r.Kind == Ignore:
	case r.ID == "":
		b.log.Warn().Msg("ignored an event that names no message")
	case r.Kind == Recall:
		err = b.recall(ctx, r.ID)
	case r.clicked():
		if refusal := b.refuseClick(r); refusal != "" {
			return Toast{Text: refusal, Refused: true}, nil
		}
		return Toast{Text: r.Button.Language.Pick("Got it.", "已收到。")}, b.record(ctx, r, event)
	case r.Private || r.MentionsBot:
		err = b.record(ctx, r, event)
	}
	return Toast{}, err
}

func (b *Bot) refuseClick(r *Request) string {
	switch pressed := r.Button; {
	case b.sender(r).Role != turn.Owner && !bridge.MemberMayClick(b.describe(pressed.Conversation), pressed.Command):
		return pressed.Language.Pick("Only an owner may do this.", "只有所有者可以执行此操作。")
	case r.From == "" || !b.allows(r):
		return pressed.Language.Pick("This bot does not talk to you yet. An owner can allow that.", "此机器人尚未对你开放，所有者可以为你开通。")
	case pressed.Format > buttonFormat:
		return pressed.Language.Pick("A newer amux sent this card. Upgrade amux, or type the command.", "这张卡片来自更新版本的 amux，请升级或直接输入命令。")
	case !strings.HasPrefix(pressed.Command, "/") || pressed.Conversation.Chat != r.Chat:
		return pressed.Language.Pick("This button works only in the chat that amux sent it to.", "此按钮只在 amux 发送它的会话中有效。")
	}
	return ""
}

// record stores a request. It joins the sorter first, so that a slow disk cannot change the order.
func (b *Bot) record(ctx context.Context, r *Request, event []byte) (err error) {
	isNew, fresh := b.sorter.add(r), false
	defer func() { isNew <- fresh }() // even after a panic: every later request waits for this
	fresh, err = b.inbox.Record(ctx, r.ID, event)
	return err
}

// recall cancels a message, whether it is running, waiting or yet to arrive.
func (b *Bot) recall(ctx context.Context, id string) error {
	err := b.inbox.Finish(ctx, id)
	if x, ok := b.active.Load(id); ok {
		x.(*exchange).cancel(errRecalled)
	}
	return err
}

// resume queues the requests that an earlier process acknowledged and did not finish.
func (b *Bot) resume(ctx context.Context) error {
	leftovers, err := b.inbox.Leftovers(ctx)
	if err != nil {
		return fmt.Errorf("read its inbox: %w", err)
	}
	for _, left := range leftovers {
		r := b.platform.Parse(left.Body)
		r.ID, r.interrupted = left.ID, left.Begun
		b.sorter.add(r) <- true
	}
	return nil
}

func (b *Bot) prune() {
	defer b.recoverPanic(nil)
	if err := b.inbox.Prune(b.posts, time.Now().Add(-inboxRetention)); err != nil {
		b.log.Warn().Err(err).Msg("could not prune the inbox")
	}
}
