package consent

import (
	"fmt"
	"time"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
)

// A State is what one Session's owner has been shown. It is stored as JSON,
// and holds ids and times but never a patch.
type State struct {
	Shown Shown `json:"shown,omitzero"`
	Plan  Plan  `json:"plan,omitzero"`
	// Read holds the labels of all that the Session's agent has been given.
	Read skills.Labels `json:"read,omitempty"`
	// Ahead is how far the chat's clock, which dates Shown and Plan, was ahead of this machine's.
	Ahead time.Duration `json:"ahead,omitempty"`
}

// Loaded corrects a stored State after the clock has been set back. No message could answer a preview
// or a plan that is dated in the future, so it counts as shown when this process started.
func (s State) Loaded(started time.Time) State {
	for _, at := range []*time.Time{&s.Shown.At, &s.Plan.At} {
		if time.Until(*at) > s.Ahead {
			*at = started.Add(s.Ahead)
		}
	}
	return s
}

// A Plan is the one test that awaits confirmation. The zero Plan is none.
type Plan struct {
	ID     turn.PreviewID `json:"id"` // of the diff that it was posted with
	Change Change         `json:"change"`
	// Terms is a digest of all else that was posted.
	Terms string `json:"terms"`
	// Command is the host command that posted it. It is empty for an agent's plan.
	Command string `json:"command,omitempty"`
	// At is when its last part was delivered. It is zero until then.
	At time.Time `json:"at"`
}

// A Change tells what one preview would do from what any other would.
type Change struct {
	Target skills.Ref      `json:"target"`
	Base   gitops.Revision `json:"base"`
	Tree   gitops.TreeID   `json:"tree"`
}

// Waiting reports whether there is a plan.
func (p Plan) Waiting() bool { return p.Terms != "" }

// Shown is the one preview that may be published. The zero Shown is none.
type Shown struct {
	ID        turn.PreviewID  `json:"id"`
	Operation turn.Operation  `json:"operation"`
	Target    skills.Ref      `json:"target"`
	Base      gitops.Revision `json:"base"`
	Tree      gitops.TreeID   `json:"tree"`
	Subject   string          `json:"subject"`          // of the commit that it would become
	Reason    string          `json:"reason,omitempty"` // that commit's body
	// ByAgent says that the Session's agent made it, and so holds its receipt.
	ByAgent bool `json:"by_agent"`
	// Typed says that it holds what the owner typed in /edit, which is kept as a draft.
	Typed bool `json:"typed,omitempty"`
	// Suggestion is the number of the one that it answers, if any.
	Suggestion int `json:"suggestion,omitempty"`
	// At is when its last part was delivered. It is zero until then.
	At time.Time `json:"at"`
}

// Change is what the preview would do.
func (s Shown) Change() Change { return Change{s.Target, s.Base, s.Tree} }

// Delivered reports whether there is a preview, and all of it reached the chat.
func (s Shown) Delivered() bool { return !s.At.IsZero() }

// A Binding is a message tied to what its sender could see when it arrived.
type Binding struct {
	Answer Answer
	// Evaluate says that it asks for the change to be evaluated.
	Evaluate bool
	// MentionsOthers says that it may be meant for someone else, so it confirms and requests nothing.
	MentionsOthers bool
	// LacksCode says that its conversation confirms by code, and it has no valid one. It confirms nothing.
	LacksCode bool

	plan    Plan
	preview turn.PreviewID
	named   bool // by a button, a quotation or a code
	written time.Time
}

// Bind is called as a message arrives, so that nothing shown while it waits in
// the queue can become what it answers.
func (s State) Bind(m turn.Message) Binding {
	if m.Sender.Role != turn.Owner {
		return Binding{}
	}
	b := Binding{plan: s.Plan, preview: s.Shown.ID, written: m.Written}
	b.MentionsOthers = m.MentionsOthers || mentionsOthers(m.Text)
	if !b.MentionsOthers {
		b.Answer = Classify(m.Text, s.Shown.Target)
		b.Evaluate = b.Answer == Other && requestsEvaluation(m.Text)
	}
	b.LacksCode = m.Conversation.ConfirmsByCode && m.About == ""
	if m.About != "" {
		b.preview, b.named = m.About, true
	}
	if b.Answer == Approve && s.Shown.ID != "" && !s.Plan.Waiting() {
		b.Answer = Publish
	}
	return b
}

// Saw reports whether the message was an owner's, written with the shown
// preview in front of them.
func (s State) Saw(b Binding) bool { return s.Follows(b) && !b.LacksCode }

// Follows is Saw, for a message that confirms nothing and so needs no code.
func (s State) Follows(b Binding) bool {
	return s.Shown.Delivered() && b.preview == s.Shown.ID && b.written.After(s.Shown.At)
}

// Elsewhere reports whether the message names another preview than the shown one.
func (s State) Elsewhere(b Binding) bool { return b.named && b.preview != s.Shown.ID }

// Confirms reports whether the message lets the shown preview be published.
func (s State) Confirms(b Binding, rule Rule) bool {
	aboutATest := b.Answer == Test || b.Evaluate || b.Answer == Approve && b.plan.Waiting()
	return s.Saw(b) && !b.MentionsOthers && (b.Answer == Publish || rule == AnyLaterTurn && !aboutATest)
}

// Allows reports whether the message confirms the waiting plan, and that is for
// this change on these terms.
func (s State) Allows(b Binding, change Change, terms string) bool {
	same := func(p Plan) bool { return p.Change == change && p.Terms == terms }
	quotesAnother := b.named && b.preview != b.plan.ID && b.preview != s.Shown.ID
	return b.Answer == Test && !b.LacksCode && !quotesAnother && same(b.plan) && same(s.Plan) &&
		!s.Plan.At.IsZero() && b.written.After(s.Plan.At)
}

// A Rule says which of an owner's later messages let an agent publish.
type Rule string

// The rules.
const (
	Explicit     Rule = "explicit"       // only one whose whole text says publish
	AnyLaterTurn Rule = "any-later-turn" // any, which leaves the judgment to the model
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Rule) UnmarshalText(text []byte) error {
	*r = Rule(text)
	if *r != Explicit && *r != AnyLaterTurn {
		return fmt.Errorf("%q is not a confirmation rule; use %s or %s", text, Explicit, AnyLaterTurn)
	}
	return nil
}

// Conflicts says which commits, made after a preview, keep its confirmation from counting.
type Conflicts string

// The rules for conflicts. The zero value is LibraryConflicts.
const (
	LibraryConflicts Conflicts = "library" // every commit
	ExpertConflicts  Conflicts = "expert"  // only one that alters what the change reads or writes
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Conflicts) UnmarshalText(text []byte) error {
	*c = Conflicts(text)
	if *c != LibraryConflicts && *c != ExpertConflicts {
		return fmt.Errorf("%q is not a rule for conflicts; use %s or %s", text, LibraryConflicts, ExpertConflicts)
	}
	return nil
}
