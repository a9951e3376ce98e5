package turn

import (
	"context"
	"time"

	"amux/gitops"
	"amux/skills"
)

// An Outlet is where a turn's posts go.
type Outlet interface {
	// Post returns once every part of p is delivered, with the time of the last
	// part by the chat's clock. After an error, assume that nobody saw it.
	Post(ctx context.Context, p Post) (time.Time, error)
}

// A Post is something for the chat to show. It holds facts; the bridge puts them into words.
type Post interface{ post() }

// A Chunk is the next piece of a reply that the agent is still writing.
type Chunk string

// An Activity names the tool that the agent has begun to use.
type Activity string

// A Reply is the agent's whole answer: its Chunks, joined.
type Reply string

// A Failure says why a turn did not do what was asked.
type Failure struct{ Err error }

// A PreviewID tells one preview from every other.
type PreviewID string

// An Operation is what a change does to its expert, as its commit records it.
type Operation string

// The operations.
const (
	Create       Operation = "create"
	Edit         Operation = "edit"
	Revert       Operation = "revert"        // back to an earlier revision
	Follow       Operation = "follow"        // it gets an origin
	Repoint      Operation = "repoint"       // it gets another origin
	OriginUpdate Operation = "origin-update" // it takes what its origin has now
	Detach       Operation = "detach"        // it loses its origin
	Rename       Operation = "rename"
	Retire       Operation = "retire" // it is removed, and keeps its history
)

// A Preview is a change exactly as it would be published.
type Preview struct {
	ID          PreviewID
	Operation   Operation
	Target      skills.Ref
	Source      skills.Ref // what a fork copies
	RenamedFrom skills.Ref // what Target was called, with Rename
	Origin      string     // the source that it follows, or is detached from
	Pulled      Pulled     // for a Pull
	Base        gitops.Revision
	Tree        gitops.TreeID
	Diff        string // git's own, whole
	Stat        gitops.Stat
	Warnings    []skills.Warning
	Reason      string // why its author wants it, as its commit would say

	// These are git's diffs against a fork's source, and against the preview shown before, if it refines that.
	SinceSource, SinceShown string
}

// Published announces a commit.
type Published struct {
	Preview   PreviewID
	Operation Operation
	Target    skills.Ref
	Revision  gitops.Revision
	// Running says that Target is this Session's expert.
	Running bool
	// Unseen is the change, if it was made in place, with no preview.
	Unseen *Preview
}

// Discarded says that a preview will not be published.
type Discarded struct {
	Preview PreviewID
	Target  skills.Ref
}

// ForGuest wraps a Post for a reader who may neither restart nor replace the Session, and so must not be told to.
type ForGuest struct{ Post }

// A Notice is one of the fixed things that amux tells a chat.
type Notice int

// The notices.
const (
	Stopped              Notice = iota // the turn was stopped, or dropped from the queue
	Waiting                            // every agent is busy, so the turn waits for one
	NewerRevision                      // the Session's expert has been revised
	LastKnownGood                      // main fails the Contract, so an earlier revision is served
	ConversationLost                   // the agent could not resume, and starts afresh
	ToolsUnreachable                   // the agent never listed amux's tools
	SayPublish                         // the agent tried to publish with no confirmation
	NothingPublished                   // a confirming turn ended without a commit
	PreviewedAfresh                    // the confirmed preview was stale, and a new one follows
	PreviewNotShown                    // part of a preview could not be delivered
	EmptyReply                         // the agent ended its turn without a word
	Forgot                             // earlier messages no longer fit the model's context
	Clipped                            // the message was too long, so the model got only a part of it
	NothingForSuggestion               // a turn that took a suggestion ended without a preview
	NothingChanged                     // the turn's last preview was refused
	NothingWaiting                     // a message said to publish, and no preview is waiting
	UnreadablePicture                  // a picture could not be fetched, or is of another type
	TooManyPictures                    // the pictures are past the limits
	PicturesNotTaken                   // the agent or its model takes no pictures
	Refreshed                          // the conversation was idle, and goes on with the published revision
	ExpertWithdrawn                    // a member's expert is retired or no longer offered, so a new Session has begun
	VersionWithdrawn                   // a member's version was taken back, so a new Session has begun
	ExpertRetired                      // an owner's expert has been retired, and has no rights left
	PicturesNotUsed                    // amux answered the message itself, and has no use for pictures
)

func (Chunk) post()     {}
func (Activity) post()  {}
func (Reply) post()     {}
func (Failure) post()   {}
func (Preview) post()   {}
func (Published) post() {}
func (Discarded) post() {}
func (Notice) post()    {}
