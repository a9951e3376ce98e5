package turn

import (
	"context"
	"time"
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

// A ServerProblem says that an expert lacks tools of one of its MCP servers. The turn goes on without them.
type ServerProblem struct {
	Server string
	// Failure says why it has none of them. If it is empty, LeftOut names those that it lacks, with the reasons.
	Failure string
	LeftOut []string
	Offered int // how many of them it has
}

// A KeptWorkspace is a folder of a Session or a run that has ended: its own workspace if that holds files,
// or its scripts' output if some of that was never sent.
type KeptWorkspace struct {
	Path   string `json:"path"`
	Worker string `json:"worker,omitempty"` // the machine that it is on, if not this one
	// Unchecked says that the worker did not answer. There may be no files, and Path is under the worker's home.
	Unchecked bool `json:"unchecked,omitempty"`
	// OwnersOnly says that it is the output of owners' turns, of which no member is told.
	OwnersOnly bool `json:"-"`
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
	OwnersCanRead                      // the conversation is shared with the owners from now on
	PicturesNotUsed                    // amux answered the message itself, and has no use for pictures
)

func (Chunk) post()         {}
func (Activity) post()      {}
func (Reply) post()         {}
func (Failure) post()       {}
func (Notice) post()        {}
func (ServerProblem) post() {}
func (KeptWorkspace) post() {}
