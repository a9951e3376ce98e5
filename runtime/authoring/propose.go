package authoring

import (
	"context"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/internal/receipt"
	"amux/runtime/turn"
	"amux/skills"
)

// An edit is a change as every writer hands it to the pipeline.
type edit struct {
	operation      turn.Operation
	target, source skills.Ref
	change         gitops.Change
	author         author
	waived         []refusal.Reason // what a person has accepted that it breaks

	// What its preview and its commit say, besides what every one does.
	warnings []skills.Warning
	subject  string // if the paths that it changes say too little
	trailers []gitops.Trailer

	origins []origin // that it gives to experts
	from    string   // the origin that its operation is about
}

// A writer makes its edit against base. It runs again if main moves before the
// owner confirms.
type writer func(ctx context.Context, base *gitops.View) (edit, error)

// A proposal is an edit that has passed every check.
type proposal struct {
	edit
	write   writer
	byAgent bool
	afresh  bool // amux previewed it again, so the agent lacks its receipt
	subject string
	receipt receipt.Receipt
	result  *gitops.Preview
	preview turn.Preview
}

func (p *proposal) record() consent.Shown {
	return consent.Shown{
		ID: p.preview.ID, Operation: p.operation, Target: p.target, Base: p.preview.Base, Tree: p.preview.Tree,
		Subject: p.subject, ByAgent: p.byAgent,
	}
}

// Previewed is what an agent is told of its preview.
type Previewed struct {
	turn.Preview
	Receipt   string
	Expires   time.Time
	Candidate skills.Ref // if one was prepared
}

func (p *proposal) previewed() Previewed {
	return Previewed{Preview: p.preview, Receipt: p.receipt.String(), Expires: p.receipt.Expires()}
}

// Preview checks an agent's request without changing anything. If it is the last
// of its turn, End shows it. With an earlier preview's token, the patch may be left out.
func (e *Editor) Preview(ctx context.Context, caller turn.Caller, request Request, token string) (Previewed, error) {
	return within(ctx, e, caller, func(ctx context.Context, r *round) (Previewed, error) {
		p, err := e.proposeRequest(ctx, caller, r, request, token)
		if err != nil {
			return Previewed{}, err
		}
		return p.previewed(), r.desk.hold(ctx, r, p)
	})
}

func (e *Editor) proposeRequest(ctx context.Context, caller turn.Caller, r *round, request Request, token string) (*proposal, error) {
	if err := request.checkTarget(); err != nil {
		return nil, err
	}
	if token != "" && request.Patch == "" {
		earlier, err := e.verify(caller, token)
		if err != nil {
			return nil, err
		}
		if request.Patch, err = r.desk.patchOf(earlier); err != nil {
			return nil, err
		}
	}
	base, err := e.baseAt(ctx, request.Base)
	if err != nil {
		return nil, err
	}
	p, err := e.propose(ctx, caller, base, agentOf(r.desk).writing(e.patching(request)), request.Action)
	if err != nil {
		return nil, err
	}
	p.byAgent = true
	return p, nil
}

// proposeNow previews a writer that is no agent's against main as it is now.
func (e *Editor) proposeNow(ctx context.Context, caller turn.Caller, r *round, write writer) error {
	base, err := e.base(ctx)
	if err != nil {
		return err
	}
	p, err := e.propose(ctx, caller, base, write, "")
	if err != nil {
		return err
	}
	return r.desk.hold(ctx, r, p)
}

// propose checks a writer's edit and signs for it. Only a receipt that names an
// action can be used by an agent.
func (e *Editor) propose(ctx context.Context, caller turn.Caller, base *gitops.View, write writer, action Action) (*proposal, error) {
	edit, err := write(ctx, base)
	if err != nil {
		return nil, err
	}
	if err := e.screen(ctx, caller, base, &edit); err != nil {
		return nil, err
	}
	result, err := e.library.Preview(ctx, edit.change)
	if err != nil {
		return nil, err
	}
	if err := e.vet(ctx, caller, edit, result); err != nil {
		return nil, err
	}
	signed := e.key.Issue(receipt.Claims{
		receipt.Session: string(caller.Session), receipt.Turn: string(caller.Turn), receipt.Operation: string(action),
		receipt.Target: edit.target.String(), receipt.Source: edit.source.String(), receipt.Base: string(base.Revision),
		receipt.Patch: edit.change.Patch, receipt.Tree: string(result.After.Tree),
	}, time.Now().Add(e.policy.ReceiptTTL))
	wake, err := e.wakeOf(ctx, edit, result)
	if err != nil {
		return nil, err
	}
	result.Warnings = append(append(wake.warnings, edit.warnings...), result.Warnings...)
	return &proposal{
		edit: edit, write: write, subject: subject(edit, result.Paths), receipt: signed, result: result,
		preview: turn.Preview{
			ID: signed.ID(), Operation: edit.operation, Target: edit.target, Source: edit.source, Origin: edit.from,
			Base: base.Revision, Tree: result.After.Tree, Diff: result.Diff, Stat: result.Stat, Warnings: result.Warnings,
		},
	}, nil
}

// base returns main, if it may be built on.
func (e *Editor) base(ctx context.Context) (*gitops.View, error) {
	if err := e.library.Valid(ctx); err != nil {
		return nil, err
	}
	return e.library.Current(ctx, skills.Local)
}

// baseAt returns main, if it may be built on and is still at revision.
func (e *Editor) baseAt(ctx context.Context, revision gitops.Revision) (*gitops.View, error) {
	base, err := e.base(ctx)
	if err != nil || base.Revision == revision {
		return base, err
	}
	return nil, gitops.Conflict(base.Revision, revision)
}

// patchOf returns the patch that a receipt was issued for.
func (d *desk) patchOf(signed receipt.Receipt) (string, error) {
	if signed.Says(receipt.Patch, "") {
		return "", nil
	}
	if p := d.held(signed.ID()); p != nil {
		return p.change.Patch, nil
	}
	return "", refusal.New(refusal.InvalidRequest, "amux no longer holds that preview's patch. Call again, and give the same patch in `patch`.")
}
