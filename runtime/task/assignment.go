package task

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// An Assignment lends an owner's grant to one author child, for one expert.
type Assignment struct {
	// Handle is how the child names the expert.
	Handle string

	runner *Runner
	parent turn.Caller
	target skills.Ref
	author experts.Reader

	mu      sync.Mutex // one call at a time
	read    gitops.Revision
	outcome Outcome
}

// An Outcome is all that the parent learns of the child's work. No part of it is free text.
type Outcome struct {
	OK       bool            `json:"ok"`
	Code     OutcomeCode     `json:"code"`
	Handle   string          `json:"handle"`
	Revision gitops.Revision `json:"revision"`
}

// An OutcomeCode is one of these, or the refusal no_change, incompatible, revision_conflict or failed.
type OutcomeCode string

// The outcomes that are OK.
const (
	OutcomePreviewed OutcomeCode = "previewed"
	OutcomePublished OutcomeCode = "published"
)

// assign opens an Assignment, which lasts as long as the caller's turn.
func (r *Runner) assign(ctx context.Context, caller turn.Caller, target skills.Ref) (*Assignment, error) {
	return approval.WithGrant(ctx, r.options.Approvals, caller, func(ctx context.Context, call *approval.Call) (*Assignment, error) {
		if err := experts.CheckTarget(target); err != nil {
			return nil, err
		}
		expert, err := experts.Visible(ctx, r.options.Catalog.Library, caller, target)
		if err != nil {
			return nil, err
		}
		a := &Assignment{Handle: strings.ToLower(rand.Text()), runner: r, parent: caller, target: target, author: call.Agent().Child(expert.Labels)}
		a.outcome = Outcome{Handle: a.Handle, Revision: expert.Revision}
		return a, nil
	})
}

// Outcome says what came of the Assignment. finished says that the child ended normally.
func (a *Assignment) Outcome(finished bool) Outcome {
	a.mu.Lock()
	defer a.mu.Unlock()
	outcome := a.outcome
	if finished {
		outcome.Code = cmp.Or(outcome.Code, OutcomeCode(refusal.NoChange))
	}
	outcome.Code = cmp.Or(outcome.Code, OutcomeCode(refusal.Failed))
	return outcome
}

// serve runs one of the child's calls under the parent's grant.
func serve[T any](ctx context.Context, a *Assignment, handle string, work func(context.Context, *approval.Call) (T, error)) (T, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	result, err := approval.WithGrant(ctx, a.runner.options.Approvals, a.parent, func(ctx context.Context, call *approval.Call) (T, error) {
		if strings.TrimSpace(handle) != a.Handle {
			var nothing T
			return nothing, refusal.New(refusal.NotFound, "That is not this task's handle. Copy the token from the last line of your task.")
		}
		return work(ctx, call)
	})
	if refusal.Is(err, refusal.Failed) {
		// A fault may quote the host's paths, which the child must not learn. Refusals never do.
		a.runner.options.Log.Error().Err(err).Msg("a call of the author child failed")
		err = refusal.New(refusal.Failed, "amux could not do that, through no fault of the request. Stop.")
	}
	return result, err
}

// Read shows the child its expert.
func (a *Assignment) Read(ctx context.Context, handle string, paths []string, at experts.Revisions) (experts.Reading, error) {
	return serve(ctx, a, handle, func(ctx context.Context, _ *approval.Call) (experts.Reading, error) {
		reading, err := a.runner.options.Catalog.Read(ctx, a.parent, a.author, experts.Selection{Action: experts.Update, Target: a.target, Paths: paths, At: at})
		a.read = cmp.Or(reading.At.Local, a.read)
		return reading, err
	})
}

// Revise previews the child's patch, or commits it if it may be made in place.
// With no expected revision, it is pinned to the one that the child read.
func (a *Assignment) Revise(ctx context.Context, handle, patch string, expected gitops.Revision) (Outcome, error) {
	return serve(ctx, a, handle, func(ctx context.Context, call *approval.Call) (Outcome, error) {
		code, revision, err := a.revise(ctx, call, patch, cmp.Or(expected, a.read, a.outcome.Revision))
		if err != nil && !a.outcome.OK {
			a.runner.options.Approvals.NoteRefusedPreview(a.parent)
		}
		switch {
		case err == nil:
			a.outcome = Outcome{OK: true, Code: code, Handle: a.Handle, Revision: revision}
		case a.outcome.OK: // an earlier success still counts
		case slices.Contains([]refusal.Code{refusal.NoChange, refusal.Incompatible, refusal.RevisionConflict}, refusal.From(err).Code):
			a.outcome.Code = OutcomeCode(refusal.From(err).Code)
		default:
			a.outcome.Code = OutcomeCode(refusal.Failed)
		}
		return a.outcome, err
	})
}

func (a *Assignment) revise(ctx context.Context, call *approval.Call, patch string, expected gitops.Revision) (OutcomeCode, gitops.Revision, error) {
	pipeline := a.runner.options.Pipeline
	base, err := pipeline.BaseAt(ctx, expected)
	if err != nil {
		return "", "", err
	}
	p, err := pipeline.Propose(ctx, a.parent, base, change.Patch{Action: experts.Update, Target: a.target, Patch: patch}.By(a.author))
	if err != nil {
		return "", "", err
	}
	if !slices.Contains(pipeline.Policy.InPlace, a.target) || !p.WordsOnly() || a.parent.MembersText {
		_, err := call.Ask(ctx, p)
		return OutcomePreviewed, base.Revision, err
	}
	revision, err := call.PublishInPlace(ctx, p)
	return OutcomePublished, revision, err
}
