package bot

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"amux/bridge"
)

// A Kind says what an Incoming asks for.
type Kind int

// The kinds.
const (
	Ignore Kind = iota // nothing: an edit, say, or one of the bot's own posts
	Answer             // to answer a message
	Click              // to act on a button
	Recall             // to forget a message that was recalled or deleted
)

// An Incoming is a message, a click or a recall, as read from one of the platform's events.
// What the event lacks is empty.
type Incoming struct {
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
	// Text is the sender's own words, without their mentions of the bot.
	Text           string
	MentionsOthers bool
	// Unreadable says why the message has nothing to read.
	Unreadable error
	// Read returns all that it shows. That is nil for a click.
	Read func(context.Context) Content
	// Quote fetches the message that this one replies to, and is nil if there is none.
	// An error of its, or of Replies, that comes from NewUserError names a scope that the app lacks.
	Quote func(context.Context) (Quotation, error)
	// Replies fetches the thread's messages since a time, in any order, and is nil outside a thread.
	// It may return others too, and leave out the oldest of many more than MaxReplies.
	Replies func(ctx context.Context, since time.Time) ([]Quotation, error)

	Button Button

	// interrupted says that an earlier process began to answer it, and died.
	interrupted bool
}

func (in *Incoming) clicked() bool { return in.Kind == Click }

// continuesThread reports whether the message is an ordinary reply in a thread. Each of
// those has the thread's first message as its parent, though it quotes nothing.
func (in *Incoming) continuesThread() bool { return in.Thread != "" && in.Parent == in.Root }

var (
	// firstWord ends at any space. Slack's editor writes no-break ones.
	firstWord = regexp.MustCompile(`^[^\s\pZ]*`)
	// slashWord matches a word that begins with a slash, and what comes before it. The word may be a path.
	slashWord = regexp.MustCompile(`(^|[\s(“"：，；。、（])/[a-z][\w/-]*`)
)

// withSlash writes a command that begins with the platform's CommandMark as the router knows it.
// Anything else that begins with the mark, such as !important, stays as it is.
func (b *Bot) withSlash(text string) string {
	rest, marked := strings.CutPrefix(text, b.traits.CommandMark)
	if b.traits.CommandMark != "" && marked && b.isCommand(strings.ToLower(firstWord.FindString(rest))) {
		return "/" + rest
	}
	return text
}

// withMarks rewrites the commands in amux's own words as people can type them here.
// It leaves alone the events that hold a model's text, or the library's.
func (b *Bot) withMarks(e bridge.Event) bridge.Event {
	if b.traits.CommandMark == "" {
		return e
	}
	mark := func(found string) string {
		if before, name, _ := strings.Cut(found, "/"); b.isCommand(name) {
			return before + b.traits.CommandMark + name
		}
		return found
	}
	if _, isExcerpt := e.Post.(bridge.Excerpt); !isExcerpt && e.Type() != bridge.Reply && e.Type() != bridge.Report {
		e.Text = slashWord.ReplaceAllStringFunc(e.Text, mark)
	}
	e.Footer = slashWord.ReplaceAllStringFunc(e.Footer, mark)
	return e
}

func (b *Bot) isCommand(name string) bool { return slices.Contains(b.router.Commands(), "/"+name) }

// startsWithCommand reports whether text, after withSlash, is a host command.
func (b *Bot) startsWithCommand(text string) bool {
	name, slashed := strings.CutPrefix(firstWord.FindString(text), "/")
	return slashed && b.isCommand(strings.ToLower(name))
}
