package gitops

import (
	"maps"
	"math"
	"slices"
	"time"

	"amux/skills"
)

// A Lineage says which expert had which name at each revision of main. A name does not identify an
// expert: it can be changed, given up, and taken by another. A Lineage is worked out from git
// alone, so nothing has to be stored when a name changes. It never changes.
type Lineage struct {
	commits  []Commit // the first parents of main, oldest first
	position map[Revision]int
	madeFor  map[skills.Name][]int // the positions of the commits whose ExpertTrailer has the name
	spans    []span                // in the order in which they began
	byName   map[skills.Name][]int // the same, as indexes of spans
	living   int                   // how many spans have not ended
}

// A span covers the positions from <= p < until.
type span struct {
	name           skills.Name
	from, until    int
	previous, next int // the same expert's other spans, or none
	generation     int
	oldGeneration  int // see Renumberings
	endedByAmux    bool
}

const (
	none    = -1
	forever = math.MaxInt
)

// Commits returns the history of main, oldest first. It must not be changed.
func (l *Lineage) Commits() []Commit { return l.commits }

// Before returns the revision that precedes one of main's, or "".
func (l *Lineage) Before(revision Revision) Revision { return l.revisionAt(l.position[revision] - 1) }

func (l *Lineage) head() Revision { return l.revisionAt(len(l.commits) - 1) }

func (l *Lineage) revisionAt(position int) Revision {
	if position < 0 {
		return ""
	}
	return l.commits[position].Revision
}

// commitsAt returns the commit at each position once, oldest first. It reorders positions.
func (l *Lineage) commitsAt(positions []int) (commits []Commit) {
	slices.Sort(positions)
	for _, at := range slices.Compact(positions) {
		commits = append(commits, l.commits[at])
	}
	return commits
}

// Named returns the expert that people mean by a name: the one that has it, or else the last
// that was retired with it, or else the last that gave it up for another.
func (l *Lineage) Named(name skills.Name) Identity {
	spans := l.byName[name]
	if len(spans) == 0 {
		return Identity{}
	} else if retired := l.lastRetired(name); l.holder(name) == none && retired != none {
		return l.identity(retired)
	}
	return l.identity(spans[len(spans)-1])
}

// At returns the expert that had a name at a revision. For a revision that is not one of
// main's, all that is known is the name, so it returns what Named does.
func (l *Lineage) At(name skills.Name, revision Revision) Identity {
	at, onMain := l.position[revision]
	if !onMain {
		return l.Named(name)
	}
	return l.find(name, func(s span) bool { return s.from <= at && at < s.until })
}

// AsOf returns the last expert that took a name before a moment, by the times of the commits.
// If none did, it returns the first that ever took it.
func (l *Lineage) AsOf(name skills.Name, moment time.Time) Identity {
	for n, i := range slices.Backward(l.byName[name]) {
		if n == 0 || l.commits[l.spans[i].from].Time.Before(moment) {
			return l.identity(i)
		}
	}
	return Identity{}
}

// Generation returns the expert that has a Span with this name and Generation.
func (l *Lineage) Generation(name skills.Name, generation int) Identity {
	return l.find(name, func(s span) bool { return s.generation == generation })
}

// A Renumbering maps the number that earlier releases gave a generation of a name to the one that it has now.
type Renumbering struct {
	Name     skills.Name
	From, To int
}

// Renumberings lists where earlier releases counted otherwise. To them, a name that was both freed and
// taken by hand stayed in its generation, so what they stored under it is its last taker's.
func (l *Lineage) Renumberings() (all []Renumbering) {
	for _, s := range l.spans {
		if s.oldGeneration != 0 && s.oldGeneration != s.generation {
			all = append(all, Renumbering{s.name, s.oldGeneration, s.generation})
		}
	}
	return all
}

// NamesBackTo returns what a return of the whole library to one of its revisions does to names.
// It is nothing if each expert of that revision is still the one that its name means.
func (l *Lineage) NamesBackTo(revision Revision) (changes []NameChange) {
	contested := false
	for i, s := range l.spans {
		if s.next != none {
			continue
		}
		id := l.identity(i)
		then, existed := id.NameAt(revision)
		contested = contested || existed && (then != s.name || l.Named(then).Spans[0].index != id.Spans[0].index)
		switch {
		case id.Retired() && existed:
			changes = append(changes, NameChange{From: then, To: then, Returns: revision})
		case !id.Retired() && then != s.name:
			changes = append(changes, NameChange{From: s.name, To: then})
		}
	}
	if !contested {
		return nil
	}
	return changes
}

func (l *Lineage) find(name skills.Name, wanted func(span) bool) Identity {
	for _, i := range l.byName[name] {
		if wanted(l.spans[i]) {
			return l.identity(i)
		}
	}
	return Identity{}
}

// identity returns the expert that span i belongs to.
func (l *Lineage) identity(i int) Identity {
	for l.spans[i].previous != none {
		i = l.spans[i].previous
	}
	id := Identity{lineage: l}
	for ; i != none; i = l.spans[i].next {
		s := l.spans[i]
		public := Span{Name: s.name, Generation: s.generation,
			Commits: l.commits[s.from:min(s.until, len(l.commits))], from: s.from, index: i}
		if s.until != forever {
			public.End = &l.commits[s.until]
		}
		id.Spans = append(id.Spans, public)
	}
	return id
}

// holder returns the span that has a name now, or none.
func (l *Lineage) holder(name skills.Name) int {
	if spans := l.byName[name]; len(spans) > 0 && l.spans[spans[len(spans)-1]].until == forever {
		return spans[len(spans)-1]
	}
	return none
}

// lastRetired returns the last span with this name whose expert is gone, or none.
func (l *Lineage) lastRetired(name skills.Name) int {
	for _, i := range slices.Backward(l.byName[name]) {
		if l.spans[i].until != forever && l.spans[i].next == none {
			return i
		}
	}
	return none
}

// The methods below build a Lineage that nobody else has yet. Each acts at its newest commit.

// clone returns a copy of l to build on.
func (l *Lineage) clone() *Lineage {
	next := &Lineage{
		commits: slices.Clip(l.commits), position: map[Revision]int{}, madeFor: map[skills.Name][]int{},
		spans: slices.Clone(l.spans), byName: map[skills.Name][]int{}, living: l.living,
	}
	maps.Copy(next.position, l.position)
	maps.Copy(next.byName, l.byName)
	for name, positions := range l.madeFor {
		next.madeFor[name] = slices.Clip(positions)
	}
	return next
}

func (l *Lineage) add(commit Commit) {
	l.position[commit.Revision] = len(l.commits)
	l.commits = append(l.commits, commit)
}

// begin gives a free name to the expert of the span previous, or to a new expert if that is none.
// byAmux says that amux recorded the step.
func (l *Lineage) begin(name skills.Name, previous int, byAmux bool) {
	spans := l.byName[name]
	s := span{
		name: name, from: len(l.commits) - 1, until: forever, previous: previous, next: none,
		generation: len(spans) + 1, oldGeneration: 1,
	}
	if len(spans) > 0 {
		if last := &l.spans[spans[len(spans)-1]]; byAmux || last.endedByAmux {
			s.oldGeneration = last.oldGeneration + 1
		} else {
			s.oldGeneration, last.oldGeneration = last.oldGeneration, 0
		}
	}
	if previous != none {
		l.spans[previous].next = len(l.spans)
	}
	l.byName[name] = append(slices.Clip(l.byName[name]), len(l.spans))
	l.spans = append(l.spans, s)
	l.living++
}

// end frees a name, and returns the span that had it, or none.
func (l *Lineage) end(name skills.Name, byAmux bool) int {
	i := l.holder(name)
	if i != none {
		l.spans[i].until, l.spans[i].endedByAmux = len(l.commits)-1, byAmux
		l.living--
	}
	return i
}

// applyTrailers begins and ends spans as a commit's trailers say.
func (l *Lineage) applyTrailers(commit Commit) {
	l.applyNameChanges(commit.NameChanges())
	operation := commit.Trailer(OperationTrailer)
	for _, name := range commit.Experts(ExpertTrailer) {
		l.madeFor[name] = append(l.madeFor[name], len(l.commits)-1)
		former, free := commit.Experts(RenamedFromTrailer), l.holder(name) == none
		switch {
		case operation == "retire":
			l.end(name, true)
		case len(former) > 0 && free:
			l.begin(name, l.end(former[0], true), true)
		case slices.Contains(commit.Experts(ReusesNameTrailer), name):
			l.end(name, false)
			l.begin(name, none, true)
		case free && operation == "create":
			l.begin(name, none, false)
		case free:
			l.begin(name, l.lastRetired(name), false)
		}
	}
}

// applyNameChanges begins and ends spans as a pull or a restore recorded. A pull made by an earlier release recorded
// nothing. It is read by comparing its trees, as that release did, because stored settings depend on the result.
func (l *Lineage) applyNameChanges(changes []NameChange) {
	previous := slices.Repeat([]int{none}, len(changes))
	for i, change := range changes {
		if id := l.At(change.From, change.Returns); change.Returns != "" && id.Retired() {
			previous[i] = id.Spans[len(id.Spans)-1].index
		}
	}
	for i, change := range changes {
		if change.Frees() {
			previous[i] = l.end(change.From, true)
		}
	}
	for i, change := range changes {
		if change.To != "" && l.holder(change.To) == none {
			l.begin(change.To, previous[i], true)
		}
	}
}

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
	// is stored outside git can be kept apart too.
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
