package turn

import (
	"encoding/json"
	"slices"
	"time"

	"amux/gitops"
	"amux/skills"
)

// TestProgress says how many of a test's cases have ended.
type TestProgress struct{ Done, Cases int }

// A CaseStatus says what became of a saved case.
type CaseStatus string

// The statuses of a case.
const (
	CaseReady   CaseStatus = "ready" // it was only listed
	CaseSkipped CaseStatus = "skipped"
	CaseError   CaseStatus = "error" // a run or its grader did not finish, which is neither a pass nor a failure

	// Of one version.
	CasePassed CaseStatus = "passed"
	CaseFailed CaseStatus = "failed"
	CaseFlaky  CaseStatus = "flaky"

	// Of a race between two.
	CaseRegressed CaseStatus = "regressed"
	CaseFixed     CaseStatus = "fixed"
	CaseUnchanged CaseStatus = "unchanged"
	CaseUnclear   CaseStatus = "unclear"
)

// CaseStatuses lists every status in the order of a report, the worst first.
func CaseStatuses() []CaseStatus {
	return []CaseStatus{
		CaseRegressed, CaseFailed, CaseError, CaseUnclear, CaseFlaky,
		CaseFixed, CaseSkipped, CaseUnchanged, CasePassed, CaseReady,
	}
}

// A TestReport is the result of running an expert's saved tests.
type TestReport struct {
	Target skills.Ref `json:"ref"`
	// Revision is the one that was tested, or the baseline of a race.
	Revision gitops.Revision `json:"revision"`
	Raced    bool            `json:"raced"`
	Runs     int             `json:"runs"` // Tasks of the expert, of every version
	// CutShort says that it was stopped, or reached its limit of runs, before every case was decided.
	CutShort bool             `json:"cut_short"`
	Usage    Tokens           `json:"usage"` // of the graders too
	Cases    []CaseResult     `json:"cases"` // the worst first
	Warnings []skills.Warning `json:"warnings"`
	// BadSuites are the paths of the tested version's suites that cannot be read. The Warnings say why.
	BadSuites []string `json:"bad_suites"`
	// NeverPassed counts the cases that the version under test failed, and passed in no run.
	NeverPassed int `json:"never_passed"`
	// LeftOut counts the cases that could have run, but that --only did not pick.
	LeftOut int `json:"left_out,omitempty"`

	Time  time.Time `json:"time"`            // when it ended
	Agent string    `json:"agent,omitempty"` // empty if nothing ran
	Model string    `json:"model,omitempty"` // empty also if the agent chose it
	// Diff leads from the old version of a race to the new one.
	Diff string `json:"diff,omitempty"`
	// Tree is that of the preview which was raced, if one was.
	Tree gitops.TreeID `json:"-"`
}

// FailInBoth counts the cases of a race that neither version ever passed.
func (r TestReport) FailInBoth() (n int) {
	for _, c := range r.Cases {
		if c.Runs.NeverPassed() && c.Baseline.NeverPassed() {
			n++
		}
	}
	return n
}

// Count returns how many cases have a status.
func (r TestReport) Count(status CaseStatus) (n int) {
	for _, c := range r.Cases {
		if c.Status == status {
			n++
		}
	}
	return n
}

// PassRates returns the share of runs that the old version of a race passed, and that the version under test did.
// Each case weighs the same, since a race repeats those that look broken. A rate is nil if no run was graded.
func (r TestReport) PassRates() (old, tested *float64) {
	rate := func(runsOf func(CaseResult) CaseRuns) *float64 {
		sum, cases := 0.0, 0.0
		for _, c := range r.Cases {
			graded := slices.DeleteFunc(slices.Clone(runsOf(c)), func(run CaseRun) bool { return run.Status == CaseError })
			if len(graded) > 0 {
				sum, cases = sum+float64(graded.Passed())/float64(len(graded)), cases+1
			}
		}
		if cases == 0 {
			return nil
		}
		return new(sum / cases)
	}
	return rate(func(c CaseResult) CaseRuns { return c.Baseline }), rate(func(c CaseResult) CaseRuns { return c.Runs })
}

// AllSkipped reports whether there are cases, and none of them can run.
func (r TestReport) AllSkipped() bool {
	return !r.CutShort && len(r.Cases) > 0 && r.Count(CaseSkipped) == len(r.Cases)
}

// Complete reports whether every suite could be read, and the test ran to its end with no error.
func (r TestReport) Complete() bool {
	return len(r.BadSuites) == 0 && !r.CutShort && !r.AllSkipped() && r.Count(CaseError) == 0
}

// OK reports whether the test is Complete, and no case failed or regressed.
func (r TestReport) OK() bool { return r.Complete() && r.Count(CaseFailed)+r.Count(CaseRegressed) == 0 }

// Tokens are what some runs took. The counts are nil if no agent reported any.
type Tokens struct {
	Input  *int `json:"input_tokens"`
	Output *int `json:"output_tokens"`
	// Partial says that some calls were not reported, so the counts are a lower bound.
	Partial bool `json:"partial,omitempty"`
}

// A CaseResult is one saved case, and its runs. Its tags, and those of a CaseRun, are how it is stored.
type CaseResult struct {
	ID     string     `json:"id"`
	Source string     `json:"source"`
	Prompt string     `json:"prompt"`
	Status CaseStatus `json:"status"`
	Reason string     `json:"reason,omitempty"` // why it was skipped, failed, ended in an error or was left undecided
	// Runs are those of the version under test. If it ran in pairs, Baseline[i] is the partner of Runs[i].
	Runs     CaseRuns `json:"runs"`
	Baseline CaseRuns `json:"baseline,omitempty"`
}

// MarshalJSON gives counts in place of the runs. Those of a race are null outside one.
func (c CaseResult) MarshalJSON() ([]byte, error) {
	var baseline, candidate *int
	if len(c.Baseline) > 0 {
		baseline, candidate = new(c.Baseline.Passed()), new(c.Runs.Passed())
	}
	return json.Marshal(struct {
		ID        string     `json:"id"`
		Source    string     `json:"source"`
		Status    CaseStatus `json:"status"`
		Reason    string     `json:"reason"`
		Runs      int        `json:"runs"`
		Passed    int        `json:"passed"`
		Baseline  *int       `json:"baseline_passed"`
		Candidate *int       `json:"candidate_passed"`
	}{c.ID, c.Source, c.Status, c.Reason, len(c.Runs), c.Runs.Passed(), baseline, candidate})
}

// A CaseRun is one answer to a case, and how it was graded.
type CaseRun struct {
	Status CaseStatus `json:"status"`           // CasePassed, CaseFailed or CaseError
	Reason string     `json:"reason,omitempty"` // why it did not pass
	Lacks  Lacks      `json:"lacks,omitempty"`  // what it went without, which makes it an error
	Answer string     `json:"answer"`
	Tools  []string   `json:"tools,omitempty"` // that the expert called
	Checks []Check    `json:"checks,omitempty"`
	// Evidence is the grader's whole answer. It is empty if the exact checks decided.
	Evidence string `json:"evidence,omitempty"`
}

// CaseRuns are one version's runs of one case.
type CaseRuns []CaseRun

// Passed returns how many passed.
func (runs CaseRuns) Passed() (n int) {
	for _, r := range runs {
		if r.Status == CasePassed {
			n++
		}
	}
	return n
}

// NeverPassed reports whether a run failed, and none passed. An error is neither.
func (runs CaseRuns) NeverPassed() bool { return runs.Passed() == 0 && runs.First(CaseFailed) != nil }

// First returns the first run that has a status, or nil.
func (runs CaseRuns) First(status CaseStatus) *CaseRun {
	if at := slices.IndexFunc(runs, func(r CaseRun) bool { return r.Status == status }); at >= 0 {
		return &runs[at]
	}
	return nil
}

func (TestProgress) post() {}
func (TestReport) post()   {}
