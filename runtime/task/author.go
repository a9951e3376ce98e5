package task

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// setUpChild sets t up to run the author child. Nothing that it writes reaches the
// caller, not even as the reason for a failure, since any text could be source.
func (r *Runner) setUpChild(ctx context.Context, caller turn.Caller, request Request, t *running) error {
	if err := caller.Authorize(); err != nil {
		return err
	}
	if request.Expert != experts.AuthorChild || request.Target.IsZero() || caller.Session == "" {
		return refusal.New(refusal.InvalidRequest,
			"To change an expert, call task_run in a chat, with profile_ref %s and that expert in target_ref.", experts.AuthorChild)
	}
	source, err := r.openSource(ctx, caller, request.Target)
	if err != nil {
		return err
	}
	assignment := r.NewAssignment(caller, source)
	t.endsWithTurn = true
	t.outcome = func(finished bool) *Outcome {
		outcome := source.result(finished)
		outcome.Handle = assignment.Handle
		return &outcome
	}
	expert, err := r.find(ctx, caller, request.Expert, nil)
	if err != nil {
		return err
	}
	request.Isolation = Fresh
	want, err := request.Preferences(caller, nil)
	if err != nil {
		return err
	}
	resolved, err := r.options.Starter.Resolve(ctx, caller, expert, want)
	if err != nil {
		return err
	}
	resolved.Permission, resolved.Workspace = skills.ReadOnly, ""
	if resolved.Effective() > skills.ReadOnly {
		return refusal.New(refusal.NotAuthorized, "The author child may have no shell, and the agent %s cannot be confined. "+
			"The owner can use /edit, or make the default agent one that can.", resolved.Placement.Agent)
	}

	prompt := fmt.Sprintf("%s\n\nhandle: %s", request.Prompt, assignment.Handle)
	j := NewJob(caller, expert, resolved, request.JobOptions()).Asking(prompt)
	j.Task, j.Author = t.Result.ID, true
	t.Result.Revision, t.Result.Model, t.Result.Worker = expert.Revision, resolved.Model, resolved.Placement.Worker
	t.work = func(ctx context.Context) Result {
		takeBack := assignment.GiveTo(j.Task)
		defer takeBack()
		result, ran := t.Result, r.options.Executor.Run(ctx, caller, j)
		result.Status, result.Outcome = turn.Succeeded, t.outcome(ran.Finished)
		if !ran.Finished {
			result.Status, result.Reason = ran.Status, "The author child did not finish. outcome says what it had done by then."
			r.options.Log.Warn().Str("reason", ran.Reason).Msg("the author child did not finish")
		}
		return result
	}
	return nil
}

// An authorSource is the author child's Source: one expert, read and changed under the owner's grant.
type authorSource struct {
	options Options
	owner   turn.Caller
	target  skills.Ref
	reader  experts.Reader

	mu      sync.Mutex      // one call at a time
	read    gitops.Revision // the last that the child read
	outcome Outcome
}

func (r *Runner) openSource(ctx context.Context, owner turn.Caller, target skills.Ref) (*authorSource, error) {
	return approval.WithGrant(ctx, r.options.Approvals, owner, func(ctx context.Context, call *approval.Call) (*authorSource, error) {
		if err := experts.CheckTarget(target); err != nil {
			return nil, err
		}
		expert, err := experts.Visible(ctx, r.options.Catalog.Library, owner, target)
		if err != nil {
			return nil, err
		}
		return &authorSource{
			options: r.options, owner: owner, target: target,
			reader: call.Agent().Child(expert.Labels), outcome: Outcome{Revision: expert.Revision},
		}, nil
	})
}

// result says what came of the child's work. finished says that it ended normally.
func (s *authorSource) result(finished bool) Outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	outcome := s.outcome
	if finished {
		outcome.Code = cmp.Or(outcome.Code, OutcomeCode(refusal.NoChange))
	}
	outcome.Code = cmp.Or(outcome.Code, OutcomeCode(refusal.Failed))
	return outcome
}

// Read shows the child its expert.
func (s *authorSource) Read(ctx context.Context, paths []string, at experts.Revisions) (experts.Reading, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return approval.WithGrant(ctx, s.options.Approvals, s.owner, func(ctx context.Context, _ *approval.Call) (experts.Reading, error) {
		selection := experts.Selection{Action: experts.Update, Target: s.target, Paths: paths, At: at}
		reading, err := s.options.Catalog.Read(ctx, s.owner, s.reader, selection)
		s.read = cmp.Or(reading.At.Local, s.read)
		return reading, err
	})
}

// outcomeRefusals are those that an Outcome names. It calls any other failed.
var outcomeRefusals = []refusal.Code{refusal.NoChange, refusal.Incompatible, refusal.RevisionConflict}

// Revise previews the child's patch, or commits it if it may be made in place.
// With no expected revision, it is pinned to the one that the child read.
func (s *authorSource) Revise(ctx context.Context, patch string, expected gitops.Revision) (Outcome, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return approval.WithGrant(ctx, s.options.Approvals, s.owner, func(ctx context.Context, call *approval.Call) (Outcome, error) {
		code, revision, err := s.revise(ctx, call, patch, cmp.Or(expected, s.read, s.outcome.Revision))
		if err != nil && !s.outcome.OK {
			s.options.Approvals.NoteRefusedPreview(s.owner)
		}
		switch {
		case err == nil:
			s.outcome = Outcome{OK: true, Code: code, Revision: revision}
		case s.outcome.OK: // an earlier success still counts
		case slices.Contains(outcomeRefusals, refusal.From(err).Code):
			s.outcome.Code = OutcomeCode(refusal.From(err).Code)
		default:
			s.outcome.Code = OutcomeCode(refusal.Failed)
		}
		return s.outcome, err
	})
}

func (s *authorSource) revise(
	ctx context.Context, call *approval.Call, patch string, expected gitops.Revision,
) (OutcomeCode, gitops.Revision, error) {
	pipeline := s.options.Pipeline
	base, err := pipeline.BaseAt(ctx, expected)
	if err != nil {
		return "", "", err
	}
	p, err := pipeline.Propose(ctx, s.owner, base, change.Patch{Action: experts.Update, Target: s.target, Patch: patch}.By(s.reader))
	if err != nil {
		return "", "", err
	}
	if !slices.Contains(pipeline.Policy.InPlace, s.target) || !p.WordsOnly() || s.owner.MembersText || s.owner.QuotesOthers {
		_, err := call.Ask(ctx, p)
		return OutcomePreviewed, base.Revision, err
	}
	revision, err := call.PublishInPlace(ctx, p)
	return OutcomePublished, revision, err
}
