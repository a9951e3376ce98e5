package gitops

import (
	"slices"

	"amux/skills"
)

// An Identity is one local expert through all its names, as a Lineage knows it.
// The zero Identity is an expert that the library has never held.
type Identity struct {
	// Spans are the stretches of history in which it existed, oldest first.
	Spans []Span

	lineage *Lineage
}

// A Span is a stretch of history in which an expert had one name.
type Span struct {
	Name skills.Name
	// Generation tells apart the Spans that have had this name, counting from 1, so that what
	// is stored outside git can be kept apart too. It is 0 once another Span has taken it over.
	Generation int
	// Commits are those at which it had the name, oldest first. There are none if a trailer that was
	// written by hand names an expert that is not there.
	Commits []Commit
	// End is the commit that renamed or removed the expert. It is nil if the expert still has the name.
	End *Commit

	from, index int // its first position, and its place among the Lineage's spans
}

// Known reports whether the library has ever held the expert.
func (id Identity) Known() bool { return len(id.Spans) > 0 }

// Name returns the name that the expert has now, or had when it was retired.
func (id Identity) Name() skills.Name {
	if !id.Known() {
		return ""
	}
	return id.Spans[len(id.Spans)-1].Name
}

// Retired reports whether the expert has been removed, by amux or by hand.
func (id Identity) Retired() bool { return id.Known() && id.Spans[len(id.Spans)-1].End != nil }

// NameAt returns the expert's name at a revision, and whether it existed then.
func (id Identity) NameAt(revision Revision) (skills.Name, bool) {
	if !id.Known() {
		return "", false
	}
	at, onMain := id.lineage.position[revision]
	i := slices.IndexFunc(id.Spans, func(s Span) bool { return s.from <= at && at < s.from+len(s.Commits) })
	if !onMain || i < 0 {
		return "", false
	}
	return id.Spans[i].Name, true
}

// Last returns the newest revision at which the expert existed.
func (id Identity) Last() Revision {
	for _, s := range slices.Backward(id.Spans) {
		if len(s.Commits) > 0 {
			return s.Commits[len(s.Commits)-1].Revision
		}
	}
	return ""
}
