package eval

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

// Results are the tests that have been run in one home. They follow an expert through its renames.
type Results struct {
	Library *gitops.Library
	Store   *state.Store
}

// Results returns those of e's home.
func (e *Evaluator) Results() Results { return Results{e.Library, e.Pipeline.Store} }

// List returns an expert's tests to an owner, oldest first. It leaves out those that ran under a label which may not be shown there.
func (r Results) List(ctx context.Context, caller turn.Caller, expert skills.Ref) ([]state.TestResult, error) {
	if err := caller.Authorize(); err != nil {
		return nil, err
	}
	if _, err := experts.Visible(ctx, r.Library, caller, expert); err != nil {
		return nil, err
	}
	names, err := experts.NamesOf(ctx, r.Library, expert.Name)
	if err != nil {
		return nil, err
	}
	results, err := r.byExpert(ctx, caller, func(then skills.Name) bool { return slices.Contains(names, then) })
	return results[expert], err
}

// Report returns the questions and answers of one of the tests that List gives.
func (r Results) Report(ctx context.Context, caller turn.Caller, expert skills.Ref, id string) (none turn.TestReport, _ error) {
	results, err := r.List(ctx, caller, expert)
	if err != nil {
		return none, err
	}
	if !slices.ContainsFunc(results, func(result state.TestResult) bool { return result.ID == id && result.HasReport }) {
		return none, refusal.New(refusal.NotFound, "The answers of that test of %s are not kept. Choose a later one.", expert)
	}
	report, err := r.Store.TestResults().Report(ctx, id)
	report.Target = expert
	return report, err
}

// ByExpert is List for every expert that has been tested, and has not been retired.
func (r Results) ByExpert(ctx context.Context, caller turn.Caller) (map[skills.Ref][]state.TestResult, error) {
	return r.byExpert(ctx, caller, func(skills.Name) bool { return true })
}

// byExpert looks only at the results that were stored under a wanted name.
func (r Results) byExpert(
	ctx context.Context, caller turn.Caller, wanted func(skills.Name) bool,
) (map[skills.Ref][]state.TestResult, error) {
	if err := caller.Authorize(); err != nil {
		return nil, err
	}
	present, err := experts.PresentNames(ctx, r.Library)
	if err != nil {
		return nil, err
	}
	now, err := experts.ViewAt(ctx, r.Library, skills.Local, "")
	if err != nil {
		return nil, err
	}
	all, err := r.Store.TestResults().All(ctx)
	results := map[skills.Ref][]state.TestResult{}
	for _, result := range all {
		if !wanted(result.Expert.Name) {
			continue
		}
		ref, retired := present(turn.Version{Expert: result.Expert, Revision: result.Revision}, result.Time)
		labels := result.Labels
		if ref.Namespace == skills.Local && !caller.SeesAll() {
			labels = labels.With(now.Labels(experts.UnitsOf(now.View, ref.Name)...))
		}
		if result.Expert = ref; !retired && caller.MaySee(labels) == nil {
			results[ref] = append(results[ref], result)
		}
	}
	return results, err
}

// keep stores the report of a test of these versions.
func (r Results) keep(ctx context.Context, report turn.TestReport, versions ...*gitops.Snapshot) error {
	result := state.TestResult{
		ID: uuid.NewString(), Expert: report.Target, Revision: report.Revision, Time: report.Time, Model: report.Model,
		Raced: report.Raced, Unpublished: report.Raced || report.Revision == "", Complete: report.Complete() && report.LeftOut == 0,
		Runs: report.Runs, Usage: report.Usage, NeverPassed: report.NeverPassed, Cases: map[turn.CaseStatus]int{},
	}
	for _, version := range versions {
		result.Labels = result.Labels.With(version.Labels)
	}
	for _, c := range report.Cases {
		result.Cases[c.Status]++
	}
	_, result.PassRate = report.PassRates()
	return r.Store.TestResults().Add(ctx, result, abridged(report))
}

// notKept warns that a result, which cost many runs and so is still reported, could not be stored.
const notKept skills.WarningCode = "result_not_kept"

// withUnkept adds that warning to a report, unless err is nil.
func withUnkept(report turn.TestReport, err error) turn.TestReport {
	if err != nil {
		report.Warnings = append(report.Warnings, skills.Warning{Code: notKept, Message: "this result was not stored whole: " + err.Error()})
	}
	return report
}

// keptText is about how many characters of prompts, answers and evidence a stored report has in all.
const keptText = 500_000

// abridged returns a copy of a report in which each text has an equal share of keptText at most.
func abridged(report turn.TestReport) turn.TestReport {
	const textsPerRun, least = 3, 100
	room := max(least, keptText/(textsPerRun*report.Runs+len(report.Cases)+1))
	shorten := func(runs turn.CaseRuns) turn.CaseRuns {
		runs = slices.Clone(runs)
		for i := range runs {
			run := &runs[i]
			run.Answer, run.Evidence, run.Reason = clipTo(run.Answer, room), clipTo(run.Evidence, room), clipTo(run.Reason, room)
			if len(run.Tools) > 0 {
				run.Tools = strings.Split(clipTo(strings.Join(run.Tools, "\n"), room), "\n")
			}
		}
		return runs
	}
	report.Cases, report.Diff = slices.Clone(report.Cases), clip(report.Diff)
	for i := range report.Cases {
		c := &report.Cases[i]
		c.Prompt, c.Runs, c.Baseline = clipTo(c.Prompt, room), shorten(c.Runs), shorten(c.Baseline)
	}
	return report
}
