package authoring

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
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

func (p TestPlan) check() error {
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

// An Arrange works out the Conditions of a comparison.
type Arrange func(ctx context.Context, baseline, changed *gitops.Snapshot) (Conditions, error)

// A plan is a TestPlan as the owner is to be shown it.
type plan struct {
	record consent.Plan
	post   turn.Plan
}

// Prepare is Preview, and also makes the tree a Candidate. That takes the
// owner's request and, if either version may have effects, a confirmed plan.
func (e *Editor) Prepare(ctx context.Context, caller turn.Caller, request Request, token string, test TestPlan, arrange Arrange) (Previewed, error) {
	return within(ctx, e, caller, func(ctx context.Context, r *round) (Previewed, error) {
		if err := test.check(); err != nil {
			return Previewed{}, err
		}
		p, err := e.proposeRequest(ctx, caller, r, request, token)
		if err != nil {
			return Previewed{}, err
		}
		r.desk.deciding.Lock()
		defer r.desk.deciding.Unlock()
		waiting := r.desk.state().Plan.Change == p.record().Change()
		if r.bought || !r.binding.Evaluate && !waiting {
			return Previewed{}, refusal.New(refusal.EvaluationNotRequested, "The owner has not asked to evaluate this change, or that request has had its one candidate. "+
				"Preview without prepare_evaluation. The owner can ask with \"evaluate the change\" or \"评估一下改动\".")
		}
		c, err := e.newCandidate(ctx, p)
		if err != nil {
			return Previewed{}, err
		}
		conditions, err := arrange(ctx, c.Baseline, c.Changed)
		if err != nil {
			return Previewed{}, err
		}
		// Once the agent has said that a test needs a plan, it cannot leave the plan out.
		planned := !r.binding.Evaluate || r.planned
		switch {
		case !test.IsZero():
			if c.Plan, err = r.confirmed(ctx, p, c, test, conditions); err != nil {
				return Previewed{}, err
			}
		case planned || conditions.Reach > skills.ReadOnly || mayHaveEffects(c.Baseline) || mayHaveEffects(c.Changed):
			return Previewed{}, refusal.New(refusal.TestPlanRequired,
				"Running this expert may have effects, so the owner must confirm a plan. Call again with test_plan: {cases: [prompt], impact}.")
		}
		if err := r.desk.step(ctx, func(s *consent.State) { s.Plan = consent.Plan{} }); err != nil {
			return Previewed{}, err
		}
		r.bought = true
		if err := r.desk.hold(ctx, r, p); err != nil {
			return Previewed{}, err
		}
		r.desk.mu.Lock()
		defer r.desk.mu.Unlock()
		r.desk.candidate, r.plan = c, nil
		previewed := p.previewed()
		previewed.Candidate = c.Changed.Ref
		return previewed, nil
	})
}

func mayHaveEffects(expert *gitops.Snapshot) bool {
	return expert.Profile.Permission > skills.ReadOnly || slices.ContainsFunc(expert.Skills, func(s skills.Skill) bool { return s.Scripts })
}

// confirmed returns the plan if this turn confirms it, and else has it posted when the turn ends.
func (r *round) confirmed(ctx context.Context, p *proposal, c *Candidate, test TestPlan, conditions Conditions) (*ConfirmedPlan, error) {
	terms := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", test, conditions)))
	if r.desk.state().Allows(r.binding, c.Change, terms) {
		return &ConfirmedPlan{Conditions: conditions, left: map[*gitops.Snapshot][]string{c.Baseline: test.Cases, c.Changed: test.Cases}}, nil
	}
	if err := r.desk.moveOn(ctx, r, c.Change); err != nil {
		return nil, err
	}
	r.desk.mu.Lock()
	defer r.desk.mu.Unlock()
	r.planned, r.plan = true, &plan{
		record: consent.Plan{ID: p.preview.ID, Change: c.Change, Terms: terms},
		post: turn.Plan{
			Preview: p.preview, Cases: test.Cases, Impact: test.Impact, Runs: 2 * len(test.Cases),
			Agent: conditions.Agent, Model: conditions.Model, Worker: conditions.Worker, Permission: conditions.Reach,
		},
	}
	return nil, refusal.New(refusal.TestPlanUnconfirmed, "amux will post this plan when your turn ends, so end it now, and run nothing. "+
		"When the owner says \"confirm test\" or \"确认测试\", repeat this very call in that turn.")
}

// showPlan posts a plan, which can be confirmed once all of it has appeared.
// The owner has then seen its diff last, so another preview stops counting.
func (d *desk) showPlan(ctx context.Context, outlet turn.Outlet, p *plan) error {
	var since time.Time
	err := d.step(ctx, func(s *consent.State) {
		if s.Plan.Change == p.record.Change && s.Plan.Terms == p.record.Terms {
			since = s.Plan.At // posting it again takes back no answer
		}
		if s.Shown.Change() != p.record.Change {
			s.Shown = consent.Shown{}
		}
		s.Plan = p.record
	})
	if err != nil {
		return err
	}
	at, err := outlet.Post(ctx, p.post)
	if err != nil {
		return fmt.Errorf("show the test plan: %w", err)
	}
	if since.IsZero() {
		since = at
	}
	return d.step(ctx, func(s *consent.State) { s.Plan.At = since })
}
