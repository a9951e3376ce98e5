package change

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/suite"
)

// What a preview says of its expert's saved tests.
const (
	Untested      skills.WarningCode = "untested"
	Regression    skills.WarningCode = "regression"
	TestsWeakened skills.WarningCode = "tests_weakened"
)

// testsTrailer holds the counts of the race that a commit's change ran.
const testsTrailer = "Amux-Tests"

// testWarnings says what a change does to saved tests, and how it has fared in them.
func (p *Pipeline) testWarnings(ctx context.Context, edit Edit, result *gitops.Preview) ([]skills.Warning, error) {
	if len(result.Paths) == 0 {
		return nil, nil
	}
	changed := experts.Also(edit.changed(result))
	own := slices.Concat(changed.Units(result.Before), changed.Units(result.After))
	others := slices.DeleteFunc(slices.Clone(result.Units), func(u skills.Unit) bool { return slices.Contains(own, u) })
	var warnings []skills.Warning
	for _, target := range changed {
		more, err := p.testWarningsOf(ctx, edit, result, target, others)
		if err != nil {
			return nil, err
		}
		// Experts that share a Skill share its tests.
		warnings = append(warnings, slices.DeleteFunc(more, func(w skills.Warning) bool { return slices.Contains(warnings, w) })...)
	}
	return warnings, nil
}

// testWarningsOf is testWarnings for one expert, and for the changed Units that belong to none of the edit's.
func (p *Pipeline) testWarningsOf(
	ctx context.Context, edit Edit, result *gitops.Preview, target skills.Ref, others []skills.Unit,
) ([]skills.Warning, error) {
	had, has := experts.UnitsOf(result.Before, target.Name), experts.UnitsOf(result.After, target.Name)
	before, after := suite.Read(result.Before.FS, had...), suite.Read(result.After.FS, has...)
	othersBefore, othersAfter := suite.Read(result.Before.FS, others...), suite.Read(result.After.FS, others...)
	_, weakened := suite.Compare(slices.Concat(before.Cases, othersBefore.Cases), slices.Concat(after.Cases, othersAfter.Cases))
	warnings := slices.Concat(Weakened(weakened), after.Warnings, othersAfter.Warnings)
	if edit.rules.untested != nil {
		return append(edit.rules.untested(result), warnings...), nil
	}

	both, _ := suite.Compare(before.Cases, after.Cases)
	ready := len(suite.Ready(both))
	if onlyRenames := edit.Operation == turn.Rename && edit.Change.Patch == ""; ready == 0 || len(has) == 0 || onlyRenames {
		return warnings, nil
	}
	race, err := p.Store.Races().Of(ctx, consent.Change{Target: target, Base: result.Before.Revision, Tree: result.After.Tree})
	if !race.Complete {
		message := fmt.Sprintf("the saved tests of %s (%d) have not all been run on this change; /test runs them", target, ready)
		if edit.refuseRace(result) != nil {
			message = fmt.Sprintf("the saved tests of %s (%d) have not been run on this change; "+
				"once it is published, /test %[1]s runs them", target, ready)
		}
		warnings = slices.Insert(warnings, 0, skills.Warning{Code: Untested, Message: message})
	}
	if len(race.Regressed) > 0 {
		message := "this change breaks saved tests"
		if len(edit.Also) > 0 {
			message += " of " + target.String()
		}
		warnings = slices.Insert(warnings, 0, skills.Warning{Code: Regression, Message: message + ": " + some(race.Regressed)})
	}
	return warnings, err
}

// Raceable refuses a proposal that does not have both an old and a new version of one expert.
func (p *Proposal) Raceable() error { return p.refuseRace(p.Result) }

func (e Edit) refuseRace(result *gitops.Preview) error {
	switch unit := skills.ProfileUnit(e.Target.Name); {
	case e.Target.IsZero():
		return refusal.New(refusal.InvalidRequest,
			"That preview is of the whole library, and amux runs only the preview of one expert. "+
				"Publish it and send /test REF, or first run `amux test REF --from DIR` on a clone.")
	case !exists(result.After, unit):
		return refusal.New(refusal.InvalidRequest,
			"That preview retires %s, so it has nothing to run. To test the expert as it is, send /test %[1]s.", e.Target)
	case e.Operation != turn.Create && !exists(result.Before, unit):
		return refusal.New(refusal.InvalidRequest, "The library has no %s yet to compare that preview with. "+
			"Publish it, and then send /test %[1]s or /use %[1]s.", e.Target)
	}
	return nil
}

// Weakened returns a warning for each suite that holds some of the cases.
func Weakened(cases []suite.Case) (warnings []skills.Warning) {
	var ids []string
	for i, c := range cases {
		if ids = append(ids, c.ID); i == len(cases)-1 || cases[i+1].Source != c.Source {
			warnings = append(warnings, skills.Warning{Code: TestsWeakened, Path: c.Source,
				Message: "this change removes or alters saved tests: " + some(ids)})
			ids = nil
		}
	}
	return warnings
}

// some names the first few ids.
func some(ids []string) string {
	const named = 10
	var names []string
	for _, id := range ids[:min(named, len(ids))] {
		names = append(names, fmt.Sprintf("%.60q", id))
	}
	if len(ids) > named {
		names = append(names, fmt.Sprintf("and %d more", len(ids)-named))
	}
	return strings.Join(names, ", ")
}

// RecordRace stores how a proposal fared in its saved tests, for its later previews and its
// commit. A race that did not decide every case cannot erase a regression, and one of some cases
// replaces a whole one only to add a regression.
func (p *Pipeline) RecordRace(ctx context.Context, change consent.Change, report turn.TestReport) error {
	race := state.Race{Complete: report.Complete() && report.LeftOut == 0}
	var counts []string
	for _, status := range turn.CaseStatuses() {
		if n := report.Count(status); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, status))
		}
	}
	if n := len(report.BadSuites); n > 0 {
		counts = slices.Insert(counts, 0, fmt.Sprintf("%d %s", n, suite.BadSuite))
	}
	if report.LeftOut > 0 {
		counts = append(counts, fmt.Sprintf("%d not run", report.LeftOut))
	}
	race.Counts = strings.Join(counts, ", ")
	for _, c := range report.Cases {
		if c.Status == turn.CaseRegressed {
			race.Regressed = append(race.Regressed, c.ID)
		}
	}
	earlier, err := p.Store.Races().Of(ctx, change)
	if err != nil {
		return err
	}
	if !race.Complete && len(earlier.Regressed) > 0 || report.LeftOut > 0 && earlier.Complete && len(race.Regressed) == 0 {
		return nil
	}
	return p.Store.Races().Save(ctx, change, race)
}

// Retested returns a copy of proposal with the warnings that its saved tests earn now.
func (p *Pipeline) Retested(ctx context.Context, proposal *Proposal) (*Proposal, error) {
	fresh, err := p.testWarnings(ctx, proposal.Edit, proposal.Result)
	others := slices.DeleteFunc(slices.Clone(proposal.Preview.Warnings), func(w skills.Warning) bool {
		return slices.Contains([]skills.WarningCode{Untested, Regression, TestsWeakened, suite.BadSuite}, w.Code) ||
			slices.Contains(fresh, w)
	})
	retested := *proposal
	retested.Preview.Warnings = slices.Concat(others, fresh)
	return &retested, err
}
