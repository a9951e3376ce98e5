// Package turn holds what every part of the runtime shares about one turn:
// the message that began it, who is calling, and where amux's posts go.
package turn

import (
	"time"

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
	// Material is what came with them, such as a quotation or a file. The agent
	// reads it, and amux ignores it.
	Material string
	// Images are its pictures; see AddImage. Like Material, they confirm nothing.
	Images *Images
	// Written is when it was written, by the clock that dates the chat's deliveries.
	Written time.Time
	// About is the preview that a button, a quotation or a code ties it to, if any.
	About PreviewID
}
