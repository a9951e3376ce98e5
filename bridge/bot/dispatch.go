package bot

import (
	"sync"
	"time"

	"amux/runtime/state"
	"amux/runtime/turn"
)

// dispatch hands a request to its conversation. It is called with one request at a time, in order.
func (b *Bot) dispatch(r *Request) {
	b.pruning.Do(b.prune)
	p, about, err := b.locate(b.posts, r)
	x := b.newExchange(r, p)
	ahead, leave := b.queues.join(p)
	b.running.Go(func() {
		defer b.recoverPanic(nil)
		defer x.finish()
		if ahead != nil {
			<-ahead
		}
		if err == nil {
			err = x.submit(about, leave)
		}
		if err != nil {
			leave()
			x.decline(err)
		}
	})
}

// submit gives the request to the router, calls queued, and waits for the turn to end.
func (x *exchange) submit(about state.Anchor, queued func()) (err error) {
	defer x.bot.recoverPanic(&err)
	m, err := x.compose(about)
	if err != nil {
		return err
	}
	done := x.bot.router.Submit(x.ctx, m, x)
	queued()
	<-done
	return nil
}

// compose builds a turn.Message from the request, with whatever it quotes or attaches.
func (x *exchange) compose(about state.Anchor) (m turn.Message, err error) {
	b, r := x.bot, x.request
	m = turn.Message{Conversation: b.describe(x.conversation), Sender: b.sender(r), Written: r.Written, About: about.Preview}
	switch {
	case r.interrupted:
		return m, errInterrupted
	case r.From == "" || r.Chat == "":
		return m, ErrUnreadable
	case !b.allows(r):
		return m, NewUserError("This bot does not talk to you yet. An owner can add your id, %s, to allow in its config.",
			"此机器人尚未对你开放。所有者可以把你的 ID（%s）加入配置中的 allow。", r.From)
	case r.clicked():
		m.Text = r.Button.Command
		if m.Written.IsZero() { // a click that has no date must still have come after the card was sent
			if m.Written = time.Now(); !m.Written.After(about.At) {
				m.Written = about.At.Add(time.Millisecond)
			}
		}
		return m, nil
	case r.Unreadable != nil:
		return m, r.Unreadable
	}
	m.Text, m.MentionsOthers = b.withSlash(r.Content.Text), r.Content.MentionsOthers
	err = x.attach(x.ctx, &m)
	if m.Text == "" && m.Material == "" && m.Images == nil {
		m.Text = "/help" // the message only mentions the bot
	}
	return m, err
}

// conversationQueues keep each conversation's requests in order while their attachments are
// fetched, without holding up any other conversation.
type conversationQueues struct {
	mu   sync.Mutex
	last map[ConversationID]chan struct{}
}

// join queues a request. The channel closes once the requests ahead have left, and is nil if there are none.
// Calling leave again does nothing.
func (l *conversationQueues) join(p ConversationID) (ahead <-chan struct{}, leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil {
		l.last = map[ConversationID]chan struct{}{}
	}
	mine := make(chan struct{})
	ahead, l.last[p] = l.last[p], mine
	return ahead, sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		close(mine)
		if l.last[p] == mine {
			delete(l.last, p)
		}
	})
}
