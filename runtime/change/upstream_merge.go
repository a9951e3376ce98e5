package change

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"amux/gitops"
	"amux/runtime/experts"
	"amux/skills"
	"amux/skills/interop"
)

// An upstreamMerge gathers the three-way merges of one edit. /upstream and import --update both make theirs here.
type upstreamMerge struct {
	Base
	prefer gitops.Preference

	files     skills.Files // whole Units
	taken     []taking
	asTaken   map[skills.Unit]string // the source of each Unit that ends just as that has it
	trailers  []gitops.Trailer
	warnings  []skills.Warning
	conflicts []gitops.FileConflict
	unknown   []string // what conflicts because its base is not known
}

// testsKept warns that a saved test which both sides changed stays the library's.
const testsKept skills.WarningCode = "tests_kept"

// add merges a source's version into t, unless the source has not changed it.
func (m *upstreamMerge) add(ctx context.Context, t tracked, theirs interop.Version) error {
	base := experts.WithKnownFiles(t.base, t.mine, theirs.Files)
	if base.Equal(theirs.Files) || t.BaseUnknown && t.mine.Equal(theirs.Files) {
		return nil
	}
	merged, conflicts, err := m.mergeUnit(ctx, t.Unit, base, t.mine, theirs.Files)
	if err != nil {
		return err
	}
	if theirs.Shadowed {
		t.Path = theirs.Path
	}
	m.taken, m.conflicts = append(m.taken, taking{t.SourceRecord, theirs.Files}), append(m.conflicts, conflicts...)
	if len(conflicts) > 0 && t.BaseUnknown {
		m.unknown = append(m.unknown, t.name())
	}
	if m.files == nil {
		m.files, m.asTaken = skills.Files{}, map[skills.Unit]string{}
	}
	maps.Copy(m.files, merged)
	if merged.Equal(theirs.Files) {
		m.asTaken[t.Unit] = t.From
	}
	m.warnings = append(m.warnings, theirs.Warnings...)
	m.trailers = append(m.trailers, experts.SubagentTrailers(interop.Plan{Subagents: theirs.Subagents})...)
	listed := interop.ListedSkills(merged[interop.ManifestOf(t.Unit)].Data)
	for _, skill := range takings(t.SourceRecord, theirs.Skills, theirs.SkillNames) {
		if name, _ := skill.Unit.Skill(); slices.Contains(listed, name) {
			maps.Copy(m.files, skill.files)
			m.taken = append(m.taken, skill)
		}
	}
	return m.warnOfUnlisted(ctx, t, listed)
}

// editsUnused warns that an expert stops using a Skill that was edited here, as when its source renames that.
const editsUnused skills.WarningCode = "edits_unused"

// warnOfUnlisted adds that warning for the Skills that t lists, and will not once it is merged.
func (m *upstreamMerge) warnOfUnlisted(ctx context.Context, t tracked, listed []skills.Name) error {
	sources, err := m.pipeline.Origins.Sources(ctx, m.View)
	if err != nil {
		return err
	}
	for _, name := range interop.ListedSkills(t.mine[interop.ManifestOf(t.Unit)].Data) {
		if slices.Contains(listed, name) {
			continue
		}
		unit := skills.SkillUnit(name)
		if skill, err := m.pipeline.importer().track(m.View, unit, sources.Of[unit]); err != nil || skill.status(nil).Edited {
			m.warnings = append(m.warnings, skills.Warning{Code: editsUnused, Path: string(unit), Message: fmt.Sprintf(
				"%s no longer uses this Skill, which has edits of yours; the library keeps it, so carry those over or list it again", t.name())})
		}
	}
	return nil
}

// mergeUnit leaves all to git, but for a profile.yaml and the saved tests where those conflict.
func (m *upstreamMerge) mergeUnit(
	ctx context.Context, unit skills.Unit, base, mine, theirs skills.Files,
) (skills.Files, []gitops.FileConflict, error) {
	library := m.pipeline.Library
	base, mine, theirs = maps.Clone(base), maps.Clone(mine), maps.Clone(theirs)
	var inManifest []gitops.FileConflict
	if path := interop.ManifestOf(unit); path != "" {
		manifest, conflicts, err := m.mergeManifest(ctx, path, base[path], mine[path], theirs[path])
		if err != nil {
			return nil, nil, err
		}
		base[path], mine[path], theirs[path], inManifest = manifest, manifest, manifest, conflicts
	}
	merged, conflicts, err := library.MergeFiles(ctx, base, mine, theirs, "")
	if len(conflicts) == 0 {
		return merged, inManifest, err
	}
	others := 0
	for _, conflict := range conflicts {
		own, kept := mine[conflict.Path]
		if !kept || !skills.IsSavedTest(conflict.Path) {
			others++
			continue
		}
		theirs[conflict.Path] = own
		m.warnings = append(m.warnings, skills.Warning{Code: testsKept, Path: conflict.Path,
			Message: "the source has changed these saved tests too, and the library keeps its own"})
	}
	if m.prefer != "" || others < len(conflicts) {
		merged, conflicts, err = library.MergeFiles(ctx, base, mine, theirs, m.prefer)
	}
	return merged, append(inManifest, conflicts...), err
}

func (m *upstreamMerge) mergeManifest(
	ctx context.Context, path string, base, mine, theirs skills.File,
) (skills.File, []gitops.FileConflict, error) {
	if len(base.Data) > 0 {
		merged, conflicts, err := m.pipeline.Library.MergeFiles(ctx,
			skills.Files{path: base}, skills.Files{path: mine}, skills.Files{path: theirs}, "")
		if err != nil || len(conflicts) == 0 && interop.IsYAML(merged[path].Data) {
			return merged[path], nil, err
		}
	}
	data, keys, err := interop.MergeKeys(base.Data, mine.Data, theirs.Data, m.prefer == gitops.Theirs)
	if err != nil || len(keys) == 0 || m.prefer != "" {
		return skills.File{Data: data}, nil, err
	}
	conflict := gitops.FileConflict{Path: path}
	for _, key := range keys {
		conflict.Lines = append(conflict.Lines, gitops.LineConflict{Mine: key.Mine, Theirs: key.Theirs})
	}
	return mine, []gitops.FileConflict{conflict}, nil
}

// finish puts the merges into an edit, or refuses with all that conflicts.
func (m *upstreamMerge) finish(ctx context.Context, edit *Edit) error {
	if len(m.taken) == 0 {
		return nil
	} else if len(m.conflicts) > 0 {
		cause := "the library and " + m.taken[0].From + " have both changed these"
		if len(m.unknown) > 0 {
			cause = "history does not tell what was last taken of " + strings.Join(m.unknown, ", ") +
				", so every line that differs from " + m.taken[0].From + " may be an edit of yours"
		}
		return gitops.RefuseConflicts(cause, m.conflicts)
	}
	maps.Copy(m.files, edit.Change.Put)
	edit.Change.Put, edit.Change.MayBeEmpty, edit.Change.SkipDiff = m.files, true, false
	edit.taken, edit.Warnings = append(edit.taken, m.taken...), append(edit.Warnings, m.warnings...)
	edit.Trailers = append(edit.Trailers, m.trailers...)
	return m.keepOrigins(ctx, edit)
}

// keepOrigins has each expert go on following its origin, if the merge only makes it what that has now.
func (m *upstreamMerge) keepOrigins(ctx context.Context, edit *Edit) error {
	merged := byUnit(m.files)
	for _, profile := range m.Pack.Profiles() {
		units := slices.DeleteFunc(profile.Units(), func(unit skills.Unit) bool { return merged[unit] == nil })
		if len(units) == 0 {
			continue
		}
		origin, provenance, err := m.pipeline.Origins.Of(ctx, m.View, profile.Name)
		if err != nil {
			return err
		}
		if provenance != experts.AuthoredInPlace && origin.Format == experts.OriginFormat &&
			!slices.ContainsFunc(units, func(unit skills.Unit) bool { return m.asTaken[unit] != origin.Source }) {
			edit.Origins = append(edit.Origins, origin)
		}
	}
	return nil
}
