package eval

import (
	"context"
	"sync"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/consent"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// A Improver improves the experts of one library.
type Improver struct {
	evaluator *Evaluator

	mu          sync.Mutex
	assignments map[turn.TaskID]*Assignment // of the improvers that are running
}

// NewImprover returns one that runs experts through evaluator.
func NewImprover(evaluator *Evaluator) *Improver {
	return &Improver{evaluator: evaluator, assignments: map[turn.TaskID]*Assignment{}}
}

// A ImproveOptions asks to improve an expert.
type ImproveOptions struct {
	Expert  skills.Ref
	MaxRuns int // zero is the default of a test
	// Confirm is asked before runs that may have effects. If it is nil, the answer is no.
	Confirm  func(turn.Plan) bool
	Progress func(turn.ImproveProgress)
}

// Improve looks for an edit, for an owner who has no Session. It changes nothing.
func (s *Improver) Improve(ctx context.Context, caller turn.Caller, request ImproveOptions) (turn.Improvement, error) {
	if err := caller.Authorize(); err != nil {
		return turn.Improvement{}, err
	}
	a, err := s.newAttempt(ctx, caller, request)
	if err != nil {
		return turn.Improvement{}, err
	}
	if plan, effects := a.plan(); effects {
		if err := Confirm(plan, request.Confirm); err != nil {
			return turn.Improvement{}, err
		}
	}
	return a.run(ctx)
}

// Offer previews the edit that Improve found, and commits it if confirm agrees. Otherwise there is no revision.
func (s *Improver) Offer(ctx context.Context, caller turn.Caller, found turn.Improvement, confirm func(turn.Preview) (bool, error)) (gitops.Revision, error) {
	revision, err := s.evaluator.Pipeline.Offer(ctx, s.evaluator.Pipeline.AtTerminal(caller, confirm), s.writer(found))
	return revision, explainStale(found, err)
}

// ImproveInChat posts the report and, if there is a gain, has its preview shown at the end of the
// turn. If the runs may have effects it posts a plan instead, and runs once that is confirmed.
func (s *Improver) ImproveInChat(ctx context.Context, caller turn.Caller, ref skills.Ref) error {
	return s.evaluator.Approvals.Do(ctx, caller, func(ctx context.Context, call *approval.Call) error {
		a, err := s.newAttempt(ctx, caller, ImproveOptions{Expert: ref, Progress: func(p turn.ImproveProgress) {
			if _, err := caller.Outlet.Post(ctx, p); err != nil && ctx.Err() == nil {
				s.evaluator.Log.Warn().Err(err).Msg("could not post the progress of /improve")
			}
		}})
		if err != nil {
			return err
		}
		if plan, effects := a.plan(); effects && !confirms(ctx, call, approval.Plan{
			Post: plan, Change: consent.Change{Target: ref}, Digests: []string{a.expert.Digest},
			Again: func(ctx context.Context, again *approval.Call) error {
				caller := again.Caller()
				return s.ImproveInChat(ctx, caller, ref)
			},
		}) {
			return nil
		}
		found, err := a.run(ctx)
		if err != nil {
			return err
		}
		if _, err := caller.Outlet.Post(ctx, found); err != nil || found.Outcome != turn.Improved {
			return err
		}
		return explainStale(found, call.Preview(ctx, s.writer(found)))
	})
}

func (s *Improver) writer(found turn.Improvement) change.Writer {
	return change.Patch{Action: experts.Update, Target: found.Target, Patch: found.Diff}.By(experts.Reader{})
}

// explainStale rewords the refusal of an edit that main has overtaken, and hands the edit over, since it cost many runs.
func explainStale(found turn.Improvement, err error) error {
	if !refusal.Is(err, refusal.BadPatch) {
		return err
	}
	return refusal.New(refusal.RevisionConflict,
		"%s was changed meanwhile, and this edit no longer applies. Improve it again, or make the edit by hand:\n%s", found.Target, found.Diff)
}
