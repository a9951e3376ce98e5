package suite

import (
	"crypto/sha256"
	"slices"
)

// Compare says what a change does to a suite. both is what to run on both versions: the
// cases as they were, and those that the change adds or makes able to run. weakened is the
// cases that it removes or alters. To move or rename a case does neither.
func Compare(before, after []Case) (both, weakened []Case) {
	type name struct{ source, id string }
	had, has := digests(before), digests(after)
	changed := map[name][]int{} // indexes of before
	for i, c := range before {
		if !has[c.digest] {
			changed[name{c.Source, c.ID}] = append(changed[name{c.Source, c.ID}], i)
		}
	}
	both = slices.Clone(before)
	for _, c := range after {
		if had[c.digest] {
			continue
		}
		earlier := changed[name{c.Source, c.ID}]
		if len(earlier) == 0 || c.unnamed {
			both = append(both, c)
			continue
		}
		if changed[name{c.Source, c.ID}] = earlier[1:]; before[earlier[0]].Skipped != "" {
			both[earlier[0]] = c
		}
	}
	for _, c := range both[:len(before)] {
		if !has[c.digest] {
			weakened = append(weakened, c)
		}
	}
	return both, weakened
}

func digests(cases []Case) map[[sha256.Size]byte]bool {
	set := map[[sha256.Size]byte]bool{}
	for _, c := range cases {
		set[c.digest] = true
	}
	return set
}
