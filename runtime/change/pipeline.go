// Package change is the one way to change the library. A change is a value, a Writer, such as Rename
// returns. The Pipeline checks and previews it, and later commits exactly what was previewed. It knows
// no Session: an Asker obtains the owner's confirmation.
package change

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"amux/gitops"
	"amux/runtime/consent"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/keyscan"
)

// A Pipeline proposes and commits the changes to one library.
type Pipeline struct {
	Library    *gitops.Library
	Store      *state.Store
	Origins    *experts.Origins
	Deployment Deployment
	Key        ReceiptKey
	Policy     Policy

	remote *Remote // nil until NewRemote

	// committing queues the commits of this process that may be replayed. If they raced,
	// each winner would make all the others replay again.
	committing sync.Mutex
}

// Policy is the authoring section of config.yaml.
type Policy struct {
	// Confirmation is `explicit` (the default), or `any-later-turn` to let the model judge a yes.
	Confirmation consent.Rule `yaml:"confirmation"`
	// ReceiptTTL is how long a preview can be published before it is shown afresh, `30m` by default.
	ReceiptTTL time.Duration `yaml:"receipt_ttl"`
	// CandidateTTL is how long an evaluation's candidate lasts, `30m` by default.
	CandidateTTL time.Duration `yaml:"candidate_ttl"`
	// Conflicts says which commits since a preview conflict with it: any in the `library` (the default), or those to
	// its `expert`.
	Conflicts consent.Conflicts `yaml:"conflicts"`
	// InPlace are the experts whose text the author child may change with no confirmation.
	InPlace []skills.Ref `yaml:"in_place"`
	// AlwaysTest are the experts whose previews are raced on their saved tests first, unless that needs a plan or they
	// come from `/take`.
	AlwaysTest []skills.Ref `yaml:"always_test"`
	// AllowSecrets are the fingerprints of what looks like a key, and may be published all the same.
	AllowSecrets []keyscan.Fingerprint `yaml:"allow_secrets"`
}

// NewPipeline returns the Pipeline of a home.
func NewPipeline(
	ctx context.Context, library *gitops.Library, store *state.Store, policy Policy, deployment Deployment,
) (*Pipeline, error) {
	key, err := store.Keys().Receipt(ctx)
	if err != nil {
		return nil, err
	}
	return &Pipeline{Library: library, Store: store, Origins: experts.NewOrigins(library),
		Deployment: deployment, Key: key, Policy: policy}, nil
}

// A Proposal is an Edit that has passed every check. It never changes.
type Proposal struct {
	Edit
	Writer  Writer
	Receipt Receipt
	Result  *gitops.Preview
	Preview turn.Preview

	effects []gitops.Trailer // what its commit records of origins and names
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

// BaseAt returns main if it is still at revision, and otherwise refuses with a conflict.
func (p *Pipeline) BaseAt(ctx context.Context, revision gitops.Revision) (*gitops.View, error) {
	base, err := p.Base(ctx)
	if err != nil || base.Revision == revision {
		return base, err
	}
	return nil, gitops.Conflict(base.Revision, revision)
}

// Propose runs write against base, checks the result and signs a receipt for it. It changes nothing.
func (p *Pipeline) Propose(ctx context.Context, caller turn.Caller, base *gitops.View, write Writer) (*Proposal, error) {
	edit, err := write(ctx, Base{base, caller, p})
	if err != nil {
		return nil, p.hideKeys(err, "")
	}
	proposal, err := p.propose(ctx, caller, base, write, edit)
	return proposal, p.hideKeys(err, edit.Change.Patch)
}

func (p *Pipeline) propose(
	ctx context.Context, caller turn.Caller, base *gitops.View, write Writer, edit Edit,
) (*Proposal, error) {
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
	delivered, err := p.remote.deliveryWarnings(ctx, edit, result)
	if err != nil {
		return nil, err
	}
	signed := p.Key.Issue(Claims{
		FieldSession: string(caller.Session), FieldTurn: string(caller.Turn), FieldOperation: string(edit.Action),
		FieldTarget: edit.Target.String(), FieldSource: SourceClaim(edit.Source, edit.Also), FieldBase: string(base.Revision),
		FieldPatch: edit.Change.Patch, FieldTree: string(result.After.Tree),
	}, time.Now().Add(p.Policy.ReceiptTTL))
	preview := turn.Preview{
		ID: signed.ID(), Operation: edit.Operation, Target: edit.Target, Source: edit.Source,
		RenamedFrom: edit.renamedFrom(), Origin: edit.From, Reason: edit.Reason,
		Base: base.Revision, Tree: result.After.Tree, Stat: result.Stat,
		Warnings: slices.Concat(keys, delivered, effects.Warnings, edit.Warnings, result.Warnings, tests),
	}
	if err := p.setDiffs(ctx, caller, edit, result, &preview); err != nil {
		return nil, err
	}
	if len(edit.Also) > 0 {
		preview.Experts = edit.changed(result)
	}
	if edit.rules.describe != nil {
		edit.rules.describe(&preview)
	}
	return &Proposal{Edit: edit, Writer: write, Receipt: signed, Result: result, Preview: preview, effects: effects.Trailers}, nil
}

// ProposeNow proposes a change against main as it is now.
func (p *Pipeline) ProposeNow(ctx context.Context, caller turn.Caller, write Writer) (*Proposal, error) {
	base, err := p.Base(ctx)
	if err != nil {
		return nil, err
	}
	return p.Propose(ctx, caller, base, write)
}

// effects returns what an edit does besides changing files: to origins, sources and names.
func (p *Pipeline) effects(ctx context.Context, edit Edit, result *gitops.Preview) (experts.Effects, error) {
	if edit.rules.effects != nil {
		return edit.rules.effects(ctx, result)
	}
	given := edit.Origins
	// An untouched fork of a builtin expert follows it.
	if edit.Source.Namespace == skills.Builtin && strings.TrimSpace(edit.Change.Patch) == "" {
		given = []experts.Origin{{Expert: edit.Target, Source: edit.Source.String()}}
	}
	origins, err := p.Origins.Effects(ctx, edit.Operation, edit.changed(result)[0].Name, given, result)
	if err != nil {
		return origins, err
	}
	sources, err := p.sourceEffects(ctx, edit, result)
	if err != nil {
		return sources, err
	}
	names, err := experts.ReusedNames(ctx, p.Library, edit.Operation, result)
	return origins.With(sources).With(names), err
}
