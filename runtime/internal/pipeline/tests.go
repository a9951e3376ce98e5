package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"amux/gitops"
	"amux/runtime/consent"
	"amux/runtime/internal/access"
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

// TestsTrailer holds the counts of the race that a commit's change ran.
const TestsTrailer = "Amux-Tests"

// testWarnings says what a change does to saved tests, and how it has fared in them.
func (p *Pipeline) testWarnings(ctx context.Context, target skills.Ref, result *gitops.Preview) ([]skills.Warning, error) {
	if len(result.Paths) == 0 {
		return nil, nil
	}
	had, has := access.UnitsOf(result.Before, target.Name), access.UnitsOf(result.After, target.Name)
	others := slices.DeleteFunc(slices.Clone(result.Units), func(u skills.Unit) bool { return slices.Contains(had, u) || slices.Contains(has, u) })
	before, after := suite.Read(result.Before.FS, had...), suite.Read(result.After.FS, has...)
	othersBefore, othersAfter := suite.Read(result.Before.FS, others...), suite.Read(result.After.FS, others...)
	_, weakened := suite.Compare(slices.Concat(before.Cases, othersBefore.Cases), slices.Concat(after.Cases, othersAfter.Cases))
	warnings := slices.Concat(Weakened(weakened), after.Warnings, othersAfter.Warnings)

	both, _ := suite.Compare(before.Cases, after.Cases)
	ready := len(suite.Ready(both))
	if ready == 0 || len(has) == 0 {
		return warnings, nil
	}
	race, err := p.Store.Races().Of(ctx, consent.Change{Target: target, Base: result.Before.Revision, Tree: result.After.Tree})
	if !race.Complete {
		message := fmt.Sprintf("the saved tests of %s (%d) have not all been run on this change; /test runs them", target, ready)
		warnings = slices.Insert(warnings, 0, skills.Warning{Code: Untested, Message: message})
	}
	if len(race.Regressed) > 0 {
		warnings = slices.Insert(warnings, 0, skills.Warning{Code: Regression, Message: "this change breaks saved tests: " + some(race.Regressed)})
	}
	return warnings, err
}

// Weakened returns a warning for each suite that holds some of the cases.
func Weakened(cases []suite.Case) (warnings []skills.Warning) {
	var ids []string
	for i, c := range cases {
		if ids = append(ids, c.ID); i == len(cases)-1 || cases[i+1].Source != c.Source {
			warnings = append(warnings, skills.Warning{Code: TestsWeakened, Path: c.Source, Message: "this change removes or alters saved tests: " + some(ids)})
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
// commit. A race that did not decide every case cannot erase a regression.
func (p *Pipeline) RecordRace(ctx context.Context, change consent.Change, report turn.TestReport) error {
	race := state.Race{Complete: !report.CutShort && report.Count(turn.CaseError) == 0}
	var counts []string
	for _, status := range turn.CaseStatuses() {
		if n := report.Count(status); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, status))
		}
	}
	race.Counts = strings.Join(counts, ", ")
	for _, c := range report.Cases {
		if c.Status == turn.CaseRegressed {
			race.Regressed = append(race.Regressed, c.ID)
		}
	}
	earlier, err := p.Store.Races().Of(ctx, change)
	if err != nil || !race.Complete && len(earlier.Regressed) > 0 {
		return err
	}
	return p.Store.Races().Save(ctx, change, race)
}

// Retested returns a copy of proposal with the warnings that its saved tests earn now.
func (p *Pipeline) Retested(ctx context.Context, proposal *Proposal) (*Proposal, error) {
	fresh, err := p.testWarnings(ctx, proposal.Target, proposal.Result)
	others := slices.DeleteFunc(slices.Clone(proposal.Preview.Warnings), func(w skills.Warning) bool {
		return slices.Contains([]skills.WarningCode{Untested, Regression, TestsWeakened, suite.BadSuite}, w.Code)
	})
	retested := *proposal
	retested.Preview.Warnings = slices.Concat(others, fresh)
	return &retested, err
}
