package approval

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/consent"
	"amux/runtime/turn"
	"amux/skills"
)

// MaxCases is the most cases that a plan or a comparison has.
const MaxCases = 3

// maxPlan keeps a plan short enough to be read, in bytes.
const maxPlan = 256 << 10

// A TestPlan says what would be run, and what that could touch.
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
		return refusal.New(refusal.InvalidRequest, "A test_plan needs 1 to %d prompts in cases, and an impact that says what the runs could touch.", MaxCases)
	case len(strings.Join(p.Cases, ""))+len(p.Impact) > maxPlan:
		return refusal.New(refusal.TooLarge, "The owner has to read a test_plan, so it holds %d KiB at most. Shorten the cases.", maxPlan>>10)
	}
	return nil
}

// Conditions are how both versions would be run.
type Conditions struct {
	Agent, Model, Worker string
	Permission           skills.Permission // what they are given
	Reach                skills.Permission // what their agents can really do
}

// A ConfirmedPlan allows each version one run of each case, under its Conditions.
type ConfirmedPlan struct {
	Conditions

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
				return refusal.New(refusal.NotInPlan, "The owner confirmed one run of each case of the plan, and this is not among those left. Copy the plan's prompts exactly.")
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
	Conditions        Conditions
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
		return refusal.New(refusal.EvaluationNotRequested, "The owner has not asked to evaluate this change, or that request has had its one candidate. "+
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
		Baseline: e.Baseline, Changed: e.Changed, Change: e.Proposal.Record().Change(), receipt: e.Proposal.Preview.ID, expires: time.Now().Add(e.TTL),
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

// A pendingPlan is a TestPlan that the owner has yet to be shown.
type pendingPlan struct {
	record consent.Plan
	post   turn.Post
	again  repeat // nil for an agent's plan
}

// confirmedPlan returns e's plan if this turn confirms it. If not, it refuses, and
// has the plan posted at the end of the turn.
func (c *Call) confirmedPlan(ctx context.Context, e Evaluation) (*ConfirmedPlan, error) {
	change, cases, conditions := e.Proposal.Record().Change(), e.Plan.Cases, e.Conditions
	terms := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", e.Plan, conditions)))
	if c.session.State().Allows(c.turn.binding, change, terms) {
		return &ConfirmedPlan{Conditions: conditions, left: map[*gitops.Snapshot][]string{e.Baseline: cases, e.Changed: cases}}, nil
	}
	if err := c.dropOtherChanges(ctx, change); err != nil {
		return nil, err
	}
	plan := &pendingPlan{
		record: consent.Plan{ID: e.Proposal.Preview.ID, Change: change, Terms: terms},
		post: turn.Plan{
			Preview: e.Proposal.Preview, Cases: cases, Impact: e.Plan.Impact, Runs: 2 * len(cases),
			Agent: conditions.Agent, Model: conditions.Model, Worker: conditions.Worker, Permission: conditions.Reach,
		},
	}
	c.turn.update(func(o *outcome) { o.planGiven, o.plan = true, plan })
	return nil, refusal.New(refusal.TestPlanUnconfirmed, "amux will post this plan when your turn ends, so end it now, and run nothing. "+
		"When the owner says \"confirm test\" or \"确认测试\", repeat this very call in that turn.")
}

// showPlan posts a plan, which can be confirmed once all of it has been delivered. An agent's has a
// diff, which is then the last that the owner saw, so a preview of another change stops counting.
func (s *Session) showPlan(ctx context.Context, outlet turn.Outlet, p *pendingPlan) error {
	var since time.Time
	err := s.save(ctx, func(state *consent.State) {
		if state.Plan.Change == p.record.Change && state.Plan.Terms == p.record.Terms {
			since = state.Plan.At // an answer to the earlier posting of this plan still counts
		}
		if p.again == nil && state.Shown.Change() != p.record.Change {
			state.Shown = consent.Shown{}
		}
		state.Plan = p.record
	})
	if err != nil {
		return err
	}
	s.swapAgain(p.again)
	at, err := outlet.Post(ctx, p.post)
	if err != nil {
		return fmt.Errorf("show the test plan: %w", err)
	}
	if since.IsZero() {
		since = at
	}
	return s.save(ctx, func(state *consent.State) { state.Plan.At = since })
}
