package experts

import (
	"slices"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/skills"
)

// MaxAlso is the most experts that one update may touch besides its target.
const MaxAlso = 19

// Also are the experts that an update may touch besides its target. NewAlso gives them one order.
type Also []skills.Ref

// NewAlso checks the other experts that a request names. Naming one twice, or the target, adds nothing.
func NewAlso(action Action, target skills.Ref, refs []skills.Ref) (Also, error) {
	also := slices.DeleteFunc(slices.Clone(refs), func(ref skills.Ref) bool { return ref == target })
	slices.SortFunc(also, func(a, b skills.Ref) int { return strings.Compare(a.String(), b.String()) })
	switch also = slices.Compact(also); {
	case len(also) == 0:
		return nil, nil
	case action != Update || target.IsZero():
		return nil, refusal.New(refusal.InvalidRequest,
			"also_refs goes with operation update and a target_ref. Create or fork one expert at a time.")
	case len(also) > MaxAlso:
		return nil, refusal.New(refusal.InvalidRequest,
			"also_refs names %d experts, and the limit is %d. Make several changes, or put the rule in a Skill that they share.",
			len(also), MaxAlso)
	}
	for _, ref := range also {
		if err := CheckTarget(ref); err != nil {
			return nil, err
		}
	}
	return also, nil
}

// String lists them, with commas between.
func (a Also) String() string {
	var refs []string
	for _, ref := range a {
		refs = append(refs, ref.String())
	}
	return strings.Join(refs, ", ")
}

// Units returns their Profiles and Skills in view.
func (a Also) Units(view *gitops.View) (units []skills.Unit) {
	for _, ref := range a {
		units = append(units, UnitsOf(view, ref.Name)...)
	}
	return units
}

// Names returns their names, and refuses unless view has each of them.
func (a Also) Names(view *gitops.View) (names []skills.Name, _ error) {
	for _, ref := range a {
		if _, exists := view.Pack.Profile(ref.Name); !exists {
			return nil, refusal.New(refusal.NotFound, "There is no %s. Take it out of also_refs.", ref)
		}
		names = append(names, ref.Name)
	}
	return names, nil
}
