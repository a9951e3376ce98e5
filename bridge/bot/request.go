package bot

import (
	"context"
	"time"
)

// A Kind says what a Request asks for.
type Kind int

// The kinds.
const (
	Ignore Kind = iota // nothing: an edit, say, or one of the bot's own posts
	Answer             // to answer a message
	Click              // to act on a button
	Recall             // to forget a message that was recalled or deleted
)

// A Request is what one event asks of the bot. What the event lacks is empty.
type Request struct {
	Kind Kind
	// ID is the same each time the event is sent. For Answer and Recall it is the message's.
	ID string

	From    string
	Human   bool
	Chat    string
	Private bool
	Written time.Time // by the platform's clock

	// Message is the one that was sent or clicked on. No two chats share the id of a message or a thread.
	Message string
	// Parent is the message that it replies to, and Root the first of that chain.
	Parent, Root string
	Thread       string

	MentionsBot bool
	Content     Content
	// Unreadable says why there is no Content.
	Unreadable error
	// Quote fetches the message that this one replies to, and is nil if there is none.
	// The sender is told of an error from NewUserError.
	Quote func(context.Context) (Content, error)

	Button Button

	// interrupted says that an earlier process began to answer it, and died.
	interrupted bool
}

// Content is what a message says.
type Content struct {
	// Text is the sender's own words, without their mentions of the bot.
	Text            string
	MentionsOthers  bool
	Files, Pictures []File
	// LeftOut says that the message also has something that amux cannot pass on, such as a video.
	LeftOut bool
}

func (r *Request) clicked() bool { return r.Kind == Click }

// continuesThread reports whether the message is an ordinary reply in a thread. Each of
// those has the thread's first message as its parent, though it quotes nothing.
func (r *Request) continuesThread() bool { return r.Thread != "" && r.Parent == r.Root }
