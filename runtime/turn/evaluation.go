package turn

import (
	"time"

	"amux/skills"
)

// A Plan asks the owner to allow runs that may have effects, or are many. An agent proposes one, or a host command does.
type Plan struct {
	// Preview is the change that an agent would test. A command's has only an ID and a Target,
	// since what it would run is published, or has been shown already.
	Preview Preview
	Command string   // such as /test; empty for an agent's plan
	Cases   []string // an agent's prompts, or the ids of saved cases
	Runs    int      // the most that it may take, of all versions together
	Conditions

	Impact      string // in the agent's words
	Message     string // what a command asks, if that is no saved case
	Unpublished bool   // a command would run a version that is not published

	// FirstRuns are those that a test begins with, and FirstTokens about what they take, or zero if that is not known.
	FirstRuns, FirstTokens int
	// Harmless says that the runs can have no effects, so the owner is asked only because they are many.
	Harmless bool
}

// Conditions say how the runs of a Plan would be made.
type Conditions struct {
	Agent, Model string
	Worker       string            // empty: this machine
	Given        skills.Permission // what the versions of an agent's plan are launched with
	Permission   skills.Permission // what their agents can really do
}

// Trying names the expert whose answer follows, when one message is put to several.
type Trying struct{ Expert skills.Ref }

func (Trying) post() {}

// Progress says how many of a comparison's pairs have been decided.
type Progress struct{ Done, Pairs int }

// A Status says what has become of a Task.
type Status string

// The statuses.
const (
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	TimedOut  Status = "timed_out"
	Cancelled Status = "cancelled"
	Unknown   Status = "unknown" // its process or its worker was lost, so it may have done anything
)

// A Verdict is the result of a comparison, or of one pair in it.
type Verdict string

// The verdicts.
const (
	CandidateBetter Verdict = "candidate_better"
	BaselineBetter  Verdict = "baseline_better"
	Tie             Verdict = "tie"
	Inconclusive    Verdict = "inconclusive" // a run or a judge failed
	Incomparable    Verdict = "incomparable" // the versions share no model, so nothing ran

	// What a commit records of a lead that is not significant.
	CandidateLeadCouldBeChance Verdict = "candidate_lead_could_be_chance"
	BaselineLeadCouldBeChance  Verdict = "baseline_lead_could_be_chance"
)

// A Score counts pairs, from the candidate's side.
type Score struct {
	Wins   int `json:"wins"`
	Ties   int `json:"ties"`
	Losses int `json:"losses"`
}

// Add counts the verdict of one pair. It reports false, and counts nothing, if the pair was not decided.
func (s *Score) Add(verdict Verdict) (counted bool) {
	switch verdict {
	case CandidateBetter:
		s.Wins++
	case Tie:
		s.Ties++
	case BaselineBetter:
		s.Losses++
	default:
		return false
	}
	return true
}

// A Report is a finished comparison.
type Report struct {
	Score

	Target       skills.Ref
	NotRun       []skills.Ref // the other experts that the change alters
	Verdict      Verdict
	Reason       string // why it is Inconclusive or Incomparable
	Agent, Model string
	Took         time.Duration
	Pairs        []Pair
	// Significant says that one version leads by more than chance explains.
	Significant bool
}

// Recorded is the verdict for a commit, which is read without the counts, and so names no winner that chance could explain.
func (r Report) Recorded() Verdict {
	switch {
	case !r.Significant && r.Verdict == CandidateBetter:
		return CandidateLeadCouldBeChance
	case !r.Significant && r.Verdict == BaselineBetter:
		return BaselineLeadCouldBeChance
	}
	return r.Verdict
}

// A Pair is one run of each version on one case.
type Pair struct {
	Case, Repeat        int // both count from 1
	Prompt              string
	Baseline, Candidate Run
	Verdict             Verdict
	Basis               Basis
	Reason              string // why it is Inconclusive
	Judgements          []Judgement
}

// A Judgement is one judge's whole answer, which calls the versions A and B.
type Judgement struct {
	CandidateIs string `json:"candidate_is"`
	Text        string `json:"text"`
}

// A Basis is what decided a Pair.
type Basis string

// The bases.
const (
	ByChecks Basis = "checks"
	ByJudge  Basis = "judge"
	ByFlip   Basis = "judge_flipped" // the judge's answer depended on the order
	ByEqual  Basis = "equal_answers"
)

// A Run is one version's answer to a case.
type Run struct {
	Status Status
	Reason string // why it did not succeed
	Output string
	Checks []Check
}

// A Check is one deterministic test of an output.
type Check struct {
	Name   string `json:"check"`
	Passed bool   `json:"passed"`
}

func (Plan) post()     {}
func (Progress) post() {}
func (Report) post()   {}
