// Package skills says what an expert is. A Pack is a tree of files that holds
// Profiles and the Skills they use. The Contract is the set of rules that a
// Pack must keep: [Load] applies it to any [io/fs.FS] and reports every breach
// at once, and [Pack.Revise] does the same at the cost of what changed.
//
// The package knows nothing of git or of agents.
package skills

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// A Pack is the index of a Pack that was checked. It holds no file content, is
// immutable, and is safe for concurrent use.
type Pack struct {
	valid    bool
	defaults placement
	profiles index[*profileEntry]
	skills   index[*Skill]
}

// Profile returns the named Profile.
func (p *Pack) Profile(name Name) (Profile, bool) {
	at, found := p.profiles.search(name)
	if !found {
		return Profile{}, false
	}
	return p.effective(p.profiles[at]), true
}

// Profiles returns every Profile, by name.
func (p *Pack) Profiles() []Profile {
	profiles := make([]Profile, len(p.profiles))
	for i, entry := range p.profiles {
		profiles[i] = p.effective(entry)
	}
	return profiles
}

func (p *Pack) effective(entry *profileEntry) Profile {
	profile := entry.Profile
	p.defaults.apply(&profile)
	entry.Own.apply(&profile)
	return profile
}

// Skill returns the named Skill.
func (p *Pack) Skill(name Name) (Skill, bool) {
	at, found := p.skills.search(name)
	if !found {
		return Skill{}, false
	}
	return *p.skills[at], true
}

// Skills returns every Skill, by name.
func (p *Pack) Skills() []Skill {
	skills := make([]Skill, len(p.skills))
	for i, skill := range p.skills {
		skills[i] = *skill
	}
	return skills
}

// Users returns the Profiles that list the Skill, by name.
func (p *Pack) Users(skill Name) []Name {
	var users []Name
	for _, entry := range p.profiles {
		if slices.Contains(entry.Profile.Skills, skill) {
			users = append(users, entry.name())
		}
	}
	return users
}

// Delegators returns the Profiles that delegate to the expert, by name.
func (p *Pack) Delegators(expert Ref) []Name {
	var delegators []Name
	for _, entry := range p.profiles {
		if slices.Contains(entry.Profile.Delegates, expert) {
			delegators = append(delegators, entry.name())
		}
	}
	return delegators
}

// indexVersion must be raised whenever the stored form or the Contract changes, so that an
// index built under the old rules is discarded.
const indexVersion = 2

type packJSON struct {
	Version  int             `json:"version"`
	Valid    bool            `json:"valid"`
	Defaults placement       `json:"defaults"`
	Profiles []*profileEntry `json:"profiles"`
	Skills   []*Skill        `json:"skills"`
}

// MarshalJSON stores the index, so that a later start need not read the Pack.
func (p *Pack) MarshalJSON() ([]byte, error) {
	return json.Marshal(packJSON{indexVersion, p.valid, p.defaults, p.profiles, p.skills})
}

// UnmarshalJSON restores an index. After an error, [Load] the Pack instead.
func (p *Pack) UnmarshalJSON(data []byte) error {
	var stored packJSON
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	if stored.Version != indexVersion {
		return fmt.Errorf("the Pack's index has version %d, and this amux reads version %d", stored.Version, indexVersion)
	}
	damaged := func(e *profileEntry) bool {
		return e == nil || len(e.SkillLines) != len(e.Profile.Skills) || len(e.DelegateLines) != len(e.Profile.Delegates)
	}
	if slices.ContainsFunc(stored.Profiles, damaged) || slices.Contains(stored.Skills, nil) {
		return errors.New("the Pack's index is damaged")
	}
	*p = Pack{stored.Valid, stored.Defaults, stored.Profiles, stored.Skills}
	return nil
}

type named interface {
	comparable
	name() Name
}

// An index holds pointers to immutable entries, sorted by name, so that two
// revisions of a Pack share all that did not change.
type index[E named] []E

func (x index[E]) search(name Name) (int, bool) {
	return slices.BinarySearchFunc(x, name, func(e E, name Name) int { return cmp.Compare(e.name(), name) })
}

func (x index[E]) lacks(name Name) bool {
	_, found := x.search(name)
	return !found
}

// with returns x with entries added, replaced or, where they are nil, removed.
func (x index[E]) with(changes map[Name]E) index[E] {
	if len(changes) == 0 {
		return x
	}
	var none E
	merged := make(index[E], 0, len(x)+len(changes))
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		at, found := x.search(name)
		merged = append(merged, x[:at]...)
		if x = x[at:]; found {
			x = x[1:]
		}
		if entry := changes[name]; entry != none {
			merged = append(merged, entry)
		}
	}
	return append(merged, x...)
}
