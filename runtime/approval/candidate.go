package approval

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/consent"
	"amux/runtime/turn"
	"amux/skills"
)

// A Candidate is a previewed tree that its Session's owner can run. It is only
// in memory, so it is in no listing and no repository.
type Candidate struct {
	// Changed has the candidate's hidden ref. Baseline is what it is compared
	// with: the target as it is, a fork's source, or the template.
	Baseline, Changed *gitops.Snapshot
	Change            consent.Change
	// Others are the experts that the change alters besides.
	Others []skills.Ref
	// Plan is nil unless the owner has confirmed one.
	Plan *ConfirmedPlan

	receipt  turn.PreviewID
	expires  time.Time
	compared atomic.Bool
}

// Claim reports true the first time that it is called: a candidate is compared only once.
func (c *Candidate) Claim() bool { return !c.compared.Swap(true) }

// Candidate returns the candidate of the caller's Session, if it has one and the caller holds the grant.
// A member's text may not spend what the owner allowed.
func (ss *Sessions) Candidate(caller turn.Caller) *Candidate {
	s, err := ss.Find(caller.Session)
	if err != nil || caller.Authorize() != nil || caller.MembersText {
		return nil
	}
	return s.liveCandidate(time.Now())
}

// Conclude ends a candidate whose comparison is over. If there is a verdict, it is
// stored, and goes into the commit should this very change be published.
func (ss *Sessions) Conclude(ctx context.Context, id turn.SessionID, compared *Candidate, verdict turn.Verdict) error {
	if s, err := ss.Find(id); err == nil {
		s.dropCandidate(func(c *Candidate) bool { return c == compared })
	}
	if verdict == "" {
		return nil
	}
	return ss.pipeline.Store.Verdicts().Save(ctx, compared.Change, verdict)
}

// EndCandidate ends the candidate of a receipt, and reports whether it had one. The receipt stays valid.
func (c *Call) EndCandidate(token string) (bool, error) {
	signed, err := c.receipts.verify(token)
	if err != nil {
		return false, err
	}
	live := c.session.liveCandidate(time.Now())
	return c.session.dropCandidate(func(other *Candidate) bool { return other == live && other.receipt == signed.ID() }), nil
}

// liveCandidate returns the Session's candidate, and drops it instead if it has expired.
func (s *Session) liveCandidate(now time.Time) *Candidate {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.candidate != nil && now.After(s.candidate.expires) {
		s.candidate = nil
	}
	return s.candidate
}

func (s *Session) setCandidate(c *Candidate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.candidate = c
}

// dropCandidate ends the candidate if it matches, and reports whether it did.
func (s *Session) dropCandidate(matches func(*Candidate) bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.candidate == nil || !matches(s.candidate) {
		return false
	}
	s.candidate = nil
	return true
}

// endEvaluation ends the candidate and the waiting plan, if their change matches.
func (s *Session) endEvaluation(ctx context.Context, matches func(consent.Change) bool) error {
	s.dropCandidate(func(c *Candidate) bool { return matches(c.Change) })
	if plan := s.State().Plan; !plan.Waiting() || !matches(plan.Change) {
		return nil
	}
	return s.save(ctx, func(state *consent.State) { state.Plan = consent.Plan{} })
}

// MaxCases is the most cases that a plan or a comparison has.
const MaxCases = 3

// maxPlan keeps a plan short enough to be read, in bytes.
const maxPlan = 256 << 10

// A TestPlan is an agent's part of a turn.Plan: what it would run, and what that could touch.
type TestPlan struct {
	Cases  []string `json:"cases"`
	Impact string   `json:"impact"`
}

// IsZero reports whether no plan was given.
func (p TestPlan) IsZero() bool { return len(p.Cases) == 0 && p.Impact == "" }

// CheckPlan refuses a plan that is incomplete or too long. No plan at all is fine.
func CheckPlan(p TestPlan) error {
	blank := func(text string) bool { return strings.TrimSpace(text) == "" }
	switch {
	case p.IsZero():
		return nil
	case len(p.Cases) == 0 || len(p.Cases) > MaxCases || slices.ContainsFunc(p.Cases, blank) || blank(p.Impact):
		return refusal.New(refusal.InvalidRequest,
			"A test_plan needs 1 to %d prompts in cases, and an impact that says what the runs could touch.", MaxCases)
	case len(strings.Join(p.Cases, ""))+len(p.Impact) > maxPlan:
		return refusal.New(refusal.TooLarge,
			"The owner has to read a test_plan, so it holds %d KiB at most. Shorten the cases.", maxPlan>>10)
	}
	return nil
}

// A ConfirmedPlan allows each version one run of each case, under its Conditions.
type ConfirmedPlan struct {
	turn.Conditions

	mu   sync.Mutex
	left map[*gitops.Snapshot][]string
}

// Spend uses up a run of each prompt for each version, or none of them.
func (p *ConfirmedPlan) Spend(prompts []string, versions ...*gitops.Snapshot) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	left := make([][]string, len(versions))
	for i, version := range versions {
		left[i] = slices.Clone(p.left[version])
		for _, prompt := range prompts {
			at := slices.Index(left[i], prompt)
			if at < 0 {
				return refusal.New(refusal.NotInPlan, "The owner confirmed one run of each case of the plan, "+
					"and this is not among those left. Copy the plan's prompts exactly.")
			}
			left[i] = slices.Delete(left[i], at, at+1)
		}
	}
	for i, version := range versions {
		p.left[version] = left[i]
	}
	return nil
}

// An Evaluation is what the Session's agent proposes to run.
type Evaluation struct {
	Proposal          *change.Proposal
	Baseline, Changed *gitops.Snapshot
	Conditions        turn.Conditions
	// Effects says that running either version may have effects, so the owner must confirm a plan.
	Effects bool
	Plan    TestPlan
	TTL     time.Duration // of the candidate
}

// MayEvaluate refuses unless the owner has asked to evaluate p, and that request has not had its one candidate.
func (c *Call) MayEvaluate(p *change.Proposal) error {
	waiting := c.session.State().Plan
	planWaits := waiting.Command == "" && waiting.Change == p.Record().Change()
	if c.turn.soFar().candidateMade || !c.turn.binding.Evaluate && !planWaits {
		return refusal.New(refusal.EvaluationNotRequested,
			"The owner has not asked to evaluate this change, or that request has had its one candidate. "+
				"Preview without prepare_evaluation. The owner can ask with \"evaluate the change\" or \"评估一下改动\".")
	}
	return nil
}

// MakeCandidate makes e the Session's candidate, and has its proposal shown. That
// takes the owner's request and, if e has effects or a plan, their confirmation of the plan.
func (c *Call) MakeCandidate(ctx context.Context, e Evaluation) (_ Previewed, err error) {
	c.turn.deciding.Lock()
	defer c.turn.deciding.Unlock()
	if err := c.MayEvaluate(e.Proposal); err != nil {
		return Previewed{}, err
	}
	candidate := &Candidate{
		Baseline: e.Baseline, Changed: e.Changed, Change: e.Proposal.Record().Change(),
		receipt: e.Proposal.Preview.ID, expires: time.Now().Add(e.TTL),
	}
	for _, other := range e.Proposal.Each()[1:] {
		candidate.Others = append(candidate.Others, other.Target)
	}
	// Once the agent has said that a test needs a plan, it cannot leave the plan out.
	planGiven := !c.turn.binding.Evaluate || c.turn.soFar().planGiven
	switch {
	case !e.Plan.IsZero():
		if candidate.Plan, err = c.confirmedPlan(ctx, e); err != nil {
			return Previewed{}, err
		}
	case planGiven || e.Effects:
		return Previewed{}, refusal.New(refusal.TestPlanRequired,
			"Running this expert may have effects, so the owner must confirm a plan. Call again with test_plan: {cases: [prompt], impact}.")
	}
	if err := c.session.save(ctx, func(state *consent.State) { state.Plan = consent.Plan{} }); err != nil {
		return Previewed{}, err
	}
	c.turn.update(func(o *outcome) { o.candidateMade, o.plan = true, nil })
	previewed, err := c.ShowForAgent(ctx, e.Proposal)
	if err != nil {
		return Previewed{}, err
	}
	c.session.setCandidate(candidate)
	previewed.Candidate = e.Changed.Ref
	return previewed, nil
}

// confirmedPlan returns e's plan if this turn confirms it, and otherwise refuses.
func (c *Call) confirmedPlan(ctx context.Context, e Evaluation) (*ConfirmedPlan, error) {
	change, cases := e.Proposal.Record().Change(), e.Plan.Cases
	confirmed, err := c.ConfirmPlan(ctx, Plan{Change: change, Post: turn.Plan{
		Preview: e.Proposal.Preview, Cases: cases, Impact: e.Plan.Impact, Runs: 2 * len(cases), Conditions: e.Conditions,
	}})
	if err != nil {
		return nil, err
	}
	if !confirmed {
		c.turn.update(func(o *outcome) { o.planGiven = true })
		return nil, refusal.New(refusal.TestPlanUnconfirmed,
			"amux will post this plan when your turn ends, so end it now, and run nothing. "+
				"When the owner says \"confirm test\" or \"确认测试\", repeat this very call in that turn.")
	}
	left := map[*gitops.Snapshot][]string{e.Baseline: cases, e.Changed: cases}
	return &ConfirmedPlan{Conditions: e.Conditions, left: left}, nil
}
