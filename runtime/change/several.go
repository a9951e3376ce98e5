package change

import (
	"fmt"
	"slices"
	"strings"

	"amux/gitops"
	"amux/runtime/experts"
	"amux/skills"
	"amux/skills/shorten"
)

// changed returns the experts that e is about: of its target and the others that it may touch,
// those that result alters. If it alters none of them, that is its target.
func (e Edit) changed(result *gitops.Preview) []skills.Ref {
	altered := func(unit skills.Unit) bool { return slices.Contains(result.Units, unit) }
	refs := slices.DeleteFunc(append([]skills.Ref{e.Target}, e.Also...), func(ref skills.Ref) bool {
		return !altered(skills.ManifestUnit) && !slices.ContainsFunc(experts.UnitsOf(result.After, ref.Name), altered)
	})
	if len(refs) == 0 {
		return []skills.Ref{e.Target}
	}
	return refs
}

// Each returns p once for each expert that it changes, with that one as its target. These are for running
// the experts and recording how they fare. Only p itself is shown and committed.
func (p *Proposal) Each() (each []*Proposal) {
	for _, ref := range p.changed(p.Result) {
		one := *p
		one.Target, one.Preview.Target, one.Also = ref, ref, nil
		each = append(each, &one)
	}
	return each
}

// SourceClaim is the value of FieldSource. Only a fork has a source and only an update has other experts,
// so they share that field, and a receipt that was issued for one expert says what it always did.
func SourceClaim(source skills.Ref, also experts.Also) string {
	if len(also) > 0 {
		return source.String() + " also " + also.String()
	}
	return source.String()
}

// subjectOfSeveral names no expert, since it is in the history of each, and a reader of one may not see another.
func subjectOfSeveral(count int, paths []string) string {
	const named = 2
	var names []string
	for _, path := range paths {
		unit, _ := skills.UnitOf(path)
		if _, inProfile := unit.Profile(); inProfile {
			path = strings.TrimPrefix(path, string(unit)+"/")
		}
		if !slices.Contains(names, path) {
			names = append(names, path)
		}
	}
	return fmt.Sprintf("%d experts: edit %s", count, shorten.List(names, named))
}
