package gitops

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"amux/gitops/internal/git"
	"amux/skills"
)

// A tracer follows experts through every commit of some histories, on both sides of each merge. A
// Lineage reads only main's first parents, to which a pull is one step.
type tracer struct {
	repo    *scratchRepo
	objects *git.Objects
	lineage *Lineage // the library's

	rosters map[Revision]*roster
	// seen holds where main last had each expert that has since lost a name there, and freed those names.
	seen  map[expertID]sighting
	freed map[skills.Name]bool
	count int // of the experts and standings so far
}

// A sighting is a name at a revision.
type sighting struct {
	name     skills.Name
	revision Revision
}

// A tracedCommit is a commit with its tree and its parents. Its trailers are believed only where its tree bears them out.
type tracedCommit struct {
	Commit
	root    git.ID
	parents []Revision
}

func newTracer(repo *scratchRepo, objects *git.Objects, lineage *Lineage) *tracer {
	return &tracer{
		repo: repo, objects: objects, lineage: lineage,
		rosters: map[Revision]*roster{}, seen: map[expertID]sighting{}, freed: map[skills.Name]bool{},
	}
}

// list returns the history of the tips, each commit before its parents.
func (t *tracer) list(ctx context.Context, tips ...Revision) (commits []tracedCommit, _ error) {
	var names strings.Builder
	for _, tip := range tips {
		names.WriteString(string(tip) + "\n")
	}
	out, err := t.repo.Run(ctx, strings.NewReader(names.String()), "log",
		"-z", "--topo-order", "--format=%T %P%x00"+commitFormat, "--stdin")
	for fields := range slices.Chunk(strings.Split(string(out), "\x00"), 1+commitFields) {
		if len(fields) < 1+commitFields {
			break
		}
		ids := strings.Fields(fields[0])
		commit := tracedCommit{Commit: parseCommit(fields[1:]), root: Revision(ids[0]).id()}
		for _, parent := range ids[1:] {
			commit.parents = append(commit.parents, Revision(parent))
		}
		commits = append(commits, commit)
	}
	return commits, err
}

// trace sets the rosters of the tips, one of which is the head of main. It reads no tree from before
// the newest revision of main that all their histories pass through.
func (t *tracer) trace(ctx context.Context, tips ...Revision) error {
	commits, err := t.list(ctx, tips...)
	if err != nil {
		return err
	}
	open := map[Revision]bool{}
	for _, tip := range tips {
		open[tip] = true
	}
	for i, commit := range commits {
		if at, onMain := t.lineage.position[commit.Revision]; onMain && len(open) == 1 {
			commits[i].parents, commits = nil, commits[:i+1]
			t.rosters[commit.Revision] = t.retiredAt(at)
			break
		}
		delete(open, commit.Revision)
		for _, parent := range commit.parents {
			open[parent] = true
		}
	}
	onMain := func(revision Revision) bool { _, ok := t.lineage.position[revision]; return ok }
	return t.walk(ctx, commits, tips, onMain, func(Revision, *roster, *roster) {})
}

// retiredAt returns a roster of the experts that main had retired by a position.
func (t *tracer) retiredAt(position int) *roster {
	r := newRoster()
	for _, s := range t.lineage.spans {
		if s.from < s.until && s.until <= position && (s.next == none || t.lineage.spans[s.next].from > position) {
			e, last := t.newExpert(), t.lineage.revisionAt(s.until-1)
			t.set(r, e, standing{name: s.name, last: last})
			t.seen[e] = sighting{s.name, last}
		}
	}
	return r
}

// traceStart returns the NameChanges of each first parent of a tip that the library starts from.
func (t *tracer) traceStart(ctx context.Context, tip Revision) (map[Revision][]NameChange, error) {
	commits, err := t.list(ctx, tip)
	if err != nil {
		return nil, err
	}
	main := map[Revision]bool{tip: true}
	for _, commit := range commits {
		if main[commit.Revision] && len(commit.parents) > 0 {
			main[commit.parents[0]] = true
		}
	}
	changes := map[Revision][]NameChange{}
	err = t.walk(ctx, commits, nil, func(r Revision) bool { return main[r] }, func(revision Revision, before, after *roster) {
		changes[revision] = t.changes(before, after)
	})
	return changes, err
}

// walk works out the roster of each commit, oldest first, and keeps those of the tips. It calls changed
// for each commit of main whose roster is not that of main before it.
func (t *tracer) walk(ctx context.Context, commits []tracedCommit, tips []Revision, onMain func(Revision) bool,
	changed func(revision Revision, before, after *roster),
) error {
	needed := map[Revision]int{}
	for _, tip := range tips {
		needed[tip]++
	}
	for _, commit := range commits {
		for _, parent := range commit.parents {
			needed[parent]++
		}
	}
	before, previous := newRoster(), Revision("")
	for _, commit := range slices.Backward(commits) {
		after, err := t.step(ctx, commit)
		if errors.Is(err, git.ErrDamaged) && len(commit.parents) > 0 { // a damaged tree is never served
			after = t.rosters[commit.parents[0]]
		} else if err != nil {
			return err
		}
		t.rosters[commit.Revision] = after
		for _, parent := range commit.parents {
			if needed[parent]--; needed[parent] == 0 {
				delete(t.rosters, parent)
			}
		}
		if !onMain(commit.Revision) {
			continue
		}
		if after != before {
			for name := range before.fates(after) {
				t.seen[before.holders[name]], t.freed[name] = sighting{name, previous}, true
			}
			changed(commit.Revision, before, after)
		}
		before, previous = after, commit.Revision
	}
	return nil
}

// changes returns what main does to names if it goes from one roster to another. It leaves out a new
// expert whose name main has never had, about which there can be no mistake.
func (t *tracer) changes(before, after *roster) (changes []NameChange) {
	fates, inherited := before.fates(after), map[skills.Name]bool{}
	for _, name := range slices.Sorted(maps.Keys(fates)) {
		changes, inherited[fates[name]] = append(changes, NameChange{From: name, To: fates[name]}), true
	}
	var taken []skills.Name
	for name := range after.holders {
		if _, freed := fates[name]; !inherited[name] && (freed || before.holders[name] == 0) {
			taken = append(taken, name)
		}
	}
	slices.Sort(taken)
	for _, name := range taken {
		if last, returns := t.seen[after.holders[name]]; returns {
			changes = append(changes, NameChange{From: last.name, To: name, Returns: last.revision})
		} else if t.freed[name] || len(t.lineage.byName[name]) > 0 {
			changes = append(changes, NameChange{To: name})
		}
	}
	return changes
}

func (t *tracer) newExpert() expertID {
	t.count++
	return expertID(t.count)
}

// set gives an expert its next standing, in a roster that no commit has yet.
func (t *tracer) set(r *roster, e expertID, s standing) {
	if name := r.nameOf(e); r.holders[name] == e {
		delete(r.holders, name)
	}
	t.count++
	s.previous, s.order = r.standings[e], t.count
	if r.standings[e] = &s; !s.retired() {
		r.holders[s.name] = e
	}
}

// An expertID tells experts apart within one tracer.
type expertID int

// A standing is an expert's name, or its retirement, from some commit on. It never changes.
type standing struct {
	name skills.Name
	// last is set if the expert is retired. It is a revision at which it still had the name.
	last Revision
	// into is set if a merge made it one with another expert, which had the same name.
	into     expertID
	previous *standing
	order    int // greater than that of every standing that it descends from
}

func (s *standing) retired() bool { return s.last != "" }

// everCalled reports whether s, or a standing before it, has this name.
func (s *standing) everCalled(name skills.Name) bool {
	for s != nil && s.name != name {
		s = s.previous
	}
	return s != nil
}

func (s *standing) same(other *standing) bool {
	return other != nil && s.name == other.name && s.retired() == other.retired()
}

// common returns the newest standing that both descend from, or nil.
func common(a, b *standing) *standing {
	for a != b && a != nil && b != nil {
		if a.order > b.order {
			a = a.previous
		} else {
			b = b.previous
		}
	}
	if a != b {
		return nil
	}
	return a
}

// A roster says which expert has which name at one commit. Commits that change no name share one.
type roster struct {
	standings map[expertID]*standing
	holders   map[skills.Name]expertID
}

func newRoster() *roster { return &roster{map[expertID]*standing{}, map[skills.Name]expertID{}} }

func (r *roster) clone() *roster { return &roster{maps.Clone(r.standings), maps.Clone(r.holders)} }

// resolve returns the expert that e has become one with, or else e.
func (r *roster) resolve(e expertID) expertID {
	for range len(r.standings) { // two merges may each have kept the other
		if s := r.standings[e]; s != nil && s.into != 0 {
			e = s.into
			continue
		}
		break
	}
	return e
}

// nameOf returns an expert's name, or "" if it has none here.
func (r *roster) nameOf(e expertID) skills.Name {
	if s := r.standings[e]; s != nil && !s.retired() {
		return s.name
	}
	return ""
}

// retirees returns those of the retired experts that are wanted, the latest first.
func (r *roster) retirees(wanted func(expertID, *standing) bool) (found []expertID) {
	for e, s := range r.standings {
		if s.retired() && s.into == 0 && wanted(e, s) {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b expertID) int { return cmp.Compare(r.standings[b].order, r.standings[a].order) })
	return found
}

// fates maps each name of r whose expert has another in later to that name, or to "" if the expert is gone.
func (r *roster) fates(later *roster) map[skills.Name]skills.Name {
	fates := map[skills.Name]skills.Name{}
	if r == later {
		return fates
	}
	for name, e := range r.holders {
		if heir := later.resolve(e); r.nameOf(heir) == "" { // otherwise the heir was here too, and keeps its own past
			e = heir
		}
		if now := later.nameOf(e); now != name {
			fates[name] = now
		}
	}
	return fates
}
