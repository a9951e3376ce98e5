package gitops

import (
	"cmp"
	"maps"
	"slices"

	"amux/skills"
)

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

// retirees returns the experts that were retired with a name, the latest first.
func (r *roster) retirees(name skills.Name) (found []expertID) {
	for e, s := range r.standings {
		if s.name == name && s.retired() && s.into == 0 {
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
