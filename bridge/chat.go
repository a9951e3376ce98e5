package bridge

import (
	"context"
	"time"

	"amux/gitops/refusal"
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

// An EventType says what an Event is.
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

// An Event is a post, worded for a chat. Its text may hold anything that a model or a
// user wrote, so a chat must keep it from being read as markup or as controls.
type Event struct {
	Type     EventType
	Language Language
	// Text is the whole message. For a Preview it is what precedes the diff: a
	// headline, then a line for each warning.
	Text string
	// Footer comes last, after any diff, and says what to do next.
	Footer string

	// Preview holds a diff to show between Text and Footer. Every Preview and
	// Plan has one, and so has Published after a change in place.
	Preview *turn.Preview

	// These hold the facts behind Text, for a chat that can show them as more than text.
	Answer  turn.ID             // with a Reply that people may vote on
	Experts []experts.Expert    // with the Notice of /experts
	Usable  map[skills.Ref]bool // those of Experts that the sender may /use
	History *experts.History    // with the Notice of /history
	Excerpt *Excerpt            // with the Notice of /show, /diff and /search
	Report  *turn.Report        // with Report; after saved tests it has only its Target
	Tests   *turn.TestReport    // with the Report of saved tests
	// Improvement comes with Tests, if that is the Report of /improve.
	Improvement *turn.Improvement
	Code        refusal.Code    // with Error
	Published   *turn.Published // with Published
	Discarded   *turn.Discarded // with the Notice of /discard
}
