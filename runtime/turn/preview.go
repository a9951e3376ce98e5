package turn

import (
	"cmp"

	"amux/skills"
)

// Since returns the short diff that leads p, if it has one.
func (p Preview) Since() string { return cmp.Or(p.SinceShown, p.SinceSource) }

// Dropped says that a preview can no longer be published, although nobody discarded it.
type Dropped struct {
	Preview PreviewID
	Target  skills.Ref
	// Unseen says that it was made in this turn, and never shown.
	Unseen bool
	// Typed says that the owner typed it, so /edit reopens it.
	Typed bool
}

// A Conflict says that the library changed after the confirmed preview was made. A fresh one follows.
type Conflict struct {
	// SameDiff says that the fresh preview has the very diff that was confirmed.
	SameDiff bool
	// AnyCommit says that authoring.conflicts counts every commit, whatever it changed.
	AnyCommit bool
}

func (Dropped) post()  {}
func (Conflict) post() {}
