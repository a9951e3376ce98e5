package bridge

import (
	"context"
	"time"

	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// A Chat shows what one message caused. Calls for one conversation come one at
// a time and in order.
type Chat interface {
	// Show returns once all of e is delivered. It returns the time of delivery, by the
	// same clock as Message.Written. No answer to e can have been written before that time.
	Show(ctx context.Context, e Event) (time.Time, error)
}

// A Terminal is a Chat whose owner sits at this machine, so that /apply may
// read its files and /edit may open an editor.
type Terminal interface {
	Chat
	// Edit lets the owner change these files, and returns when they have finished.
	Edit(ctx context.Context, paths []string) error
}

// A Watcher is a Chat that is told when its message leaves the queue.
type Watcher interface {
	Chat
	// Begin comes before anything else of the turn. After an error, the turn does nothing.
	Begin(ctx context.Context) error
}

// An Event is a post, with its words in the reader's language. The words may hold anything
// that a model or a user wrote, so a chat must keep them from being read as markup or as controls.
type Event struct {
	// Post holds the facts, for a chat that can show them as more than text. It is a turn.Post, or
	// a host command's ExpertList, Excerpt or experts.History. It is nil if the words are all there is.
	Post     any
	Language Language
	// Text is the whole message, or all of it that precedes the diff.
	Text string
	// Footer comes last, after any diff, and says what to do next.
	Footer string
	// Answer identifies a turn.Reply that people may vote on.
	Answer turn.ID
}

// An EventType groups the posts that a chat shows in the same way.
type EventType string

// The types of event. A chat may ignore Chunk and Working: the Reply that
// follows them holds the whole answer.
const (
	Chunk     EventType = "chunk"   // Text is the next piece of the reply
	Working   EventType = "working" // Text says what is going on
	Reply     EventType = "reply"
	Notice    EventType = "notice"
	Error     EventType = "error"
	Preview   EventType = "preview"
	Published EventType = "published"
	Plan      EventType = "plan"     // a test that awaits confirmation; it may have a diff, and has nothing to publish
	Progress  EventType = "progress" // a line on a running comparison or test, which replaces the one before
	Report    EventType = "report"   // Text holds all of it, with both versions' answers
)

// Type returns the group of the event's post.
func (e Event) Type() EventType {
	switch e.Post.(type) {
	case turn.Chunk:
		return Chunk
	case turn.Activity:
		return Working
	case turn.Reply:
		return Reply
	case turn.Failure:
		return Error
	case turn.Preview:
		return Preview
	case turn.Published:
		return Published
	case turn.Plan:
		return Plan
	case turn.Progress, turn.TestProgress, turn.ImproveProgress:
		return Progress
	case turn.Report, turn.TestReport, turn.Improvement:
		return Report
	}
	return Notice
}

// Preview returns the change whose diff a chat must show between Text and Footer, or nil.
// Every Preview and Plan has one, and so has Published after a change in place.
func (e Event) Preview() *turn.Preview {
	switch p := e.Post.(type) {
	case turn.Preview:
		return &p
	case turn.Plan:
		return &p.Preview
	case turn.Published:
		return p.Unseen
	}
	return nil
}

// An ExpertList is the answer to /experts.
type ExpertList struct {
	Experts []experts.Expert
	Usable  map[skills.Ref]bool // those that the sender may /use
}

// An Excerpt is text from the library, which a chat should show as it is and not as markup.
type Excerpt struct {
	Title string
	Body  string
	// Diff says that Body is git's diff.
	Diff bool
	// File names Body, if it has to be sent as a file.
	File string
}

const (
	useCommand  = "/use"
	voteCommand = "/vote"
)

// A Button is a command that a chat can offer in one click. A click submits it as whoever clicked.
type Button struct{ Label, Command string }

// VoteButtons returns 👍 and 👎 for an expert's answer, and nothing for any other event.
func (e Event) VoteButtons() []Button {
	if e.Answer == "" {
		return nil
	}
	return []Button{{"👍", voteCommand + " up " + string(e.Answer)}, {"👎", voteCommand + " down " + string(e.Answer)}}
}

// UseButton returns the button that begins a Session with an expert.
func (l Language) UseButton(expert skills.Ref) Button {
	return Button{l.Pick("Use", "使用"), useCommand + " " + expert.String()}
}

// MemberMayClick reports whether a button's command is one for members in that conversation.
// A chat uses it to turn other clicks away quietly. The runtime still checks each command.
func MemberMayClick(in turn.Conversation, command string) bool {
	word, rest := firstWord(command)
	expert, err := skills.ParseRef(rest)
	return word == voteCommand || word == useCommand && err == nil && in.MemberExperts.Has(expert)
}
