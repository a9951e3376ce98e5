package page

import (
	"slices"
	"strings"

	"amux/bridge"
	"amux/runtime/turn"
)

// Results are a test's report, as a grid with a row for each case and a column for each version.
type Results struct {
	turn.TestReport

	Title   string
	Summary []string
	// Grid has the rows that failed first. Failures counts those.
	Grid     List[Row]
	Failures int
	// Old and New are the pass rates of the versions.
	Old, New *float64
}

// Lead is the Summary as one text.
func (r Results) Lead() string { return strings.Join(r.Summary, "\n") }

// A Row is one case.
type Row struct {
	turn.CaseResult

	HeldOut, Failed bool
	// Cells has the old version's runs, if there is an old version, and then those of the version under test.
	Cells []Cell
}

// A Cell is one version's runs of one case.
type Cell struct {
	Runs turn.CaseRuns
	// Shown is the index of the run whose answer is unfolded.
	Shown int
	// Label names the version, where there are two.
	Label string
}

// Status sums up the runs.
func (c Cell) Status() turn.CaseStatus {
	switch passed := c.Runs.Passed(); {
	case passed == len(c.Runs):
		return turn.CasePassed
	case passed > 0:
		return turn.CaseFlaky
	case c.Runs.NeverPassed():
		return turn.CaseFailed
	}
	return turn.CaseError
}

// ResultsOf returns the Results of a turn.TestReport or a turn.Improvement, and reports whether post is one.
func ResultsOf(l bridge.Language, post any) (_ Results, ok bool) {
	var r Results
	var summary string
	var heldOut []turn.CaseKey
	switch post := post.(type) {
	case turn.TestReport:
		r = Results{TestReport: post, Title: l.Pick("Saved tests of %s", "%s 已保存的测试", post.Target)}
		summary, _, _ = strings.Cut(l.TestReport(post), "\n\n")
	case turn.Improvement:
		r = Results{TestReport: post.TestReport, Title: l.Pick("Improving %s", "改进 %s", post.Target)}
		if summary = l.ImprovementSummary(post); post.HeldOut != nil {
			heldOut = post.HeldOut.Cases
		}
	default:
		return r, false
	}
	r.Summary = strings.Split(strings.TrimSpace(summary), "\n")
	r.Old, r.New = r.PassRates()
	paired := slices.ContainsFunc(r.Cases, func(c turn.CaseResult) bool { return len(c.Baseline) > 0 })
	var failed, others []Row
	for _, c := range r.Cases {
		shown := mostTelling(c)
		row := Row{
			CaseResult: c, HeldOut: slices.Contains(heldOut, turn.CaseKey{ID: c.ID, Source: c.Source}),
			Failed: c.Runs.Passed() < len(c.Runs) || c.Status == turn.CaseError, Cells: []Cell{{Runs: c.Runs, Shown: shown}},
		}
		if paired {
			row.Cells = []Cell{{c.Baseline, shown, l.Pick("Old", "旧版本")}, {c.Runs, shown, l.Pick("New", "新版本")}}
		}
		if row.Failed {
			failed = append(failed, row)
		} else {
			others = append(others, row)
		}
	}
	r.Raced, r.Failures, r.Grid = paired, len(failed), List[Row]{Rows: append(failed, others...), Total: len(r.Cases)}
	return r, true
}

// mostTelling returns the first run in which the versions differ, or else the first that did not pass, or else the first.
func mostTelling(c turn.CaseResult) int {
	for i := range min(len(c.Baseline), len(c.Runs)) {
		if c.Baseline[i].Status != c.Runs[i].Status {
			return i
		}
	}
	return max(0, slices.IndexFunc(c.Runs, func(run turn.CaseRun) bool { return run.Status != turn.CasePassed }))
}

// Regressions returns r with only the first few cases that regressed, as a review shows them above the diff.
func (r Results) Regressions() Results {
	const few = 3
	r.Grid.Rows = slices.DeleteFunc(slices.Clone(r.Grid.Rows), func(row Row) bool { return row.Status != turn.CaseRegressed })
	r.Grid.Rows = r.Grid.Rows[:min(few, len(r.Grid.Rows))]
	return r
}

// Report returns the Results of a test or of an attempt to improve, as a page that stands alone.
func Report[Post turn.TestReport | turn.Improvement](post Post) ([]byte, error) {
	results, _ := ResultsOf(bridge.English, post)
	return Alone(bridge.English, results.Title, "results", results)
}
