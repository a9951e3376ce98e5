package skills

import (
	"cmp"
	"maps"
	"slices"
)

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
