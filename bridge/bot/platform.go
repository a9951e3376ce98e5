package bot

import (
	"context"
	"time"

	"golang.org/x/time/rate"
)

// A Platform is one app in a chat service, such as Feishu or Slack.
type Platform interface {
	Events
	Messages
	// Classify says what can be done about an error that one of the other methods returned.
	Classify(error) Failure
}

// Events is the half of a Platform that people's messages come in through.
type Events interface {
	// Authenticate checks the credentials, and learns who the bot and its owners are.
	Authenticate(context.Context) error
	// Identity returns what is known by now.
	Identity() Identity
	// Listen passes events to handle until ctx ends and the last call has returned. It
	// returns an error only if the service refuses the credentials at the first attempt.
	Listen(ctx context.Context, handle Handler) error
	// Parse reads an event, which may be malformed, or stored by an earlier process.
	Parse(event []byte) *Incoming
}

// An Identity is the bot's name, and the ids of its owners.
type Identity struct {
	Name   string
	Owners []string
}

// A Handler takes an event. Once it returns nil the event is stored or can be
// ignored, and so it may be acknowledged. Calls may overlap.
type Handler func(ctx context.Context, event []byte) (Toast, error)

// A Toast is for the eyes of whoever clicked a button. After any other event it is zero.
type Toast struct {
	Text    string
	Refused bool
}

// Messages is the half of a Platform that the bot's posts go out through. Anyone may
// have written the text that it is given, so it must keep that from mentioning anybody.
type Messages interface {
	Traits() Traits
	// Verbatim reports whether a Card can show text unchanged. A file always can.
	Verbatim(text string) bool
	// SplitDiff cuts a diff into pieces that each fit a Card, between lines where it can.
	SplitDiff(diff string) []string

	// Card returns the message that shows c, or nil if the service would refuse it.
	Card(c Card) Message
	// Text returns text as plain messages, as few as can hold it.
	Text(text string) []Message
	// File returns the message that attaches a file, or shows it if it is a picture.
	File(name string, data []byte) Message
	// Update replaces a card that was sent.
	Update(ctx context.Context, message string, c Card) error

	// MarkBusy puts a reaction on a message, and returns what UnmarkBusy needs to take it off.
	MarkBusy(ctx context.Context, message string) (reaction string, err error)
	UnmarkBusy(ctx context.Context, message, reaction string) error
}

// Traits are the limits and habits in which platforms differ.
type Traits struct {
	// Rate and Burst say how many messages one chat takes.
	Rate  rate.Limit
	Burst int
	// MaxCard is more bytes than any Card can show.
	MaxCard int
	// MaxText is the longest text that reads better as messages than as a file.
	MaxText int
	// ListRows is how many rows with a button a Card holds.
	ListRows int
	// PlainDiffs says that a plain message keeps a diff's bytes, and so can be the last resort.
	PlainDiffs bool
	// CommandMark, if set, also begins a command, because the platform's clients keep the slash for themselves.
	CommandMark string
}

// A Message sends itself, and returns once people can see it.
type Message func(context.Context, Target) (Sent, error)

// A Target is where a message goes: in answer to Message, or with none into Chat.
type Target struct {
	Chat, Message string
	// Thread is the one that Message is known to be in.
	Thread string
	// InThread asks for a thread, even if Message is in none yet.
	InThread bool
	// Person stands in for Chat, and means their private chat with the bot.
	Person string
}

// Sent is a message that the platform has accepted.
type Sent struct {
	ID, Thread string
	At         time.Time // by the clock of Incoming.Written
}

// A Failure is a kind of error.
type Failure int

// The failures.
const (
	Refused        Failure = iota // this request failed, but a different one might succeed
	Temporary                     // the same request may succeed later
	TargetGone                    // the message cannot be replied to
	NoThread                      // the message can be replied to, but not in a thread
	ChatBlocked                   // nothing can be sent to this chat
	BadCredentials                // the app's credentials are wrong
)
