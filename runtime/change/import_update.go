package change

import (
	"context"
	"maps"
	"path"
	"slices"

	"amux/runtime/experts"
	"amux/skills"
	"amux/skills/interop"
)

// discarded returns the Units of in's source, by their names there, that the library took and has since removed or renamed.
func (in Import) discarded(ctx context.Context, base Base) (map[skills.Unit]bool, error) {
	sources, err := base.pipeline.Origins.Sources(ctx, base.View)
	gone := map[skills.Unit]bool{}
	for _, s := range sources.Gone {
		if s.Is(in.From) {
			gone[skills.Unit(path.Join(path.Dir(string(s.Unit)), string(s.Name)))] = true
		}
	}
	return gone, err
}

// update merges found's versions into what the library once took from that source, and into the Skills that were
// asked for by name. It adds them to the edit that imports what is new, and to its summary.
func (in Import) update(ctx context.Context, base Base, found *interop.Collection, edit *Edit, summary *Imported) error {
	p := base.pipeline
	sources, err := p.Origins.Sources(ctx, base.View)
	if err != nil {
		return err
	}
	due := maps.Clone(sources.Of)
	maps.DeleteFunc(due, func(_ skills.Unit, s experts.SourceRecord) bool { return !s.Is(in.From) && s.Check() == nil })
	for _, name := range found.AskedFor() {
		unit := skills.SkillUnit(name)
		s, known := sources.Of[unit]
		if due[unit].From == "" {
			s.Name, s.BaseUnknown = name, s.BaseUnknown || !known
		} else if in.Path == "" {
			continue
		}
		if s.Path, s.PathUnknown = in.Path, false; exists(base.View, unit) { // the owner has said which one is meant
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
		wanted := t.wanted()
		if t.Path != in.Path {
			wanted.Within = t.Path
		}
		theirs, ok := versions(wanted)
		if !ok && !t.madeUp() && len(in.Only) == 0 && (in.Path == "" || in.Path == t.Path) {
			skipped = append(skipped, interop.Skip{Path: string(unit), Reason: "it was not found in the source, and stays as it is"})
		}
		if !ok || t.madeUp() {
			continue
		}
		handled[theirs.Path], skipped = true, append(skipped, theirs.Skipped...)
		if theirs.Fault != nil {
			skipped = append(skipped, *theirs.Fault)
			continue
		}
		if t.From, summary.Present = in.From.String(), true; theirs.Moved || t.Path == "" {
			t.Path = in.Path
		}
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
