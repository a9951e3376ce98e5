package gitops

import (
	"context"
	"slices"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
)

// A Preview is a Change that keeps the Contract, exactly as it would be published.
type Preview struct {
	// After can be read and run like any View, but it is only in memory.
	Before, After *View
	// Paths are the files that differ, and Units those that hold them.
	Paths    []string
	Units    []skills.Unit
	Diff     string // git's own
	Stat     Stat
	Warnings []skills.Warning
}

// A Stat is the size of a diff.
type Stat struct {
	Files   int
	Added   int // lines
	Removed int // lines
}

// Preview makes a Change with git and throws the result away. It writes
// nothing to origin.git.
func (l *Library) Preview(ctx context.Context, change Change) (*Preview, error) {
	preview, o, err := l.check(ctx, change)
	if err != nil {
		return nil, err
	}
	err = l.home.withScratchRepo(ctx, func(repo *scratchRepo) error {
		if err := repo.replay(ctx, change.Base, o); err != nil || change.SkipDiff {
			return err
		}
		diff, err := repo.diff(ctx, o)
		preview.Diff, preview.Stat.Files = diff.Text, len(diff.Lines)
		for _, lines := range diff.Lines {
			preview.Stat.Added += lines.Added
			preview.Stat.Removed += lines.Removed
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if change.RenamedFrom != "" { // its files are new only to the folder, so there is nothing to point out
		return preview, nil
	}
	warnings, err := warn(change.Target, preview, o)
	preview.Warnings = append(warnings, preview.Warnings...)
	return preview, err
}

// check computes the result of a Change, and refuses it unless it keeps the Contract.
func (l *Library) check(ctx context.Context, change Change) (*Preview, *outcome, error) {
	before, err := l.At(ctx, skills.Local, change.Base)
	if err != nil {
		return nil, nil, err
	}
	o, err := change.outcome(before)
	if err != nil {
		return nil, nil, err
	}
	if len(o.fileDeltas()) == 0 && !change.MayBeEmpty {
		return nil, nil, refusal.New(refusal.NoChange,
			"That would change nothing: the files are already as it leaves them. Read them, and send only what should differ.")
	}
	pack, report, err := loadPack(o.files(o.end), before)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range append([]skills.Name{change.Target}, change.Also...) {
		if folder, err := o.files(o.end).Lookup(string(skills.ProfileUnit(name))); err != nil {
			return nil, nil, err
		} else if name != "" && folder == (git.Node{}) {
			return nil, nil, refusal.New(refusal.ForbiddenPath, "A patch may not delete the expert that it changes. Keep %s/. "+
				"To remove the expert, the owner sends /retire %s.", skills.ProfileUnit(name), name.Local())
		}
	}
	hidden, err := o.hiddenControls()
	if err != nil {
		return nil, nil, err
	}
	if findings := slices.Concat(report.Findings, hidden); len(findings) > 0 {
		return nil, nil, violation(findings,
			"The result would break the Contract, so nothing was changed. Mend every finding, and try again.")
	}

	preview := &Preview{Before: before, After: newView("", o.files(o.end), pack), Warnings: report.Warnings}
	for _, delta := range o.fileDeltas() {
		preview.Paths = append(preview.Paths, delta.Path)
		if unit, ok := skills.UnitOf(delta.Path); ok { // a Merge may also change other files, such as a README
			preview.Units = append(preview.Units, unit)
		}
	}
	preview.Units, preview.Stat.Files = slices.Compact(preview.Units), len(preview.Paths)
	return preview, o, nil
}

// Compose returns the one patch that does what change.Patch does and then what amendment does,
// and a warning for each repair that amendment needed. The result is checked when it is previewed.
func (l *Library) Compose(ctx context.Context, change Change, amendment string) (string, []skills.Warning, error) {
	base, err := l.At(ctx, skills.Local, change.Base)
	if err != nil {
		return "", nil, err
	}
	first, err := change.outcome(base)
	if refusal.Is(err, refusal.BadPatch) {
		return "", nil, refusal.Reword(err,
			"The preview that this amends no longer applies to the library. Read the expert again, and send the whole change.")
	} else if err != nil {
		return "", nil, err
	}
	second, err := Change{Target: change.Target, Also: change.Also, Patch: amendment, Visit: change.Visit,
		CheckPath: change.CheckPath}.outcome(newView("", first.files(first.end), nil))
	if err != nil {
		return "", nil, err
	} else if len(second.deltas) == 0 {
		return "", nil, refusal.New(refusal.NoChange,
			"That would change nothing: the preview that it amends is already as it leaves it. Send only what should differ.")
	}
	start, err := Change{Remove: change.Remove, Put: change.Put}.outcome(base)
	if err != nil {
		return "", nil, err
	}
	var repairs warnings
	repairs.ofRepairs(second)
	whole, err := l.Differ().trees(ctx, start.files(start.end), second.files(second.end), slices.Concat(first.units, second.units))
	return whole, repairs, err
}
