// Package pipeline is the one way to change the library. Every change is written,
// checked and previewed here, and later committed exactly as it was previewed.
// The pipeline knows no Session: its callers obtain the owner's confirmation.
package pipeline

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/internal/access"
	"amux/runtime/internal/origins"
	"amux/runtime/internal/receipt"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

// A Pipeline proposes and commits the changes to one library.
type Pipeline struct {
	Library    *gitops.Library
	Store      *state.Store
	Origins    *origins.Tracker
	Deployment Deployment
	Key        receipt.Key
	ReceiptTTL time.Duration
	Conflicts  consent.Conflicts

	committing sync.Mutex // see CommitProposal
}

// An Edit is a change as every Writer hands it to the pipeline.
type Edit struct {
	Operation      turn.Operation
	Target, Source skills.Ref // Source is what a fork copies
	Change         gitops.Change
	Author         access.Reader
	// Action is set if an agent asked for the edit. Only then can an agent publish with its receipt.
	Action Action
	// Waived holds what a person has accepted that it breaks.
	Waived []refusal.Reason

	// These go into its preview and its commit, besides what every edit has there.
	Warnings []skills.Warning
	Subject  string // if the changed paths say too little
	Reason   string // as ParseReason returns it
	Trailers []gitops.Trailer

	Origins []origins.Origin // that it gives to experts
	From    string           // the upstream source that its operation is about
	Pulled  turn.Pulled      // for a pull
}

// A Writer makes an Edit against base. It runs again if main moves before the owner confirms.
type Writer func(ctx context.Context, base *gitops.View) (Edit, error)

// With returns a Writer that passes each of w's edits through adjust.
func (w Writer) With(adjust func(*Edit)) Writer {
	return func(ctx context.Context, base *gitops.View) (Edit, error) {
		edit, err := w(ctx, base)
		adjust(&edit)
		return edit, err
	}
}

// A Proposal is an Edit that has passed every check. It never changes.
type Proposal struct {
	Edit
	Writer  Writer
	Receipt receipt.Receipt
	Result  *gitops.Preview
	Preview turn.Preview
}

// Record returns what is stored of p when it is shown.
func (p *Proposal) Record() consent.Shown {
	return consent.Shown{
		ID: p.Preview.ID, Operation: p.Operation, Target: p.Target, Base: p.Preview.Base, Tree: p.Preview.Tree,
		Subject: p.subject(p.Result.Paths), Reason: p.Reason, ByAgent: p.Action != "",
	}
}

// Base returns main, unless it fails the Contract.
func (p *Pipeline) Base(ctx context.Context) (*gitops.View, error) {
	if err := p.Library.Valid(ctx); err != nil {
		return nil, err
	}
	return p.Library.Current(ctx, skills.Local)
}

// BaseAt is Base, and refuses with a conflict if main is no longer at revision.
func (p *Pipeline) BaseAt(ctx context.Context, revision gitops.Revision) (*gitops.View, error) {
	base, err := p.Base(ctx)
	if err != nil || base.Revision == revision {
		return base, err
	}
	return nil, gitops.Conflict(base.Revision, revision)
}

// Propose runs write against base, checks the result and signs a receipt for it. It changes nothing.
func (p *Pipeline) Propose(ctx context.Context, caller turn.Caller, base *gitops.View, write Writer) (*Proposal, error) {
	edit, err := write(ctx, base)
	if err != nil {
		return nil, p.hideKeys(err, "")
	}
	proposal, err := p.propose(ctx, caller, base, write, edit)
	return proposal, p.hideKeys(err, edit.Change.Patch)
}

func (p *Pipeline) propose(ctx context.Context, caller turn.Caller, base *gitops.View, write Writer, edit Edit) (*Proposal, error) {
	if err := p.checkReadAccess(ctx, caller, base, &edit); err != nil {
		return nil, err
	}
	result, err := p.Library.Preview(ctx, edit.Change)
	if err != nil {
		return nil, edit.reword(err)
	}
	if err := p.checkResult(ctx, caller, edit, result); err != nil {
		return nil, err
	}
	keys, err := p.checkKeys(edit, result)
	if err != nil {
		return nil, err
	}
	effects, err := p.effects(ctx, edit, result)
	if err != nil {
		return nil, err
	}
	since, err := p.sinceSource(ctx, edit, result)
	if err != nil {
		return nil, err
	}
	if p.Deployment.Needs != nil {
		needs, err := p.Deployment.Needs(ctx, result)
		if err != nil {
			return nil, err
		}
		result.Warnings = append(result.Warnings, needs...)
	}
	tests, err := p.testWarnings(ctx, edit, result)
	if err != nil {
		return nil, err
	}
	signed := p.Key.Issue(receipt.Claims{
		receipt.Session: string(caller.Session), receipt.Turn: string(caller.Turn), receipt.Operation: string(edit.Action),
		receipt.Target: edit.Target.String(), receipt.Source: edit.Source.String(), receipt.Base: string(base.Revision),
		receipt.Patch: edit.Change.Patch, receipt.Tree: string(result.After.Tree),
	}, time.Now().Add(p.ReceiptTTL))
	return &Proposal{
		Edit: edit, Writer: write, Receipt: signed, Result: result,
		Preview: turn.Preview{
			ID: signed.ID(), Operation: edit.Operation, Target: edit.Target, Source: edit.Source, RenamedFrom: edit.renamedFrom(),
			Origin: edit.From, Pulled: edit.Pulled,
			Base: base.Revision, Tree: result.After.Tree, Diff: result.Diff, Stat: result.Stat, Reason: edit.Reason, SinceSource: since,
			Warnings: slices.Concat(keys, effects.Warnings, edit.Warnings, result.Warnings, tests),
		},
	}, nil
}

// ProposeNow is Propose against main as it is now.
func (p *Pipeline) ProposeNow(ctx context.Context, caller turn.Caller, write Writer) (*Proposal, error) {
	base, err := p.Base(ctx)
	if err != nil {
		return nil, err
	}
	return p.Propose(ctx, caller, base, write)
}

// AskAndCommit proposes and commits for an owner at the command line, who has no
// Session. confirm shows them the preview. If they decline, there is no revision.
func (p *Pipeline) AskAndCommit(ctx context.Context, caller turn.Caller, write Writer, confirm func(turn.Preview) (bool, error)) (gitops.Revision, error) {
	if err := caller.Authorize(); err != nil {
		return "", err
	}
	proposal, err := p.ProposeNow(ctx, caller, write)
	if err != nil {
		return "", err
	}
	if agreed, err := confirm(proposal.Preview); !agreed || err != nil {
		return "", err
	}
	revision, err := p.CommitProposal(ctx, caller, proposal, proposal.Record())
	if refusal.Is(err, refusal.RevisionConflict) {
		return "", refusal.Reword(err, "Nothing was published: the library has changed since that preview. Run the command again, to see it afresh.")
	}
	return revision, err
}

// effects returns what an edit does besides changing files: to origins, and to names.
func (p *Pipeline) effects(ctx context.Context, edit Edit, result *gitops.Preview) (origins.Effects, error) {
	given := edit.Origins
	if edit.Source.Namespace == skills.Builtin && strings.TrimSpace(edit.Change.Patch) == "" { // an untouched fork of a builtin expert follows it
		given = []origins.Origin{{Expert: edit.Target, Source: edit.Source.String()}}
	}
	change := origins.Change{Operation: edit.Operation, Target: edit.Target.Name, Given: given, Result: result}
	if merge := edit.Change.Merge; merge != nil {
		change.Pulled = merge.Commits
	}
	effects, err := p.Origins.Effects(ctx, change)
	if err != nil {
		return effects, err
	}
	names, err := p.nameEffects(ctx, edit, result)
	return origins.Effects{Trailers: append(effects.Trailers, names.Trailers...), Warnings: append(effects.Warnings, names.Warnings...)}, err
}
