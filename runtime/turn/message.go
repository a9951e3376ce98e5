// Package turn holds what every part of the runtime shares about one turn:
// the message that began it, who is calling, and where amux's posts go.
package turn

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"amux/skills"
)

// A Role is what a sender is to this installation. Only a bridge assigns one.
type Role int

// The roles. The zero value has no authority.
const (
	Member Role = iota
	Bot
	Owner
)

// A Sender is the author of a message.
type Sender struct {
	Role Role
	// ID is how a commit records the sender: terminal:USER or feishu:BOT:OPEN_ID.
	ID string
}

// A Conversation is a place where people talk to one Session at a time.
type Conversation struct {
	// Key tells it from every other conversation of this home, across restarts.
	Key string
	// Profile is the expert that its first Session runs. Zero is the assistant.
	Profile skills.Ref
	// Insist requires Profile: if the last Session ran another expert, a new one begins.
	Insist bool
	// Workspace is the folder that agents work in. Empty gives each Session its own.
	Workspace string
	// Worker is the machine that agents run on. Empty is this one.
	Worker string
	// MemberPermission is the most that anyone but an owner gets.
	MemberPermission skills.Permission
	// MemberExperts are those that anyone but an owner may choose.
	MemberExperts *ExpertSet
	// Shared says that it belongs to a whole group, so whoever spoke first may not end it.
	Shared bool
	// Private says that only the sender sees what is posted.
	Private bool
	// UnknownReaders says that its bridge cannot tell who reads it. Unless Private is set, the hub goes by who has written in it.
	UnknownReaders bool
	// OwnersRead says whether the owners may read it, once it has been told. If nil, the top level of config.yaml does.
	OwnersRead *bool
	// CommandMark is what people type in place of a command's slash, where the chat keeps the slash for itself.
	CommandMark string
	// ConfirmsByCode says that it cannot tell when a message was written. Its bridge shows a code
	// under each preview and plan, and sets About on a message that repeats it. No other confirms.
	ConfirmsByCode bool
}

// A Message is what one sender said at one time.
type Message struct {
	Conversation Conversation
	Sender       Sender
	// Text is the sender's own words. Only they can confirm or request anything.
	Text string
	// MentionsOthers says that it mentions anyone but the bot: a person, a group or
	// everyone. Such a message may be meant for them, so it confirms and requests nothing.
	MentionsOthers bool
	// Material is what came with them, such as a quotation. The agent
	// reads it, and amux ignores it.
	Material string
	// QuotesOthers says that some of the Material was written by anyone but an owner.
	QuotesOthers bool
	// Images are its pictures; see AddImage. Like Material, they confirm nothing.
	Images *Images
	// Files are its other attachments, which may be pictures too. They confirm nothing either.
	Files []File
	// Written is when it was written, by the clock that dates the chat's deliveries.
	Written time.Time
	// About is the preview that a button, a quotation or a code ties it to, if any.
	About PreviewID
}

// An ExpertSet is the value of member_experts in config.yaml. A nil one is empty.
type ExpertSet struct {
	All    bool // every expert that people talk to
	Listed []skills.Ref
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (s *ExpertSet) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode {
		return node.Decode(&s.Listed)
	}
	if s.All = node.Value == "all"; !s.All {
		return errors.New("write it as all, or as a list such as [local/reviewer]")
	}
	return nil
}

// Has reports whether expert is in the set. It says nothing of labels.
func (s *ExpertSet) Has(expert skills.Ref) bool {
	return s != nil && !expert.RunByAmux() && (s.All || slices.Contains(s.Listed, expert))
}

// MayPick reports whether the caller may begin a Session with expert, if they may see it.
// A member who may leave the conversation's default may also go back to it.
func (c Caller) MayPick(expert skills.Ref) bool {
	offered := c.Conversation.MemberExperts
	return c.IsOwner() || offered.Has(expert) || offered != nil && len(offered.Listed) > 0 && expert == c.Conversation.Default()
}

// Assistant is the expert that people meet first, unless their conversation names another.
var Assistant = skills.Ref{Namespace: skills.Builtin, Name: "assistant"}

// Default returns the expert that the conversation's first Session runs.
func (c Conversation) Default() skills.Ref {
	return cmp.Or(c.Profile, Assistant)
}

// The most pictures that one message may bring, and their most bytes in all.
const (
	MaxImages     = 5
	MaxImageBytes = 5 << 20
)

// An Image is one picture.
type Image struct {
	MediaType string
	Data      []byte
}

// Images are the pictures that came with a message. A nil *Images is none.
type Images struct {
	list         []Image
	count, bytes int
	unreadable   bool
}

// imageTypes are those that every model which takes pictures accepts.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// AddImage attaches a picture to m. Its type is read from its bytes, as a download may
// turn out to be a sign-in page. Pass nil for one that could not be fetched. A bridge
// need read no more than MaxImageBytes+1 of a picture. The sender is told of any that is left out.
func (m *Message) AddImage(data []byte) {
	if m.Images == nil {
		m.Images = &Images{}
	}
	in := m.Images
	mediaType := http.DetectContentType(data)
	if !slices.Contains(imageTypes, mediaType) {
		in.unreadable = true
		return
	}
	in.count, in.bytes, in.list = in.count+1, in.bytes+len(data), append(in.list, Image{mediaType, data})
	if in.overLimit() {
		in.list = nil
	}
}

func (in *Images) overLimit() bool { return in.count > MaxImages || in.bytes > MaxImageBytes }

// Room returns the most bytes that one more picture may have.
func (in *Images) Room() int {
	if in == nil {
		return MaxImageBytes
	} else if in.count >= MaxImages {
		return 0
	}
	return max(MaxImageBytes-in.bytes, 0)
}

// Usable returns the pictures that an agent may be given, and what to tell the sender of the others.
func (in *Images) Usable() (usable []Image, notices []Notice) {
	if in == nil {
		return nil, nil
	}
	if in.unreadable {
		notices = append(notices, UnreadablePicture)
	}
	if in.overLimit() {
		notices = append(notices, TooManyPictures)
	}
	return in.list, notices
}
