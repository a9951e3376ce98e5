package turn

import (
	"cmp"

	"amux/gitops"
	"amux/skills"
)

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
	Upstream     Operation = "upstream"      // it, or one of its Skills, is merged with what its source has now
	Detach       Operation = "detach"        // it loses its origin
	Rename       Operation = "rename"
	Retire       Operation = "retire" // it is removed, and keeps its history
	// Pull merges a remote's commits. It is of the whole library, so its Preview and its Published have no Target.
	Pull Operation = "pull"
)

// A Preview is a change exactly as it would be published.
type Preview struct {
	ID          PreviewID
	Operation   Operation
	Target      skills.Ref
	Source      skills.Ref // what a fork copies
	RenamedFrom skills.Ref // what Target was called, with Rename
	Origin      string     // the source that it follows, or is detached from
	Merged      string     // the expert or the Skill that an Upstream merges Origin into
	Pulled      Pulled     // for a Pull
	Base        gitops.Revision
	Tree        gitops.TreeID
	Diff        string // git's own, whole
	Stat        gitops.Stat
	Warnings    []skills.Warning
	Reason      string // why its author wants it, as its commit would say

	// Experts are those that it changes, if it may touch others than Target. Target need not be among them.
	Experts []skills.Ref

	// These are git's diffs against a fork's source, and against the preview shown before, if it refines that.
	SinceSource, SinceShown string
	// KeysHidden says that Diff has <key> in place of some keys, because others can read the chat.
	KeysHidden bool
	// Divisible says that the owner may answer by taking some of its hunks without the others.
	Divisible bool
	// LeftOut counts the hunks of the preview shown before that the owner has left out of this one.
	LeftOut int
}

// Since returns the short diff that leads p, if it has one.
func (p Preview) Since() string { return cmp.Or(p.SinceShown, p.SinceSource) }

// Hunks numbers the parts of p's diff.
func (p Preview) Hunks() []gitops.Hunk { return gitops.Hunks(p.Diff) }

// Pulled says what a Pull brings.
type Pulled struct {
	From    string // the branch and its repository, with no credential
	Commits int
	Authors []string // as the commits name them, which proves nothing
}

// Published announces a commit.
type Published struct {
	Preview   PreviewID
	Operation Operation
	Target    skills.Ref
	Also      []skills.Ref // the other experts that the commit changes
	Revision  gitops.Revision
	// Running says that one of them is this Session's expert.
	Running bool
	// Unseen is the change, if it was made in place, with no preview.
	Unseen *Preview
}

// Discarded says that a preview will not be published.
type Discarded struct {
	Preview PreviewID
	Target  skills.Ref
}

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

func (Preview) post()   {}
func (Published) post() {}
func (Discarded) post() {}
func (Dropped) post()   {}
func (Conflict) post()  {}
