package skills

import "slices"

// Labels mark what is confidential. They are a sorted set, and none means public.
type Labels []Name

// With returns l and more together.
func (l Labels) With(more Labels) Labels {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(l, more))))
}

// Without returns those of l that are not in other.
func (l Labels) Without(other Labels) Labels {
	return slices.DeleteFunc(slices.Clone(l), func(label Name) bool { return slices.Contains(other, label) })
}

// Covers reports whether l has all of other.
func (l Labels) Covers(other Labels) bool { return len(other.Without(l)) == 0 }

func (l Labels) String() string { return list(l) }

// A Labelling holds the labels of a Pack's confidential Units.
type Labelling map[Unit]Labels

// Labelling gives each Profile its own labels, and each Skill those of all its users.
func (p *Pack) Labelling() Labelling {
	labelling := Labelling{}
	for _, entry := range p.profiles {
		if len(entry.Profile.Labels) > 0 {
			for _, unit := range entry.Profile.Units() {
				labelling[unit] = labelling[unit].With(entry.Profile.Labels)
			}
		}
	}
	return labelling
}

// Of returns the combined labels of these Units. So an expert that uses a confidential Skill
// is confidential, whatever its own Profile says.
func (l Labelling) Of(units ...Unit) (labels Labels) {
	for _, unit := range units {
		labels = labels.With(l[unit])
	}
	return labels
}
