package bot

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"amux/bridge"
	"amux/runtime/state"
	"amux/runtime/turn"
)

// inboxRetention is how long a message's id is kept. Feishu resends for about 7 hours, and Slack for up to 24.
const inboxRetention = 7 * 24 * time.Hour

var errRecalled = errors.New("the message was recalled")

// receive is the bot's Handler.
func (b *Bot) receive(ctx context.Context, event []byte) (_ Toast, err error) {
	defer b.recoverPanic(&err)
	switch in := b.platform.Parse(event); {
	case in.Kind == Ignore:
	case in.ID == "":
		b.log.Warn().Msg("ignored an event that names no message")
	case in.Kind == Recall:
		err = b.recall(ctx, in.ID)
	case in.clicked():
		if refusal := b.refuseClick(in); refusal != "" {
			return Toast{Text: refusal, Refused: true}, nil
		}
		return Toast{Text: in.Button.Language.Pick("Got it.", "已收到。")}, b.record(ctx, in, event)
	case in.Private || in.MentionsBot:
		err = b.record(ctx, in, event)
	}
	return Toast{}, err
}

func (b *Bot) refuseClick(in *Incoming) string {
	switch pressed := in.Button; {
	case b.sender(in).Role != turn.Owner && !bridge.MemberMayClick(b.describe(pressed.Conversation), pressed.Command):
		return pressed.Language.Pick("Only an owner may do this.", "只有所有者可以执行此操作。")
	case in.From == "" || !b.allows(in):
		return pressed.Language.Pick("This bot does not talk to you yet. An owner can allow that.",
			"此机器人尚未对你开放，所有者可以为你开通。")
	case pressed.Format > buttonFormat:
		return pressed.Language.Pick("A newer amux sent this card. Upgrade amux, or type the command.",
			"这张卡片来自更新版本的 amux，请升级或直接输入命令。")
	case !strings.HasPrefix(pressed.Command, "/") || pressed.Conversation.Chat != in.Chat:
		return pressed.Language.Pick("This button works only in the chat that amux sent it to.",
			"此按钮只在 amux 发送它的会话中有效。")
	}
	return ""
}

// record stores a message. It joins the sorter first, so that a slow disk cannot change the order.
func (b *Bot) record(ctx context.Context, in *Incoming, event []byte) (err error) {
	isNew, fresh := b.sorter.add(in), false
	defer func() { isNew <- fresh }() // even after a panic: every later message waits for this
	fresh, err = b.inbox.Record(ctx, in.ID, event)
	return err
}

// recall cancels a message, whether it is running, waiting or yet to arrive.
func (b *Bot) recall(ctx context.Context, id string) error {
	err := b.inbox.Finish(ctx, id)
	if r, ok := b.active.Load(id); ok {
		r.(*responder).cancel(errRecalled)
	}
	return err
}

// resume queues the messages that an earlier process acknowledged and did not finish.
func (b *Bot) resume(ctx context.Context) error {
	leftovers, err := b.inbox.Leftovers(ctx)
	if err != nil {
		return fmt.Errorf("read its inbox: %w", err)
	}
	for _, left := range leftovers {
		in := b.platform.Parse(left.Body)
		in.ID, in.interrupted = left.ID, left.Begun
		b.sorter.add(in) <- true
	}
	return nil
}

func (b *Bot) prune() {
	defer b.recoverPanic(nil)
	if err := b.inbox.Prune(b.posts, time.Now().Add(-inboxRetention)); err != nil {
		b.log.Warn().Err(err).Msg("could not prune the inbox")
	}
}

// dispatch hands a message to its conversation. It is called with one message at a time, in order.
func (b *Bot) dispatch(in *Incoming) {
	b.pruning.Do(b.prune)
	id, about, err := b.locate(b.posts, in)
	r := b.newResponder(in, id)
	ahead, leave := b.queues.join(id)
	b.running.Go(func() {
		defer b.recoverPanic(nil)
		defer r.finish()
		if ahead != nil {
			<-ahead
		}
		if err == nil {
			err = r.submit(about, leave)
		}
		if err != nil {
			leave()
			r.decline(err)
		}
	})
}

// submit gives the message to the router, calls queued, and waits for the turn to end.
func (r *responder) submit(about state.Anchor, queued func()) (err error) {
	defer r.bot.recoverPanic(&err)
	m, err := r.compose(about)
	if err != nil {
		return err
	}
	done := r.bot.router.Submit(r.ctx, m, r)
	queued()
	<-done
	return nil
}

// compose builds a turn.Message from what came in, with whatever it quotes or attaches.
func (r *responder) compose(about state.Anchor) (turn.Message, error) {
	b, in := r.bot, r.incoming
	m := turn.Message{Conversation: b.describe(r.conversation), Sender: b.sender(in), Written: in.Written, About: about.Preview}
	switch {
	case in.interrupted:
		return m, errInterrupted
	case in.From == "" || in.Chat == "":
		return m, ErrUnreadable
	case !b.allows(in):
		return m, NewUserError("This bot does not talk to you yet. An owner can add your id, %s, to allow in its config.",
			"此机器人尚未对你开放。所有者可以把你的 ID（%s）加入配置中的 allow。", in.From)
	case in.clicked():
		m.Text = in.Button.Command
		if m.Written.IsZero() { // a click that has no date must still have come after the card was sent
			if m.Written = time.Now(); !m.Written.After(about.At) {
				m.Written = about.At.Add(time.Millisecond)
			}
		}
		return m, nil
	case in.Unreadable != nil:
		return m, in.Unreadable
	}
	m.Text, m.MentionsOthers = b.withSlash(in.Text), in.MentionsOthers
	r.attach(r.ctx, &m)
	if m.Text == "" && m.Material == "" && m.Images == nil && len(m.Files) == 0 {
		m.Text = "/help" // the message only mentions the bot
	}
	return m, nil
}

// conversationQueues keep each conversation's messages in order while their attachments are
// fetched, without holding up any other conversation.
type conversationQueues struct {
	mu   sync.Mutex
	last map[ConversationID]chan struct{}
}

// join queues a message. The channel closes once the messages ahead have left, and is nil if there are none.
// Calling leave again does nothing.
func (l *conversationQueues) join(id ConversationID) (ahead <-chan struct{}, leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil {
		l.last = map[ConversationID]chan struct{}{}
	}
	mine := make(chan struct{})
	ahead, l.last[id] = l.last[id], mine
	return ahead, sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		close(mine)
		if l.last[id] == mine {
			delete(l.last, id)
		}
	})
}
