package turn

import "slices"

// An ImproveOutcome says how an attempt to improve an expert ended.
type ImproveOutcome string

// The outcomes. Only Improved is followed by a preview.
const (
	Improved     ImproveOutcome = "improved"
	NoGain       ImproveOutcome = "no_gain"
	NothingFails ImproveOutcome = "nothing_fails"
	TooFewCases  ImproveOutcome = "too_few_cases" // no result on them could be told from chance
	OutOfBudget  ImproveOutcome = "out_of_budget"
	// ImproveError says that a suite cannot be read, that no case can run, or that a run lacked a server or a secret.
	ImproveError ImproveOutcome = "error"
)

// An Improvement is the result of an attempt to improve an expert on its saved tests. If HeldOut
// is set, its cases compare the best edit with the published version. Otherwise they are the latter's.
type Improvement struct {
	TestReport // its Diff, with Improved, is the edit against Revision

	Outcome ImproveOutcome `json:"outcome"`
	// Failing counts the cases that the published version failed at least once.
	Failing int `json:"failing"`
	// Lacked, with ImproveError, is what a run went without.
	Lacked Lacks `json:"lacked,omitempty"`
	// RunsNeeded, with OutOfBudget, is a limit below which it cannot finish.
	RunsNeeded int          `json:"runs_needed,omitempty"`
	Rounds     []Round      `json:"rounds"`
	HeldOut    *HeldOutTest `json:"held_out"`
}

// OK reports whether the outcome is an answer: a gain, or the lack of one with nothing cut short or in error.
func (i Improvement) OK() bool {
	broken := i.Count(CaseError) > 0 || slices.ContainsFunc(i.Rounds, func(r Round) bool { return r.Status == RoundError })
	return i.Outcome == Improved || i.Outcome != OutOfBudget && i.Outcome != ImproveError && !broken
}

// A Round is one edit, and how it did on the training cases.
type Round struct {
	Status RoundStatus `json:"status"`
	Reason string      `json:"reason,omitempty"` // with RoundError
	Runs   int         `json:"runs"`
	Passed int         `json:"passed"`
	ToBeat int         `json:"to_beat"` // what the best version so far had passed
}

// A RoundStatus says what became of a Round's edit.
type RoundStatus string

// The statuses of a Round.
const (
	RoundKept     RoundStatus = "kept"
	RoundRejected RoundStatus = "rejected"
	RoundNoEdit   RoundStatus = "no_edit"
	RoundError    RoundStatus = "error" // the improver or a run did not finish
)

// A HeldOutTest is the one test of the best edit, on cases that no improver saw. It counts pairs, from the edit's side.
type HeldOutTest struct {
	Cases []CaseKey `json:"cases"`
	Score
	Errors int `json:"errors"`
	// P is the chance that a useless edit does as well, even if each pair in error would have been lost.
	P           float64 `json:"p"`
	Significant bool    `json:"significant"`
}

// A CaseKey names a saved case.
type CaseKey struct {
	ID     string `json:"id"`
	Source string `json:"source"`
}

// ImproveProgress says what an attempt to improve an expert is doing.
type ImproveProgress struct {
	TestProgress // zero while an edit is being written

	Stage ImproveStage
	Round int // with Writing and Training
}

// An ImproveStage is one step of an attempt to improve an expert.
type ImproveStage int

// The stages.
const (
	Measuring      ImproveStage = iota // the published version runs every case
	Writing                            // an improver writes an edit
	Training                           // that edit runs the training cases
	TestingHeldOut                     // the best edit runs the held-out cases
	Racing                             // it races the passing cases that it lost
)

func (Improvement) post()     {}
func (ImproveProgress) post() {}
