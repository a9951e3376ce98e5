package change

import (
	"context"
	"maps"
	"slices"

	"amux/runtime/experts"
	"amux/skills"
	"amux/skills/interop"
)

// update merges found's versions into what the library once took from that source, and into the Skills that were
// asked for by name. It adds them to the edit that imports what is new, and to its summary.
func (in Import) update(ctx context.Context, base Base, found *interop.Collection, edit *Edit, summary *Imported) error {
	p := base.pipeline
	sources, err := experts.ReadSources(ctx, p.Library, base.View)
	if err != nil {
		return err
	}
	due := maps.Clone(sources)
	maps.DeleteFunc(due, func(_ skills.Unit, s experts.SourceRecord) bool { return !s.Is(in.From) && s.Check() == nil })
	for _, name := range found.AskedFor() {
		if unit := skills.SkillUnit(name); exists(base.View, unit) && due[unit].From == "" {
			s, known := sources[unit]
			s.Name, s.BaseUnknown = name, s.BaseUnknown || !known
			due[unit] = s
		}
	}
	versions, err := found.Versions(p.importer().libraryOf(base.View))
	if err != nil {
		return err
	}
	m, handled := upstreamMerge{Base: base, prefer: in.Prefer}, map[string]bool{}
	var skipped []interop.Skip
	for _, unit := range slices.Sorted(maps.Keys(due)) {
		t, err := p.importer().track(base.View, unit, due[unit])
		if err != nil {
			skipped = append(skipped, interop.Skip{Path: string(unit), Reason: err.Error()})
			continue
		}
		theirs, ok := versions(t.wanted())
		if !ok || t.madeUp() {
			continue
		}
		handled[theirs.Path], skipped = true, append(skipped, theirs.Skipped...)
		if theirs.Fault != nil {
			skipped = append(skipped, *theirs.Fault)
			continue
		}
		t.From, t.Path, summary.Present = in.From.String(), in.Path, true
		before := len(m.taken)
		if err := m.add(ctx, t, theirs); err != nil {
			return err
		}
		if skill, isSkill := unit.Skill(); len(m.taken) > before && isSkill {
			summary.Updated = append(summary.Updated, skill)
		} else if expert, _ := unit.Profile(); len(m.taken) > before {
			summary.UpdatedExperts = append(summary.UpdatedExperts, expert.Local())
		}
	}
	summary.Skipped = append(slices.DeleteFunc(summary.Skipped, func(s interop.Skip) bool {
		return handled[s.Path] || slices.Contains(skipped, s)
	}), skipped...)
	return m.finish(ctx, edit)
}
