package consent

import (
	"time"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
)

// A State is what one Session's owner has been shown. It is stored as JSON,
// and holds ids and times but never a patch.
type State struct {
	Shown Shown `json:"shown,omitzero"`
}

// Shown is the one preview that may be published. The zero Shown is none.
type Shown struct {
	ID        turn.PreviewID  `json:"id"`
	Operation turn.Operation  `json:"operation"`
	Target    skills.Ref      `json:"target"`
	Base      gitops.Revision `json:"base"`
	Tree      gitops.TreeID   `json:"tree"`
	Subject   string          `json:"subject"` // of the commit that it would become
	// ByAgent says that the Session's agent made it, and so holds its receipt.
	ByAgent bool `json:"by_agent"`
	// At is when its last part was delivered. It is zero until then.
	At time.Time `json:"at"`
}

// Delivered reports whether there is a preview, and all of it reached the chat.
func (s Shown) Delivered() bool { return !s.At.IsZero() }

// A Binding is a message tied to what its sender could see when it arrived.
type Binding struct {
	Answer  Answer
	preview turn.PreviewID
	named   bool // by a button or a quotation
	written time.Time
}

// Bind is called as a message arrives, so that nothing shown while it waits in
// the queue can become what it answers.
func (s State) Bind(m turn.Message) Binding {
	if m.Sender.Role != turn.Owner {
		return Binding{}
	}
	b := Binding{Answer: Classify(m.Text), preview: s.Shown.ID, written: m.Written}
	if m.About != "" {
		b.preview, b.named = m.About, true
	}
	if b.Answer == Approve && s.Shown.ID != "" {
		b.Answer = Publish
	}
	return b
}

// Saw reports whether the message was an owner's, written with the shown
// preview in front of them.
func (s State) Saw(b Binding) bool {
	return s.Shown.Delivered() && b.preview == s.Shown.ID && b.written.After(s.Shown.At)
}

// Elsewhere reports whether the message names another preview than the shown one.
func (s State) Elsewhere(b Binding) bool { return b.named && b.preview != s.Shown.ID }

// Confirms reports whether the message lets the shown preview be published.
func (s State) Confirms(b Binding, rule Rule) bool {
	return s.Saw(b) && (b.Answer == Publish || rule == AnyLaterTurn)
}
