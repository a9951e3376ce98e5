package feishu

import (
	"sync"
	"time"

	"amux/runtime/state"
	"amux/runtime/turn"
)

// dispatch hands a request to its conversation. It is called for one at a time, in order.
func (b *Bot) dispatch(r *request) {
	b.pruning.Do(b.prune)
	p, about, err := b.locate(b.posts, r)
	x := b.newExchange(r, p)
	ahead, leave := b.lanes.join(p)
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
	done := x.bot.router.Submit(x.life, m, x)
	queued()
	<-done
	return nil
}

// compose makes a message of the request, with whatever it quotes or attaches.
func (x *exchange) compose(about state.Anchor) (m turn.Message, err error) {
	b, r := x.bot, x.request
	m = turn.Message{Conversation: b.conversation(x.place), Sender: b.sender(r), Written: r.written, About: about.Preview}
	switch {
	case r.interrupted:
		return m, errCutShort
	case r.from == "" || r.chat == "":
		return m, errUnreadable
	case !b.allows(r):
		return m, sorry("This bot does not talk to you yet. An owner can add your id, %s, to allow in its config.",
			"此机器人尚未对你开放。所有者可以把你的 ID（%s）加入配置中的 allow。", r.from)
	case r.clicked():
		// A click has no time by Feishu's clock, but it does come after its card.
		m.Text, m.Written = r.button.Command, time.Now()
		if !m.Written.After(about.At) {
			m.Written = about.At.Add(time.Millisecond)
		}
		return m, nil
	}
	said, err := read(r.kind, r.content)
	if err != nil {
		return m, err
	}
	self := b.known.Load().self.OpenID
	m.Text, m.MentionsOthers = ownWords(said.text, r.mentions, self), mentionsOthers(said.text, r.mentions, self)
	m.Material, err = x.material(x.life, said, m.Conversation)
	if m.Text == "" && m.Material == "" {
		m.Text = "/help" // it is nothing but a mention of the bot
	}
	return m, err
}

// lanes keep each conversation's requests in order while their attachments are
// fetched, without holding up any other conversation.
type lanes struct {
	mu   sync.Mutex
	last map[place]chan struct{}
}

// join returns a channel that closes once everyone ahead has left, or nil if nobody is ahead.
// Calling leave again does nothing.
func (l *lanes) join(p place) (ahead <-chan struct{}, leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil {
		l.last = map[place]chan struct{}{}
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
